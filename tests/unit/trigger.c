#include "filter/trigger.h"

#include "unit.h"

static struct trigger trigger;
static struct pool pool;
static struct error error;

static int parse(char option, const char *text)
{
	trigger_free(&trigger);
	pool_free(&pool);
	return trigger_parse(&trigger, option, text, MATCH_REGEX, &pool, &error);
}

static uint32_t actions_of(char option, const char *text)
{
	assert_int_equal(parse(option, text), 0);
	return trigger.rule.actions;
}

TEST(each_option_implies_an_action)
{
	assert_int_equal(actions_of('F', "f"), ACTION_FILTER);
	assert_int_equal(actions_of('F', "!f"), ACTION_NOTRACE);
	assert_string_equal(trigger.pattern.text, "f");
	assert_int_equal(actions_of('N', "f"), ACTION_NOTRACE);
	assert_int_equal(actions_of('C', "f"), ACTION_CALLER);
	assert_int_equal(actions_of('H', "f@finish"), ACTION_HIDE);
	assert_int_equal(actions_of('A', "f"), ACTION_VALUES);
	assert_true(trigger.wants_automatic_arguments && !trigger.wants_automatic_result);
}

TEST(actions_take_values_and_a_module)
{
	assert_int_equal(
		actions_of('T', " f @ libm, Depth=2,time=1.5us,size=1K,color=blue,trace-on"),
		ACTION_DEPTH | ACTION_TIME | ACTION_SIZE | ACTION_COLOR | ACTION_TRACE_ON);
	assert_string_equal(trigger.pattern.text, "f");
	assert_string_equal(trigger.module, "libm");
	assert_int_equal(trigger.rule.depth, 2);
	assert_int_equal(trigger.rule.min_time, 1500);
	assert_int_equal(trigger.rule.min_size, 1024);
	assert_string_equal(trigger_colors[trigger.color], "blue");
}

TEST(a_condition)
{
	const struct condition *condition = &trigger.rule.condition;

	assert_int_equal(actions_of('F', "f@if:arg2/i32 <= -0x10"),
	                 ACTION_FILTER | ACTION_CONDITION);
	assert_int_equal(condition->argument, 1);
	assert_int_equal(condition->comparison, IS_LESS | IS_EQUAL);
	assert_true(condition->operand == -16 && condition->is_signed && condition->size == 4);
}

TEST(values_have_formats_and_places)
{
	actions_of('T', "f@arg3/x16%rsi,fparg1/32,arg2/t24:Point%stack+2,retval/s");
	assert_int_equal(trigger.values.count, 4);

	const struct value_spec *specs = trigger.values.items;
	assert_true(specs[0].number == 3 && specs[0].type.format == VALUE_HEX &&
	            specs[0].type.size == 2);
	assert_string_equal(specs[0].registers[0], "rsi");
	assert_true(specs[1].slot == SLOT_FLOAT_ARGUMENT && specs[1].type.size == 4);
	assert_true(specs[2].type.size == 24 && specs[2].stack_word == 2);
	assert_string_equal(specs[2].type.name, "Point");
	assert_true(specs[3].slot == SLOT_RESULT && specs[3].type.format == VALUE_STRING);
}

TEST(a_refusal_quotes_the_item_and_names_the_fault)
{
	static const char *const cases[][2] = {
		{ "@depth=1", "names no function" },      { "f", "has no action" },
		{ "f@depth", "needs a value" },           { "f@depth=x", "no depth" },
		{ "f@finish=1", "takes no value" },       { "f@deep=1", "no action" },
		{ "f@color=pink", "no colour" },          { "f@if:arg1>2", "needs filter" },
		{ "f@filter,if:arg7>2", "arg1 to arg6" }, { "f@filter,if:arg1>b", "no integer" },
		{ "f@arg0", "names no value" },           { "f@arg1/q", "no format" },
		{ "f@arg1/i24", "no size in bits" },      { "f@retval%rax", "no location" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(parse('T', cases[i][0]), -1);
		if (!strstr(error.text, cases[i][0]) || !strstr(error.text, cases[i][1]))
			assert_string_equal(error.text, cases[i][1]);
	}
}

RUN_TESTS(cmocka_unit_test(each_option_implies_an_action),
          cmocka_unit_test(actions_take_values_and_a_module), cmocka_unit_test(a_condition),
          cmocka_unit_test(values_have_formats_and_places),
          cmocka_unit_test(a_refusal_quotes_the_item_and_names_the_fault))
