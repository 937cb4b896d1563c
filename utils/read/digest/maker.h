/*
 * Makes the digests that a recording stores. It works on a thread that gets only the CPU time that
 * nobody else wants, and leaves out the chunks for which there was none. Readers make those digests
 * by themselves, so no failure here is an error.
 */
#pragma once

#include "format/digester.h"

struct digest_settings {
	uint64_t first_calls;  /* get no digests, since a reader is through them in a moment */
	uint64_t ops_each;     /* a digest ends with the chunk that brings it to so many */
	uint64_t shortest;     /* of the calls that it keeps */
	uint64_t ops_per_byte; /* that a digest may have, beside a share of its chunks' bytes */
	bool takes_idle_time;  /* and no other */
};

extern const struct digest_settings usual_digests;

/* NULL when memory runs out. The thread starts only once there is work. */
struct digester *digest_maker_create(const struct digest_settings *settings);
void digest_maker_free(struct digester *digester);

/* Whether any digest is still to be made, or to be given. */
bool digest_maker_is_busy(const struct digester *digester);
