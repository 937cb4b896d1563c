/* The number that a recorded value stands for. */
#pragma once

#include "read/values.h"

/* The value, truncated to the size of its type. */
static inline uint64_t unsigned_of(const struct value *value)
{
	uint32_t size = value->type->size;

	return size && size < sizeof(uint64_t) ? value->number & ((1ULL << 8 * size) - 1)
	                                       : value->number;
}

/* The value of a number whose type is not known. */
static inline int64_t automatic_of(const struct value *value)
{
	/* This is probably a negative int in a 64-bit register. */
	return value->number > 0xffff0000 && value->number <= 0xffffffff ? (int32_t)value->number
	                                                                 : (int64_t)value->number;
}

long double float_of(const struct value *value);
