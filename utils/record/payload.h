/* From the words that the runtime captured to the values that are stored. The words are untrusted.
 */
#pragma once

#include "plan/call_spec.h"
#include "record/image.h"

/* The words may lie in the ring, where the program can change them: each is read once. */
struct payload {
	struct bytes words;
	uint32_t result_parts;
};

/* These append to `out`, and return false if the words do not fit the spec. */
bool encode_arguments(struct buffer *out, const struct traced_function *function,
                      const struct payload *payload, const struct image *image);
bool encode_result(struct buffer *out, const struct traced_function *function,
                   const struct payload *payload, const struct image *image);
