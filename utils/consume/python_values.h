/* From the words of protocol/python.h to the values that are stored. The words are untrusted. */
#pragma once

#include "format/value.h"

/* These append to `out`, and return false if the words do not fit the signature. */
bool encode_python_arguments(struct buffer *out, const struct signature *signature,
                             struct bytes words);
bool encode_python_result(struct buffer *out, const struct signature *signature,
                          struct bytes words);
