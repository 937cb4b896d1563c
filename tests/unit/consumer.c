/*
 * Which calls a consumer makes of a ring's events. In the expected text "b<a" is an entry of b from
 * a, "@1" means on the first fiber, "/b" is b's exit, and "/b!" says that b was left without one.
 */
#include "../tools/test_rings.h"
#include "text/pseudo_call.h"
#include "unit.h"

enum {
	KB = 1 << 10,
	MB = 1 << 20,
	FRAME = 64,
	TOP = FIRST_STACK + STACK_SIZE - KB, /* of the first thread's own stack */
	HEAP = 256 * MB,
	DEEPEST = 8,
};

static struct test_rings rings;
static struct consumer *thread; /* the one that sends */

static struct {
	char path[32];
	struct buffer text;
	uint32_t open[DEEPEST];
	struct map fibers; /* their numbers, in the order of their first calls */
	uint32_t fiber_count;
} seen;

static void begin_at(uint64_t position)
{
	memset(&seen, 0, sizeof(seen));
	assert_non_null(mkdtemp(strcpy(seen.path, "/tmp/tracery-unit-XXXXXX")));
	test_rings_open(&rings, seen.path);
	thread = test_rings_add_thread(&rings, position, false);
}

static int begin(void **state)
{
	(void)state;
	begin_at(0);
	return 0;
}

static void enter(uint32_t function, uint64_t sp, uint32_t caller)
{
	send_event(&rings, thread, sp, function << TAG_ID_SHIFT | TAG_ENTRY | caller);
}

static void leave(uint64_t sp)
{
	send_event(&rings, thread, sp, TAG_EXIT);
}

static void note(enum ring_note kind, uint64_t sp)
{
	send_event(&rings, thread, sp, note_tag(kind));
}

static const char *function_name(const struct trace *trace, uint32_t function)
{
	return trace->functions.items[function].name;
}

static void describe_entry(const struct trace *trace, const struct event *event)
{
	buffer_printf(&seen.text, " %s", function_name(trace, event->function));
	if (event->values) {
		buffer_put_byte(&seen.text, '(');
		put_pseudo_call_data(&seen.text, trace, event);
		buffer_put_byte(&seen.text, ')');
	}
	if (event->depth)
		buffer_printf(&seen.text, "<%s", function_name(trace, seen.open[event->depth - 1]));
	if (!event->stack)
		return;
	if (!map_get(&seen.fibers, event->stack))
		assert_true(map_set(&seen.fibers, event->stack, ++seen.fiber_count));
	buffer_printf(&seen.text, "@%d", (int)map_get(&seen.fibers, event->stack));
}

static void describe(const struct trace *trace, const struct event *event)
{
	assert_true(event->depth < DEEPEST);
	if (event->kind == EVENT_GAP)
		buffer_put_text(&seen.text, " gap");
	if (event->kind == EVENT_ENTRY)
		seen.open[event->depth] = event->function;
	if (event->kind == EVENT_ENTRY && !(event->flags & EVENT_REOPENED))
		describe_entry(trace, event);
	if (ends_a_call(event) && !(event->flags & CALL_UNFINISHED))
		buffer_printf(&seen.text, " /%s%s", function_name(trace, event->function),
		              event->flags & CALL_UNWOUND ? "!" : "");
}

static void expect(const char *calls)
{
	test_rings_close(&rings, describe);
	assert_true(seen.text.size > 0);
	assert_string_equal(buffer_text(&seen.text) + 1, calls);
	buffer_free(&seen.text);
	map_free(&seen.fibers);
}

TEST(near_calls_nest)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - FRAME, CALLER_HOOKED);
	leave(TOP - FRAME);
	enter(C, TOP - 3 * KB, CALLER_UNHOOKED);
	leave(TOP - 3 * KB);
	leave(TOP);
	expect("a b<a /b c<a /c /a");
}

TEST(an_entry_with_no_call_starts_a_fiber_even_near_an_open_call)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - 3 * KB, CALLER_NONE);
	expect("a b@1");
}

TEST(an_entry_with_no_call_may_be_the_first_on_the_threads_own_stack)
{
	enter(A, TOP, CALLER_NONE);
	expect("a");
}

TEST(a_hooked_caller_may_have_a_huge_frame)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - MB, CALLER_HOOKED);
	enter(C, HEAP, CALLER_NONE);
	enter(D, HEAP - MB, CALLER_HOOKED);
	expect("a b<a c@1 d<c@1");
}

TEST(unhooked_code_may_go_deep_on_the_threads_own_stack)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - MB, CALLER_UNHOOKED);
	expect("a b<a");
}

TEST(unhooked_code_does_not_go_deep_on_a_fiber_of_unknown_size)
{
	enter(A, HEAP, CALLER_NONE);
	enter(B, HEAP - 8 * KB, CALLER_UNHOOKED);
	enter(C, HEAP - 64 * KB, CALLER_UNHOOKED);
	expect("a@1 b<a@1 c@2");
}

TEST(a_fiber_with_known_bounds_has_all_calls_within_them)
{
	enter(A, TOP, CALLER_UNHOOKED);
	note(NOTE_NEW_STACK, HEAP - MB);
	note(NOTE_SWITCH, HEAP);
	enter(B, HEAP - 8, CALLER_NONE);
	enter(C, HEAP - 512 * KB, CALLER_UNHOOKED);
	enter(D, HEAP - 2 * MB, CALLER_UNHOOKED);
	expect("a b@1 c<b@1 d@2");
}

TEST(an_unhooked_call_in_the_middle_of_a_huge_frame_is_on_a_fiber_in_a_local_array)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - MB, CALLER_HOOKED);
	enter(C, TOP - MB / 2, CALLER_UNHOOKED);
	expect("a b<a c@1");
}

TEST(a_hooked_call_in_the_middle_of_a_huge_frame_ends_the_calls_below)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - MB, CALLER_HOOKED);
	enter(C, TOP - MB / 2, CALLER_HOOKED);
	expect("a b<a /b! c<a");
}

TEST(a_near_call_resumes_a_parked_stack)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, HEAP, CALLER_NONE);
	enter(C, TOP - FRAME, CALLER_HOOKED);
	enter(D, HEAP - FRAME, CALLER_HOOKED);
	leave(TOP - FRAME);
	expect("a b@1 c<a d<b@1 /c");
}

TEST(a_switch_to_a_context_far_from_all_calls_starts_a_fiber)
{
	enter(A, TOP, CALLER_UNHOOKED);
	note(NOTE_SWITCH, TOP - MB);
	enter(B, TOP - MB - sizeof(uint64_t), CALLER_UNHOOKED);
	expect("a b@1");
}

TEST(a_jump_ends_the_calls_that_it_leaves)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - FRAME, CALLER_HOOKED);
	enter(C, TOP - 2 * FRAME, CALLER_HOOKED);
	note(NOTE_JUMP, TOP - FRAME / 2);
	leave(TOP);
	expect("a b<a c<b /c! /b! /a");
}

TEST(a_jump_far_below_a_fibers_calls_leads_to_another_fiber)
{
	enter(A, HEAP, CALLER_NONE);
	note(NOTE_JUMP, HEAP - MB);
	enter(B, HEAP - MB - FRAME, CALLER_UNHOOKED);
	expect("a@1 b@2");
}

TEST(a_new_threads_first_call_is_on_its_own_stack_though_a_fiber_was_there)
{
	enter(A, TOP + STACK_SIZE, CALLER_NONE);
	enter(B, TOP, CALLER_UNHOOKED);
	drain_ring(thread, UINT64_MAX);
	thread = test_rings_add_thread(&rings, 0, false);
	enter(C, TOP + STACK_SIZE - FRAME, CALLER_UNHOOKED);
	expect("a@1 b c");
}

TEST(a_fiber_goes_on_in_another_thread_whichever_ring_is_drained_first)
{
	enter(A, HEAP, CALLER_NONE);
	enter(B, TOP, CALLER_UNHOOKED);
	thread = test_rings_add_thread(&rings, 0, false);
	enter(C, HEAP - FRAME, CALLER_HOOKED);
	drain_ring(thread, UINT64_MAX);
	expect("a@1 b c<a@1");
}

TEST(later_events_stay_in_the_ring)
{
	enter(A, TOP, CALLER_UNHOOKED);

	uint64_t between = rings.ticks + 1;
	leave(TOP);
	drain_ring(thread, between);
	assert_int_equal(thread->ring->tail, RING_EVENT_SIZE);
	expect("a /a");
}

TEST(an_entry_of_an_unknown_function_leaves_a_gap)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(FUNCTION_LIMIT, TOP - FRAME, CALLER_HOOKED);
	enter(B, TOP - FRAME, CALLER_HOOKED);
	drain_ring(thread, UINT64_MAX);
	assert_true(rings.diagnostics.is_scribbled);
	leave(TOP);
	expect("a gap /a");
}

enum {
	OUTER = 1,
	INNER,
	OUTER_LINE = 10,
	INNER_LINE,
};

static void name_zones(void)
{
	put_name(OUTER, (union sent_name){ .site = 1000, .key = OUTER_LINE, .text = "outer" });
	put_name(INNER, (union sent_name){ .site = 2000, .key = INNER_LINE, .text = "inner" });
}

/* Only the first round meets new names, so the second takes the fast path. */
TEST(zones_nest_alike_on_both_paths)
{
	name_zones();
	for (int round = 0; round < 2; round++) {
		note(NOTE_NAMED + OUTER, TOP);
		note(NOTE_NAMED + INNER, TOP);
		note(NOTE_ZONE_END + INNER_LINE, TOP);
		note(NOTE_NAMED + INNER, TOP);
		note(NOTE_ZONE_END + OUTER_LINE, TOP);
		drain_ring(thread, UINT64_MAX);
	}
	expect("outer inner<outer /inner inner<outer /inner! /outer "
	       "outer inner<outer /inner inner<outer /inner! /outer");
}

TEST(a_zone_begins_again_only_if_it_is_deeper_in_the_stack)
{
	name_zones();
	enter(A, TOP, CALLER_UNHOOKED);
	note(NOTE_NAMED + OUTER, TOP - FRAME);
	drain_ring(thread, UINT64_MAX);
	note(NOTE_NAMED + OUTER, TOP - 2 * FRAME);
	note(NOTE_NAMED + OUTER, TOP - 2 * FRAME);
	leave(TOP);
	expect("a outer<a outer<outer /outer! outer<outer /outer! /outer! /a");
}

static void send_sample(enum ring_note kind, uint64_t cycles, uint64_t instructions,
                        uint64_t misses)
{
	const struct {
		uint64_t word_count;
		struct raw_counter_sample sample;
		uint64_t padding;
	} values = { COUNTER_WORDS, .sample = { 1 << COUNTER_CYCLES | 1 << COUNTER_CACHE,
		                                { [COUNTER_CYCLES] = { cycles, instructions },
		                                  [COUNTER_CACHE] = { instructions, misses } } } };

	send_event(&rings, thread, TOP, note_tag(kind) | TAG_VALUES);
	for (size_t at = 0; at < sizeof(values); at += RING_EVENT_SIZE)
		send_slot(thread, (const char *)&values + at);
}

/* Few test machines have these counters. */
TEST(the_difference_of_hardware_counters_has_a_ratio)
{
	rings.planner.functions.items[A].rule.sampled_counters =
		1 << COUNTER_CYCLES | 1 << COUNTER_CACHE;
	enter(A, TOP, CALLER_UNHOOKED);
	send_sample(NOTE_FIRST_SAMPLE, 100, 200, 5);
	send_sample(NOTE_LAST_SAMPLE, 400, 600, 45);
	expect("a read:pmu-cycle(cycles=100 instructions=200)<a /read:pmu-cycle "
	       "read:pmu-cache(refers=200 misses=5)<a /read:pmu-cache "
	       "diff:pmu-cycle(cycles=+300 instructions=+400 IPC=1.33)<a /diff:pmu-cycle "
	       "diff:pmu-cache(refers=+400 misses=+40 hit=90%)<a /diff:pmu-cache");
}

static void expect_stop_before_last_event(void)
{
	drain_ring_in_parallel(thread);
	assert_true(thread->is_at_serial_event);
	assert_int_equal(ring_head(thread) - thread->tail, RING_EVENT_SIZE);
	drain_ring(thread, UINT64_MAX);
	assert_int_equal(ring_head(thread), thread->tail);
}

TEST(a_worker_takes_the_events_on_the_threads_own_stack)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - MB, CALLER_UNHOOKED);
	note(NOTE_JUMP, TOP - FRAME);
	leave(TOP);
	drain_ring_in_parallel(thread);
	assert_int_equal(ring_head(thread), thread->tail);
	expect("a b<a /b! /a");
}

TEST(a_worker_leaves_a_fork_a_toggle_and_a_snapshot_to_the_recorder)
{
	static const enum ring_note kinds[] = { NOTE_FORK, NOTE_FORK_FAILED, NOTE_TOGGLED,
		                                NOTE_SNAPSHOT };

	enter(A, TOP, CALLER_UNHOOKED);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		note(kinds[i], TOP);
		expect_stop_before_last_event();
	}
	expect("a");
}

TEST(a_worker_leaves_the_first_call_of_a_fiber_to_the_recorder)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, HEAP, CALLER_UNHOOKED);
	expect_stop_before_last_event();
	expect("a b@1");
}

TEST(a_worker_leaves_a_fiber_within_the_threads_own_stack_to_the_recorder)
{
	enter(A, TOP, CALLER_UNHOOKED);
	enter(B, TOP - 3 * KB, CALLER_NONE);
	expect_stop_before_last_event();
	expect("a b@1");
}

static void list_function(void *text, uint64_t sp, uint32_t tag, uint64_t time)
{
	buffer_printf(text, "%u at %d, %d ns; ", tag_id(tag), (int)(TOP - sp), (int)time);
}

/* The ring wraps in the middle of the mark's name. */
TEST(peeking_and_draining_agree_on_values_that_go_round_the_end_of_the_ring)
{
	const struct {
		uint64_t word_count, value, site;
		uint32_t key, kind;
		char text[16];
	} mark = { 5, .kind = NAME_OF_MARK, .text = "round-the-end" };
	AUTO_BUFFER struct buffer peeked = { 0 }, expected = { 0 };

	begin_at(CAPACITY - 4 * RING_EVENT_SIZE);
	enter(A, TOP, CALLER_UNHOOKED);
	send_event(&rings, thread, TOP - FRAME, note_tag(NOTE_NAMED) | TAG_VALUES);
	for (size_t at = 0; at < sizeof(mark); at += RING_EVENT_SIZE)
		send_slot(thread, (const char *)&mark + at);
	leave(TOP);
	peek_at_ring(thread, 0, ring_head(thread), list_function, &peeked);
	buffer_printf(&expected, "1 at 0, 10 ns; %d at 64, 20 ns; 0 at 0, 30 ns; ", NOTE_NAMED);
	assert_string_equal(buffer_text(&peeked), buffer_text(&expected));
	expect("a round-the-end<a /round-the-end /a");
}

#define CASE(name) cmocka_unit_test_setup(name, begin)

RUN_TESTS(CASE(near_calls_nest), CASE(an_entry_with_no_call_starts_a_fiber_even_near_an_open_call),
          CASE(an_entry_with_no_call_may_be_the_first_on_the_threads_own_stack),
          CASE(a_hooked_caller_may_have_a_huge_frame),
          CASE(unhooked_code_may_go_deep_on_the_threads_own_stack),
          CASE(unhooked_code_does_not_go_deep_on_a_fiber_of_unknown_size),
          CASE(a_fiber_with_known_bounds_has_all_calls_within_them),
          CASE(an_unhooked_call_in_the_middle_of_a_huge_frame_is_on_a_fiber_in_a_local_array),
          CASE(a_hooked_call_in_the_middle_of_a_huge_frame_ends_the_calls_below),
          CASE(a_near_call_resumes_a_parked_stack),
          CASE(a_switch_to_a_context_far_from_all_calls_starts_a_fiber),
          CASE(a_jump_ends_the_calls_that_it_leaves),
          CASE(a_jump_far_below_a_fibers_calls_leads_to_another_fiber),
          CASE(a_new_threads_first_call_is_on_its_own_stack_though_a_fiber_was_there),
          CASE(a_fiber_goes_on_in_another_thread_whichever_ring_is_drained_first),
          CASE(a_worker_takes_the_events_on_the_threads_own_stack),
          CASE(a_worker_leaves_a_fork_a_toggle_and_a_snapshot_to_the_recorder),
          CASE(a_worker_leaves_the_first_call_of_a_fiber_to_the_recorder),
          CASE(a_worker_leaves_a_fiber_within_the_threads_own_stack_to_the_recorder),
          CASE(later_events_stay_in_the_ring), CASE(an_entry_of_an_unknown_function_leaves_a_gap),
          CASE(zones_nest_alike_on_both_paths),
          CASE(the_difference_of_hardware_counters_has_a_ratio),
          CASE(a_zone_begins_again_only_if_it_is_deeper_in_the_stack),
          cmocka_unit_test(peeking_and_draining_agree_on_values_that_go_round_the_end_of_the_ring))
