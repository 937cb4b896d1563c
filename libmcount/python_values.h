/* The arguments and results of Python functions. Reading them runs none of the program's code. */
#pragma once

#include "python_api.h"

/* The parameter at this position, from 0, of a frame that has just begun. It may be NULL. */
struct py_object *python_argument(void *frame, unsigned position);

/* For a condition: an integer or a boolean is its value, None is 0, and all else is not. */
uint64_t python_word_of(struct py_object *object);

void emit_python_values(uintptr_t sp, uint32_t tag, struct py_object *const *objects, size_t count);
