/* Room for an event with its values, which can be more than is left of the program's stack. */
#pragma once

#include "protocol/event.h"
#include "system.h"

struct staging {
	struct ring_event *events; /* NULL if they are few, or if memory has run out */
	size_t mapped_size;        /* 0 for one of the shared buffers */
};

struct staging staging_begin(size_t slots);
void staging_end(const struct staging *staging);

/* Declares `name` as room for an event and so many words, until the function returns. */
#define STAGE_EVENT(name, words)                                                                   \
	const size_t name##_slots = 1 + ring_values_slots(words);                                  \
	__attribute__((cleanup(staging_end))) const struct staging name##_staging =                \
		staging_begin(name##_slots);                                                       \
	struct ring_event *name =                                                                  \
		name##_staging.events ? name##_staging.events                                      \
				      : __builtin_alloca(name##_slots * sizeof(struct ring_event))
