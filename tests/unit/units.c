#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "unit.h"

static void check_like_printf(uint64_t number)
{
	char expected[32];

	sprintf(expected, "%" PRIu64, number);
	assert_puts(expected, put_decimal, number);
	sprintf(expected, "%" PRId64, (int64_t)number);
	assert_puts(expected, put_signed, (int64_t)number);
	sprintf(expected, "%" PRIx64, number);
	assert_puts(expected, put_hex, number);
	sprintf(expected, "%09" PRIu64, number);
	assert_puts(expected, put_padded, number, 9, '0');
}

TEST(numbers_are_written_as_printf_does)
{
	for (uint64_t power = 1, digits = 1; digits <= 20; power *= 10, digits++) {
		check_like_printf(power - 1);
		check_like_printf(power);
	}
	check_like_printf(UINT64_MAX);
	check_like_printf((uint64_t)INT64_MIN);
	for (int i = 0; i < 10000; i++)
		check_like_printf(random_magnitude());
}

TEST(durations_keep_their_width)
{
	assert_puts("          ", put_duration, 0);
	assert_puts("  0.001 us", put_duration, 1);
	assert_puts("999.999 us", put_duration, MILLISECOND - 1);
	assert_puts("  1.000 ms", put_duration, MILLISECOND);
	assert_puts("999.999 ms", put_duration, SECOND - 1);
	assert_puts(" 59.999  s", put_duration, 60 * SECOND - 1);
	assert_puts(" 70.000  s", put_duration, 70 * SECOND);
	assert_puts("999.999  s", put_duration, 1000 * SECOND - 1);
	assert_puts(" 20.500  m", put_duration, 1230 * SECOND);
	assert_puts(" 24.250  h", put_duration, 87300 * SECOND);
	assert_puts("999.999  h", put_duration, UINT64_MAX);
}

TEST(timestamps_sizes_and_groups)
{
	assert_puts("12.000000034", put_timestamp, 12 * SECOND + 34);
	assert_puts("0.5 KB", put_size, 512);
	assert_puts("1.5 MB", put_size, 3 << 19);
	assert_puts("2048.0 TB", put_size, 1ULL << 51);
	assert_puts("999", put_grouped, 999);
	assert_puts("1,002,003", put_grouped, 1002003);
	assert_puts("18,446,744,073,709,551,615", put_grouped, UINT64_MAX);
}

TEST(times_are_parsed_exactly)
{
	static const struct {
		const char *text;
		uint64_t time;
	} good[] = { { "7", 7000 },
		     { "0.1s", 100000000 },
		     { "1.5 MS", 1500000 },
		     { ".5us", 500 },
		     { "2min", 120 * SECOND },
		     { "3\u00b5s", 3000 },
		     { "6699.367371462s", 6699367371462 } };
	static const char *const bad[] = { "",       ".",        "ms",
		                           "-1s",    "1.2.3s",   "1e3",
		                           "5 days", "9999999h", "99999999999999999999999" };
	uint64_t time;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_true(parse_time(good[i].text, MICROSECOND, &time));
		assert_int_equal(time, good[i].time);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(parse_time(bad[i], 1, &time));
}

TEST(sizes_and_counts_are_parsed)
{
	uint64_t number;

	assert_true(parse_size("1.5GB", &number) && number == 3 << 29);
	assert_true(parse_size("64KiB", &number) && number == 65536);
	assert_false(parse_size("4 pages", &number));
	assert_true(parse_count("99", 1, 99, &number) && number == 99);
	assert_false(parse_count("100", 1, 99, &number));
	assert_false(parse_count("0", 1, 99, &number));
	assert_false(parse_count("1.0", 1, 99, &number));
	assert_false(parse_count("1k", 1, 9999, &number));
}

RUN_TESTS(cmocka_unit_test(numbers_are_written_as_printf_does),
          cmocka_unit_test(durations_keep_their_width),
          cmocka_unit_test(timestamps_sizes_and_groups), cmocka_unit_test(times_are_parsed_exactly),
          cmocka_unit_test(sizes_and_counts_are_parsed))
