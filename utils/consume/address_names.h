/*
 * The names of the addresses that one consumer finds among arguments. A module reads its symbols
 * and lines when it is first asked, which needs a lock. So each consumer remembers its answers.
 */
#pragma once

#include "base/lock.h"
#include "plan/image.h"

enum address_kind {
	ADDRESS_OF_SYMBOL,
	ADDRESS_OF_MUTEX, /* it may lie inside a variable */
	ADDRESS_OF_CALL_SITE,
	ADDRESS_KINDS,
};

enum {
	KNOWN_GAPS = 4 /* for null, the heap, mapped memory and the stack */
};

/* Addresses between two modules. */
struct address_gap {
	uint64_t start, size;
};

struct address_names {
	const struct image *image;
	pthread_mutex_t *modules_lock;
	struct map known[ADDRESS_KINDS];
	struct address_gap gaps[KNOWN_GAPS];
	unsigned gap_count;  /* that it has ever found */
	uint64_t load_count; /* the image's, when `known` and `gaps` were last emptied */
};

void address_names_free(struct address_names *names);

static inline bool are_gaps_current(const struct address_names *names)
{
	return names->load_count == names->image->load_count;
}

/* Most addresses are in no module, and so have no name. False if that is not known yet. */
static inline bool is_in_a_gap(const struct address_names *names, uint64_t address)
{
	bool is_inside = false;

#pragma GCC unroll 4
	for (size_t i = 0; i < KNOWN_GAPS; i++)
		is_inside |= address - names->gaps[i].start < names->gaps[i].size;
	return is_inside;
}

/* An empty text if the address has no name. The module owns the text. */
const char *address_name(struct address_names *names, enum address_kind kind, uint64_t address);
