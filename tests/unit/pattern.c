#include "filter/pattern.h"

#include "unit.h"

static bool check(bool (*test)(const struct pattern *, const char *), enum match_style style,
                  const char *text, const char *name)
{
	struct pattern pattern;

	assert_true(pattern_init(&pattern, text, style));

	bool result = test(&pattern, name);
	pattern_free(&pattern);
	return result;
}

#define matches(...) check(pattern_matches, __VA_ARGS__)
#define matches_path(...) check(pattern_matches_path, __VA_ARGS__)

TEST(a_plain_name_matches_only_itself)
{
	for (enum match_style style = MATCH_REGEX; style <= MATCH_SIMPLE; style++) {
		assert_true(matches(style, "read", "read"));
		assert_false(matches(style, "read", "pread"));
		assert_false(matches(style, "read", "readv"));
		assert_true(matches(style, "_ZN4deep4failEi", "deep::fail"));
		assert_true(matches(style, "vector::operator[]", "vector::operator[]"));
		assert_true(matches(style, "prog+0x1130", "prog+0x1130"));
	}
}

TEST(each_style_has_its_own_signs)
{
	assert_true(matches(MATCH_REGEX, "re.d", "preadv"));
	assert_false(matches(MATCH_REGEX, "^re.d", "preadv"));
	assert_true(matches(MATCH_REGEX, "^(get|set)_", "set_size"));
	assert_true(matches(MATCH_GLOB, "re?d*", "readv"));
	assert_false(matches(MATCH_GLOB, "re?d*", "preadv"));
	assert_false(matches(MATCH_GLOB, ".", "read"));
	assert_false(matches(MATCH_SIMPLE, "re.d", "read"));
}

TEST(the_signs_in_a_cxx_name_are_no_regex)
{
	static const struct {
		const char *text, *found, *other;
	} cases[] = {
		{ "V::operator()", "app::V::operator()", "app::V::operator[]" },
		{ "V::operator+", "V::operator+", "V::operator+=" },
		{ "^V::operator*$", "V::operator*", "V::operator" },
		{ ".*::operator||", "V::operator||", "main" },
		{ "operator.*", "V::operator-", "main" },
		{ "operator|main", "main", "rest" },
		{ "operator\\(\\)", "V::operator()", "V::operator+" },
		{ "db::(anonymous namespace)::.*", "db::(anonymous namespace)::get", "db::get" },
		{ "\\(anonymous namespace\\)::get", "(anonymous namespace)::get", "get" },
		{ "(anonymous namespace)", "db::(anonymous namespace)::get", "db::get" },
		{ "(anonymous namespace)::get", "(anonymous namespace)::get",
		  "(anonymous namespace)::get_all" },
		{ "work::$_1::.*", "work::$_1::operator()", "work::$_2::operator()" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(matches(MATCH_REGEX, cases[i].text, cases[i].found));
		assert_false(matches(MATCH_REGEX, cases[i].text, cases[i].other));
	}
}

TEST(a_path_matches_by_its_end_or_a_directory)
{
	assert_true(matches_path(MATCH_SIMPLE, "lex.c", "/src/lua/lex.c"));
	assert_false(matches_path(MATCH_SIMPLE, "lex.c", "/src/lua/lex.cpp"));
	assert_true(matches_path(MATCH_REGEX, "lua", "/src/lua/lex.c"));
	assert_false(matches_path(MATCH_REGEX, "lu", "/src/lua/lex.c"));
	assert_true(matches_path(MATCH_GLOB, "l*.c", "/src/lua/lex.c"));
}

RUN_TESTS(cmocka_unit_test(a_plain_name_matches_only_itself),
          cmocka_unit_test(each_style_has_its_own_signs),
          cmocka_unit_test(the_signs_in_a_cxx_name_are_no_regex),
          cmocka_unit_test(a_path_matches_by_its_end_or_a_directory))
