#include "base/backlog.h"
#include "unit.h"

struct item {
	struct held held;
	char name;
};

/* Each item is a letter, and has that letter twice as its values. */
static void hold(struct backlog *backlog, size_t depth, char name)
{
	struct item *item =
		backlog_hold(backlog, sizeof(*item), depth, bytes_of((char[]){ name, name }, 2));

	assert_non_null(item);
	item->name = name;
}

static void expect_released(struct backlog *backlog, size_t depth, const char *names)
{
	struct bytes values;

	for (const struct item *item; (item = backlog_release(backlog, depth, &values)); names++) {
		assert_int_equal(item->name, *names);
		assert_int_equal(bytes_left(&values), 2);
		assert_int_equal(values.next[1], *names);
	}
	assert_string_equal(names, "");
}

TEST(a_dropped_call_takes_its_instants_and_callees_along)
{
	struct backlog backlog = { 0 };

	hold(&backlog, 0, 'A');
	hold(&backlog, 0, 'a');
	hold(&backlog, 2, 'B');
	hold(&backlog, 2, 'b');
	hold(&backlog, 3, 'C');
	backlog_drop(&backlog, 1);
	hold(&backlog, 1, 'D');
	expect_released(&backlog, SIZE_MAX, "AaD");
	assert_true(backlog_is_empty(&backlog));
	backlog_free(&backlog);
}

TEST(deeper_calls_stay_and_can_be_found)
{
	struct backlog backlog = { 0 };

	assert_null(backlog_find(&backlog, 0));
	for (size_t depth = 0; depth < 10; depth += 2) {
		hold(&backlog, depth, (char)('A' + depth));
		hold(&backlog, depth, (char)('a' + depth));
	}
	expect_released(&backlog, 3, "AaCc");
	for (size_t depth = 0; depth < 12; depth++) {
		const struct item *found = backlog_find(&backlog, depth);

		assert_int_equal(found ? found->name : '-', "----E-G-I---"[depth]);
	}
	backlog_drop(&backlog, 0);
	assert_int_equal(backlog.items.size + backlog.values.size, 0);
	backlog_free(&backlog);
}

RUN_TESTS(cmocka_unit_test(a_dropped_call_takes_its_instants_and_callees_along),
          cmocka_unit_test(deeper_calls_stay_and_can_be_found))
