#include "base/bytes.h"

#include "unit.h"

TEST(numbers_survive_and_no_cut_goes_unnoticed)
{
	for (int i = 0; i < 10000; i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		uint64_t number = i ? random_magnitude() : UINT64_MAX;
		int64_t other = !i ? INT64_MIN : (int64_t)(i & 1 ? -number : number);

		buffer_put_varint(&out, number);
		buffer_put_signed(&out, other);
		for (size_t size = 0; size <= out.size; size++) {
			struct bytes in = bytes_of(out.data, size);
			bool is_same = bytes_varint(&in) == number;

			is_same &= bytes_signed(&in) == other;
			assert_true(size == out.size ? is_same && !in.failed : in.failed);
			assert_int_equal(bytes_left(&in), 0);
		}
	}
}

TEST(a_failure_stays)
{
	struct bytes in = bytes_of("\1\2\3", 3);

	assert_int_equal(bytes_fixed(&in, 2), 0x201);
	assert_int_equal(bytes_fixed(&in, 2), 0);
	assert_int_equal(bytes_byte(&in), 0);
	assert_true(in.failed);
}

TEST(limits_are_kept)
{
	struct bytes in = bytes_of("\5\5", 2);

	assert_int_equal(bytes_below(&in, 6), 5);
	assert_int_equal(bytes_below(&in, 5), 0);
	assert_true(in.failed);

	in = bytes_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1", 11);
	assert_int_equal(bytes_varint(&in), 0);
	assert_true(in.failed);

	in = bytes_of("abc", 3);
	assert_true(bytes_take(&in, UINT64_MAX).failed);
}

TEST(a_string_needs_its_terminator)
{
	struct bytes in = bytes_of("one\0two", 7);

	assert_string_equal(bytes_string(&in), "one");
	assert_false(in.failed);
	assert_string_equal(bytes_string(&in), "");
	assert_true(in.failed);
}

TEST(signs_are_extended)
{
	assert_true(sign_extend(0x1280, 1) == -128);
	assert_true(sign_extend(0xffff7fff, 2) == 0x7fff);
	assert_true(sign_extend(UINT32_MAX, 8) == UINT32_MAX);
}

RUN_TESTS(cmocka_unit_test(numbers_survive_and_no_cut_goes_unnoticed),
          cmocka_unit_test(a_failure_stays), cmocka_unit_test(limits_are_kept),
          cmocka_unit_test(a_string_needs_its_terminator), cmocka_unit_test(signs_are_extended))
