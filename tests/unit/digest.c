/* Whether digests are stored, made while reading, or not used at all, every answer is the same. */
#include <fcntl.h>
#include <math.h>

#include "analysis/slowest.h"
#include "analysis/totals.h"
#include "format/directory.h"
#include "random_trace.h"
#include "read/cursor.h"
#include "read/digest/stored.h"
#include "read/native.h"
#include "read/open.h"

enum {
	USUAL_SEEDS = 6,
	TURNS = 90,
};

enum way {
	SCANNED,
	STORED,
	SKIMMED,
	WAYS
};

static const struct choice {
	uint64_t min_time;
	uint32_t depth, min_size;
	char option;
	const char *items;
	kind_set hidden;
	bool has_start, has_end; /* of a range */
} choices[] = {
	{ 0 },
	{ .hidden = 1 << KIND_BLOCKED | 1 << KIND_PREEMPTED },
	{ .has_start = true },
	{ .has_start = true, .has_end = true },
	{ .min_time = 150 },
	{ .min_time = SHORTEST_STORED },
	{ .min_time = 20000, .hidden = 1 << KIND_PREEMPTED },
	{ .min_time = 5000, .has_start = true, .has_end = true },
	{ .min_time = 5000, .depth = 9 },
	{ .min_time = 5000, .min_size = 7 },
	{ .min_time = 5000, .option = 'N', "f1" },
	{ .min_time = 5000, .option = 'H', "f0" },
	{ .min_time = 5000, .option = 'F', "f2" },
	{ .min_time = 5000, .option = 'T', "f2@time=300ns" },
	{ .min_time = 5000, .option = 'T', "f2@trace" },
	{ .option = 'C', "f2" },
	{ .option = 'N', "f2" },
	{ .option = 'T', "f2@trace_off;f1@trace_on" },
};

static char path[32];
static struct trace *traces[WAYS];
static struct view *views[WAYS];

static uint64_t time_within(const struct trace *trace, unsigned percent)
{
	return trace->first_time + (trace->last_time - trace->first_time) * percent / 100;
}

static struct view *view_for(struct trace *trace, const struct choice *choice,
                             struct filter *filter)
{
	struct view_settings settings = { filter, .hidden = hidden_by_default() };
	struct error error;

	filter_init(filter);
	filter->root.min_time = choice->min_time;
	filter->root.min_size = choice->min_size;
	filter->root.levels_left = choice->depth ? choice->depth : UNLIMITED_DEPTH;
	if (choice->option)
		assert_int_equal(filter_add(filter, choice->option, choice->items, &error), 0);
	settings.hidden.anywhere = choice->hidden;
	settings.from = choice->has_start ? time_within(trace, 11) : 0;
	settings.to = choice->has_end ? time_within(trace, 93) : 0;
	return view_create(trace, &settings, &error);
}

static void check_event(const struct event *event, const struct event *expected)
{
	assert_int_equal(event->kind, expected->kind);
	assert_int_equal(event->function, expected->function);
	assert_int_equal(event->time, expected->time);
	assert_int_equal(event->start, expected->start);
	assert_int_equal(event->depth, expected->depth);
	assert_int_equal(event->stack, expected->stack);
	assert_int_equal(event->task, expected->task);
	assert_int_equal(event->total, expected->total);
	if (event->kind == EVENT_EXIT)
		assert_int_equal(event->self, expected->self);
	assert_int_equal((event->flags ^ expected->flags) &
	                         ~(event->kind == EVENT_ENTRY ? CALL_ADJUSTED : 0),
	                 0);
	assert_int_equal(event->values_size, expected->values_size);
	if (event->values_size)
		assert_memory_equal(event->values, expected->values, event->values_size);
}

static const struct event *next_event(struct cursor *cursor, struct batch *batch)
{
	return batch->begin < batch->end || cursor_read(cursor, batch) ? batch->begin++ : NULL;
}

static void check_events(enum way way)
{
	struct cursor *cursor = cursor_open_all(views[way]),
		      *scan = cursor_open_all(views[SCANNED]);
	struct batch batch = { 0 }, scanned = { 0 };

	for (const struct event *event, *expected; (expected = next_event(scan, &scanned));) {
		assert_non_null(event = next_event(cursor, &batch));
		check_event(event, expected);
	}
	assert_null(next_event(cursor, &batch));
	cursor_close(cursor);
	cursor_close(scan);
}

static void check_spread(const struct time_stats *spread, const struct time_stats *expected)
{
	assert_int_equal(spread->estimates, expected->estimates);
	assert_int_equal(spread->sum, expected->sum);
	assert_int_equal(spread->min, expected->min);
	assert_int_equal(spread->max, expected->max);
	assert_int_equal(spread->taken_out, expected->taken_out);
	assert_true(fabs(spread->sum_of_squares - expected->sum_of_squares) <=
	            expected->sum_of_squares * 1e-9);
}

static int by_name_and_line(const void *left_row, const void *right_row, void *by)
{
	const struct total_row *left = left_row, *right = right_row;

	return *(enum grouping_kind *)by == BY_DEFINITION ? COMPARE(left->function, right->function)
	                                                  : strcmp(left->name, right->name);
}

static void check_totals(struct analysis_request request)
{
	total_list rows[WAYS] = { 0 };
	struct error error;

	for (enum way way = 0; way < WAYS; way++) {
		assert_int_equal(total_by(views[way], &request, &rows[way], &error), 0);
		assert_int_equal(rows[way].count, rows[SCANNED].count);
		if (rows[way].count && request.by != BY_THREAD)
			qsort_r(rows[way].items, rows[way].count, sizeof(struct total_row),
			        by_name_and_line, &request.by);
		FOR_EACH(row, &rows[way]) {
			const struct total_row *expected =
				&rows[SCANNED].items[row - rows[way].items];

			assert_string_equal(row->name, expected->name);
			assert_int_equal(row->statistics.calls, expected->statistics.calls);
			assert_int_equal(row->statistics.total, expected->statistics.total);
			assert_int_equal(row->statistics.self, expected->statistics.self);
			assert_int_equal(row->run_time, expected->run_time);
			assert_int_equal(row->details.outermost_calls,
			                 expected->details.outermost_calls);
			assert_memory_equal(&row->details.waits, &expected->details.waits,
			                    sizeof(struct waited));
			check_spread(&row->statistics.totals, &expected->statistics.totals);
			check_spread(&row->statistics.selves, &expected->statistics.selves);
			check_spread(&row->details.outermost, &expected->details.outermost);
		}
	}
	for (enum way way = 0; way < WAYS; way++)
		free(rows[way].items);
}

static void check_slowest(uint32_t function, size_t count)
{
	struct slow_calls calls[WAYS];
	struct error error;

	for (enum way way = 0; way < WAYS; way++) {
		assert_int_equal(
			find_slowest(views[way], function, count, true, &calls[way], &error), 0);
		assert_int_equal(calls[way].count, calls[SCANNED].count);
		FOR_EACH(call, &calls[way]) {
			const struct slow_call *expected =
				&calls[SCANNED].items[call - calls[way].items];

			check_event(&call->exit, &expected->exit);
			assert_int_equal(call->off_cpu, expected->off_cpu);
			assert_int_equal(call->callers.count, expected->callers.count);
			assert_int_equal(call->arguments.size, expected->arguments.size);
		}
	}
	for (enum way way = 0; way < WAYS; way++)
		slow_calls_free(&calls[way]);
}

static void check_choice(const struct choice *choice)
{
	struct filter filters[WAYS];

	for (enum way way = 0; way < WAYS; way++)
		assert_non_null(views[way] = view_for(traces[way], choice, &filters[way]));
	check_events(STORED);
	check_events(SKIMMED);
	/* The hooks' time at the end of a range is estimated from whatever events are at hand. */
	if (!choice->min_time && !choice->option &&
	    !(choice->has_end && trace_counts(traces[SCANNED]).untimed)) {
		for (enum grouping_kind by = BY_FUNCTION; by <= BY_THREAD; by++)
			check_totals((struct analysis_request){ .by = by });
		check_totals((struct analysis_request){
			.with_spreads = true, .with_outermost = true, .with_waits = true });
		check_totals((struct analysis_request){ BY_THREAD, .with_spreads = true });
		check_slowest(0, 3);
		check_slowest(FIRST_ORDINARY + 4, 5);
	}
	for (enum way way = 0; way < WAYS; way++) {
		view_free(views[way]);
		filter_free(&filters[way]);
	}
}

/* As the end of a recording is cut off, or its oldest files are deleted, or a header is damaged. */
static void lose_chunks(struct trace *trace, size_t first, size_t count)
{
	__typeof__(trace->tasks.items->chunks) *chunks = &trace->tasks.items->chunks;

	first %= chunks->count;
	count = MIN(count, chunks->count - first);
	chunks->count -= count;
	memmove(chunks->items + first, chunks->items + first + count,
	        (chunks->count - first) * sizeof(struct chunk));
}

static size_t count_usable_digests(const struct trace *trace)
{
	size_t count = 0;

	for (uint32_t first = 0; first < trace->tasks.items->chunks.count; first++) {
		struct chunk_range range = { 0, first, first };
		const struct chunk *block = find_stored_digest(trace, &range);
		struct digest digest = { 0 };

		count += block &&
		         load_digest(trace, block, range,
		                     &(struct digest_request){ .shortest = SHORTEST_STORED },
		                     &digest);
		digest_free(&digest);
	}
	return count;
}

/* Returns how many stored digests took part. */
static size_t check_random_trace(void)
{
	static struct trace_source without_digests;
	struct store_settings store = { 0 };
	const size_t first_lost = below(2) ? below(1000) : 0, lost = below(3) * below(5);
	struct error error;

	without_digests = native_source;
	without_digests.traits.has_digests = false;
	assert_non_null(store.directory = mkdtemp(strcpy(path, "/tmp/tracery-unit-XXXXXX")));
	write_random_trace(store, TURNS);
	for (enum way way = 0; way < WAYS; way++) {
		assert_non_null(traces[way] = trace_open(path, NULL, NULL, &error));
		assert_int_equal(off_cpu_load(traces[way], &error), 0);
		lose_chunks(traces[way], first_lost, lost);
	}
	traces[SCANNED]->source = &without_digests;
	FOR_EACH(task, &traces[SKIMMED]->tasks)
		task->digests.count = 0;
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		check_choice(&choices[i]);

	size_t count = count_usable_digests(traces[STORED]);
	for (enum way way = 0; way < WAYS; way++)
		trace_close(traces[way]);
	directory_remove(path);
	return count;
}

TEST(random_traces)
{
	const char *wanted = getenv("TRACERY_TEST_SEEDS");
	size_t digests = 0;

	for (long seed = wanted ? strtol(wanted, NULL, 10) : USUAL_SEEDS; seed > 0; seed--)
		digests += check_random_trace();
	assert_true(digests > 0);
}

RUN_TESTS(cmocka_unit_test(random_traces))
