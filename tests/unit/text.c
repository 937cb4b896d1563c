#include "base/text.h"

#include "unit.h"

#define SIZED(text) text, sizeof(text) - 1

TEST(control_characters_become_escapes)
{
	assert_puts("a\\n\\x1b[31m\\x00\\x7f\\", put_printable, SIZED("a\n\033[31m\0\x7f\\"));
	assert_puts("\\xc2\\x9b", put_printable, SIZED("\xc2\x9b"));
	assert_puts("\\xe2\\x80\\xae", put_printable, ((uint8_t[]){ 0xe2, 0x80, 0xae }), 3);
}

TEST(only_valid_utf8_is_kept)
{
	assert_puts("é漢", put_printable, SIZED("é漢"));
	assert_puts("\\xe6\\xbc", put_printable, "漢", 2);
	assert_puts("\\xc0\\xaf\\xff", put_printable, SIZED("\xc0\xaf\xff"));
	assert_puts("\\xed\\xa0\\x80", put_printable, SIZED("\xed\xa0\x80"));
}

TEST(text_cannot_leave_its_quotes)
{
	assert_puts("\\\"'\\\\", put_quoted, SIZED("\"'\\"), '"');
	assert_puts("\"\\'", put_quoted, SIZED("\"'"), '\'');
	assert_puts("\\\"a\\\\n", put_json, SIZED("\"a\\n"));
	assert_puts("&lt;b&gt;&amp;amp;", put_html, SIZED("<b>&amp;"));
}

TEST(a_csv_cell_is_no_formula)
{
	assert_puts("", put_csv_cell, "");
	assert_puts("a-b", put_csv_cell, "a-b");
	assert_puts("\"f<a, \"\"b\"\">\"", put_csv_cell, "f<a, \"b\">");
	assert_puts("'=1+1", put_csv_cell, "=1+1");
	assert_puts("\"'@a,b\"", put_csv_cell, "@a,b");
}

TEST(edit_distances)
{
	assert_int_equal(edit_distance("kitten", "sitting"), 3);
	assert_int_equal(edit_distance("Main", "main"), 0);
	assert_int_equal(edit_distance("", "abc"), 3);
	assert_int_equal(edit_distance("abc", ""), 3);
}

RUN_TESTS(cmocka_unit_test(control_characters_become_escapes),
          cmocka_unit_test(only_valid_utf8_is_kept), cmocka_unit_test(text_cannot_leave_its_quotes),
          cmocka_unit_test(a_csv_cell_is_no_formula), cmocka_unit_test(edit_distances))
