/* Sending events whose names are made at run time. */
#pragma once

#include "protocol/name_table.h"

struct name {
	union sent_name sent;
	size_t word_count;
	uint64_t hash;
};

/* Copies the text, which may be NULL. The other members of `name->sent` must be set. */
void name_set_text(struct name *name, const char *text);

/* `flags` go into the tag. The event has a value unless that is 0. */
void emit_named(const struct name *name, uintptr_t sp, uint32_t flags, uint64_t value);
