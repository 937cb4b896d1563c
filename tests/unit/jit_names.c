#include "symbols/jit/jit_name.h"
#include "symbols/jit/name_files.h"
#include "symbols/jit/source_map.h"
#include "unit.h"

static struct bytes text_bytes(const char *text)
{
	return bytes_of(text, strlen(text));
}

static const char *text_at(const struct code_names *table, uint64_t address)
{
	const struct code_name *name = code_name_at(table, address);

	return name ? name->text : "";
}

TEST(later_code_replaces_what_it_overlaps)
{
	struct perf_map_parser parser = { 0 };
	struct code_names table = { 0 };

	parse_perf_map(&parser,
	               text_bytes("1000 100 old\n0x1100 0x2000 long one\nnonsense\n-1 5 x\n"
	                          "9000 ffffffffff huge\n1080 10 ne"),
	               &table);
	assert_string_equal(text_at(&table, 0x1080), "old");
	parse_perf_map(&parser, text_bytes("w\n"), &table);
	assert_string_equal(text_at(&table, 0x108f), "new");
	assert_string_equal(text_at(&table, 0x1000), "");
	assert_string_equal(text_at(&table, 0x30ff), "long one");
	assert_string_equal(text_at(&table, 0x3100), "");
	assert_string_equal(text_at(&table, 0x9000), "");
	perf_map_parser_free(&parser);
	code_names_free(&table);
}

TEST(names_lose_their_tiers)
{
	static const struct {
		const char *text, *parsed;
		bool is_from_jvm;
	} cases[] = {
		{ "JS:~fibo /a/f.js:2:14", "fibo|/a/f.js|2", false },
		{ "JS:^fibo /a/f.js:2:14", "fibo|/a/f.js|2", false },
		{ "JS:+fibo /a/f.js:2:14", "fibo|/a/f.js|2", false },
		{ "JS:*'fibo /a/f.js:2:14", "fibo|/a/f.js|2", false },
		{ "LazyCompile:*fibo /a/f.js:2", "fibo|/a/f.js|2", false },
		{ "JS:~get size /a b/c.js:3:1", "get size|/a b/c.js|3", false },
		{ "JS:~ file:///a%20b/c.mjs?v=1:3:1", "|/a b/c.mjs|3", false },
		{ "JS:~emit node:events:467:44", "emit|node:events|467", false },
		{ "JS:~f [eval]:1:11", "f|[eval]|1", false },
		{ "JS:sum-3-turbofan", "sum-3||0", false },
		{ "Builtin:ArrayPrototypeSort", NULL, false },
		{ "TRACE_1::a.lua:3", "TRACE_1::a.lua:3||0", false },
		{ "long app.Main.fibo(int, long)", "app.Main.fibo||0", true },
		{ "I2C/C2I adapters(0xbb)", NULL, true },
		{ "StubRoutines (1)", NULL, true },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_BUFFER struct buffer parsed = { 0 };
		struct jit_function function = { 0 };
		const bool is_shown =
			parse_jit_name(&(struct code_name){ cases[i].text, .source = "" },
		                       cases[i].is_from_jvm, &function);

		buffer_printf(&parsed, "%s|%s|%u", buffer_text(&function.name),
		              buffer_text(&function.source), function.line);
		assert_string_equal(is_shown ? buffer_text(&parsed) : "",
		                    cases[i].parsed ? cases[i].parsed : "");
		jit_function_free(&function);
	}
}

TEST(an_index_map_shifts_its_sections)
{
	struct js_source_map map = { 0 };

	assert_true(parse_source_map(
		&map, text_bytes(")]}'\n{\"sections\": ["
	                         "{\"offset\": {\"line\": 0, \"column\": 0}, \"map\": "
	                         "{\"sources\": [\"one.ts\"], \"mappings\": \"AAEA\"}},"
	                         "{\"map\": {\"mappings\": \"AAIA,SAAAA\", \"names\": [\"fibo\"], "
	                         "\"sourceRoot\": "
	                         "\"src\", \"sources\": [\"\\u00e9.ts\"]}, \"offset\": {\"line\": "
	                         "1, \"column\": 3}}]}")));

	const char *script = "x\n\xc3\xa9; function a(n){}";
	struct original original =
		find_original(&map, (struct text_position){ 1, 13 }, script, "a");
	assert_string_equal(original.source, "src/\xc3\xa9.ts");
	assert_int_equal(original.line, 4);
	assert_string_equal(original.name, "fibo");
	assert_null(find_original(&map, (struct text_position){ 1, 13 }, script, "b").name);
	assert_int_equal(find_original(&map, (struct text_position){ 0, 5 }, script, "").line, 2);
	assert_null(find_original(&map, (struct text_position){ 2, 0 }, script, "").source);
	js_source_map_free(&map);
}

RUN_TESTS(cmocka_unit_test(later_code_replaces_what_it_overlaps),
          cmocka_unit_test(names_lose_their_tiers),
          cmocka_unit_test(an_index_map_shifts_its_sections))
