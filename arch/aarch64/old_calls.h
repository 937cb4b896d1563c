/* This CPU has only the newer of two system calls that do the same. */
#pragma once

static inline long successor_of_call(long number)
{
	return number;
}
