/* What the task writer is given, the decoder gives back. */
#include "format/directory.h"
#include "read/decoder.h"
#include "read/open.h"
#include "unit.h"
#include "write/task_writer.h"

enum {
	FUNCTIONS = 3 * DICTIONARY_LIMIT,
	DEEPEST = 40
};

static struct {
	char path[32];
	struct trace_writer *trace;
	struct task_record task;
	struct task_writer writer;
	struct call_stack stack;
	event_list expected;
	struct event open[DEEPEST]; /* in these, `total` sums the pauses and `self` the callees */
	uint32_t depth;
	uint64_t time;
} run;

static int begin(void **state)
{
	static struct trace_function functions[FUNCTIONS];
	struct error error;

	(void)state;
	memset(&run, 0, sizeof(run));
	assert_non_null(mkdtemp(strcpy(run.path, "/tmp/tracery-unit-XXXXXX")));
	assert_non_null(run.trace = trace_writer_open(
				&(struct store_settings){ .directory = run.path }, &error));
	for (size_t i = 0; i < FUNCTIONS; i++)
		functions[i].name = "f";
	assert_int_equal(write_functions(run.trace, functions, FUNCTIONS), 1);
	run.task = (struct task_record){ .id = 1, .tid = 7, .start = run.time = 1000, .name = "" };
	write_task(run.trace, &run.task);
	task_writer_init(&run.writer, run.trace, &run.task, &run.stack);
	return 0;
}

static int end(void **state)
{
	(void)state;
	task_writer_free(&run.writer);
	trace_writer_free(run.trace);
	free(run.stack.calls.items);
	free(run.expected.items);
	directory_remove(run.path);
	return 0;
}

static void enter(uint32_t function, const struct bytes *values)
{
	struct event event = { .kind = EVENT_ENTRY,
		               .time = run.time,
		               .start = run.time,
		               .function = function,
		               .depth = run.depth,
		               .values = values ? values->next : NULL,
		               .values_size = values ? (uint32_t)bytes_left(values) : 0 };

	write_entry(&run.writer, function, run.time, values);
	run.open[run.depth++] = event;
	assert_true(ARRAY_PUSH(&run.expected, event));
}

static void leave(unsigned flags, const struct bytes *values)
{
	struct event event = run.open[--run.depth];

	write_exit(&run.writer, run.time, flags, values);
	event.kind = EVENT_EXIT;
	event.flags = (uint8_t)flags;
	event.time = run.time;
	event.total = run.time - event.start - event.total;
	event.self = event.total - event.self;
	event.values = values ? values->next : NULL;
	event.values_size = values ? (uint32_t)bytes_left(values) : 0;
	if (run.depth)
		run.open[run.depth - 1].self += event.total;
	assert_true(ARRAY_PUSH(&run.expected, event));
}

static void pause_for(uint64_t length)
{
	write_pause(&run.writer, run.time, run.time + length);
	run.time += length;
	for (uint32_t i = 0; i < run.depth; i++)
		run.open[i].total += length;
}

static void check_event(const struct event *event, const struct event *expected)
{
	assert_int_equal(event->kind, expected->kind);
	assert_int_equal(event->function, expected->function);
	assert_int_equal(event->time, expected->time);
	assert_int_equal(event->start, expected->start);
	if (event->kind == EVENT_EXIT) {
		assert_int_equal(event->total, expected->total);
		assert_int_equal(event->self, expected->self);
	}
	assert_int_equal(event->depth, expected->depth);
	assert_int_equal(event->flags, expected->flags);
	assert_int_equal(event->values_size, expected->values_size);
	if (event->values_size)
		assert_memory_equal(event->values, expected->values, event->values_size);
}

static void check_span(struct trace *trace, struct chunk_range span, size_t *position)
{
	struct decoder *decoder = decoder_create(trace, span);
	event_list events = { 0 };

	while (decoder_read(decoder, &events) && events.count) {
		FOR_EACH(event, &events) {
			if (event->flags & EVENT_SEAM)
				continue;
			assert_true(*position < run.expected.count);
			check_event(event, &run.expected.items[(*position)++]);
		}
	}
	free(events.items);
	decoder_free(decoder);
}

/* Reads it whole, and then each chunk alone. */
static void check_trace(void)
{
	struct error error;
	size_t position = 0;

	while (run.depth)
		leave(0, NULL);
	task_writer_flush(&run.writer);
	assert_int_equal(run.trace->error, 0);

	struct trace *trace = trace_open(run.path, NULL, NULL, &error);
	assert_non_null(trace);
	assert_int_equal(trace->warnings.count, 0);
	assert_int_equal(trace->tasks.items[0].call_count, run.expected.count / 2);

	uint32_t chunks = (uint32_t)trace->tasks.items[0].chunks.count;
	assert_true(chunks > 1);
	check_span(trace, (struct chunk_range){ 0, 0, chunks }, &position);
	assert_int_equal(position, run.expected.count);
	position = 0;
	for (uint32_t chunk = 0; chunk < chunks; chunk++)
		check_span(trace, (struct chunk_range){ 0, chunk, chunk + 1 }, &position);
	assert_int_equal(position, run.expected.count);
	trace_close(trace);
}

TEST(random_calls_of_more_functions_than_a_dictionary_holds)
{
	static const char text[] = "values are bytes that the chunk does not look into";

	for (int step = 0; step < 3 * CHUNK_OPS; step++) {
		struct bytes some = bytes_of(text, 1 + random_number() % sizeof(text));
		const struct bytes *values = random_number() % 8 ? NULL : &some;
		unsigned choice = random_number() % 100;

		run.time += step % 16 ? random_number() % 300 : random_magnitude() >> 24;
		if (choice == 0)
			pause_for(random_number() % 5000);
		else if (!run.depth || (choice <= 50 && run.depth < DEEPEST))
			enter(1 + random_number() % FUNCTIONS, values);
		else if (choice == 99)
			leave(CALL_UNWOUND, NULL);
		else
			leave(0, values);
	}
	check_trace();
}

TEST(calls_that_pack_better_than_a_frame_may)
{
	static const char zeros[64];
	const struct bytes values = bytes_of(zeros, sizeof(zeros));

	for (int step = 0; step < CHUNK_OPS; step++) {
		enter(FUNCTIONS, &values);
		leave(0, NULL);
	}
	check_trace();
}

RUN_TESTS(cmocka_unit_test_setup_teardown(random_calls_of_more_functions_than_a_dictionary_holds,
                                          begin, end),
          cmocka_unit_test_setup_teardown(calls_that_pack_better_than_a_frame_may, begin, end))
