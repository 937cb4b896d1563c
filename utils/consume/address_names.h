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

struct address_names {
	const struct image *image;
	pthread_mutex_t *modules_lock;
	struct map known[ADDRESS_KINDS];
	uint64_t load_count; /* the image's, when `known` was last emptied */
};

void address_names_free(struct address_names *names);

/* An empty text if the address has no name. The module owns the text. */
const char *address_name(struct address_names *names, enum address_kind kind, uint64_t address);
