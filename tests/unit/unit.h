/* cmocka, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "base/buffer.h"

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
                                                                                                   \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                   \
	}

/* `put` appends to the buffer that is its first argument. */
#define assert_puts(expected, put, ...)                                                            \
	do {                                                                                       \
		struct buffer written = { 0 };                                                     \
                                                                                                   \
		put(&written, __VA_ARGS__);                                                        \
		assert_string_equal(buffer_text(&written), expected);                              \
		buffer_free(&written);                                                             \
	} while (0)

/* splitmix64, from a fixed seed. */
static inline uint64_t random_number(void)
{
	static uint64_t seed;
	uint64_t mixed = seed += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

/* Each number of bits is as likely as any other. */
static inline uint64_t random_magnitude(void)
{
	uint64_t number = random_number();

	return number >> random_number() % 64;
}
