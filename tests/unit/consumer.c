/*
 * Which calls a consumer makes of a ring's events. In the expected text "b<a" is an entry of b from
 * a, "@1" means on the first fiber, "/b" is b's exit, and "/b!" says that b was left without one.
 */
#include "../tools/test_rings.h"
#include "base/units.h"
#include "consume/stalls.h"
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
	uint32_t call_counts[FUNCTION_LIMIT];
	uint64_t time, self_sum, root_sum;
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

static void expect_from(void (*visit)(const struct trace *, const struct event *),
                        const char *calls)
{
	test_rings_close(&rings, visit);
	assert_true(seen.text.size > 0);
	assert_string_equal(buffer_text(&seen.text) + 1, calls);
	buffer_free(&seen.text);
	map_free(&seen.fibers);
}

static void expect(const char *calls)
{
	expect_from(describe, calls);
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

/* In the tests of untimed events, a is timed. It calls b and c, and those call d. */
enum {
	MIDDLE = TOP - FRAME,
	LEAF = TOP - 2 * FRAME,
	TINY_TIME = 20,
};

#define SLOW_TIME (100 * MICROSECOND)

/* As "d7<b 1.0" for the seventh call of d, from b, if that took a millisecond. */
static void describe_slow_call(const struct trace *trace, const struct event *event)
{
	assert_true(event->kind != EVENT_GAP && event->time >= seen.time);
	seen.time = event->time;
	if (event->kind == EVENT_ENTRY) {
		seen.open[event->depth] = event->function;
		seen.call_counts[event->function < FUNCTION_LIMIT ? event->function : 0]++;
	}
	if (!ends_a_call(event))
		return;
	seen.self_sum += event->self;
	seen.root_sum += event->depth ? 0 : event->total;
	if (event->total < SLOW_TIME)
		return;
	if (event->function < FUNCTION_LIMIT)
		buffer_printf(&seen.text, " %s%u", function_name(trace, event->function),
		              seen.call_counts[event->function]);
	else
		buffer_put_text(&seen.text, " off");
	if (event->depth)
		buffer_printf(&seen.text, "<%s", function_name(trace, seen.open[event->depth - 1]));
	buffer_printf(&seen.text, " %.1f", (double)event->total / MILLISECOND);
}

static void send_pending_exits(void)
{
	if (thread->ring->returned)
		send_untimed_entry(thread, 0, 0);
}

static void expect_slow(const char *calls)
{
	send_pending_exits();
	leave(TOP);
	expect_from(describe_slow_call, calls);
	assert_int_equal(seen.self_sum, seen.root_sum);
}

static void begin_untimed_at(uint64_t position)
{
	begin_at(position);
	for (uint32_t id = B; id <= D; id++)
		rings.planner.functions.items[id].pace.summonses = 1;
	enter(A, TOP, CALLER_UNHOOKED);
}

static int begin_untimed(void **state)
{
	(void)state;
	begin_untimed_at(0);
	return 0;
}

static void enter_untimed(uint32_t function, uint64_t sp)
{
	rings.ticks += TINY_TIME;
	send_untimed_entry(thread, sp, function);
}

static void enter_leaf(uint32_t caller)
{
	enter_untimed(caller, MIDDLE);
	enter_untimed(D, LEAF);
}

static void leave_leaf(void)
{
	send_untimed_exit(thread, LEAF);
	send_untimed_exit(thread, MIDDLE);
}

static void make_tiny_calls(uint32_t caller, int count)
{
	while (count--) {
		enter_leaf(caller);
		leave_leaf();
	}
}

enum witness {
	POLLS = 1,
	SAMPLES = 2,
	DRAINS = 4,
};

/* The thread stands still, and every 100 us each of the witnesses sees that. */
static void stand(int tenths_of_ms, unsigned witnesses, uint32_t function)
{
	while (tenths_of_ms--) {
		rings.ticks += 50 * MICROSECOND;
		if (witnesses & POLLS)
			send_poll(&rings, thread);
		if (witnesses & SAMPLES)
			note_sample(thread, rings.ticks, function);
		if (witnesses & DRAINS)
			drain_ring_as_it_fills(thread, UINT64_MAX);
		rings.ticks += 50 * MICROSECOND;
	}
}

/* The 41st call of d takes a millisecond, of which the witnesses see a part. */
static void make_slow_call(int before, int seen_tenths, unsigned witnesses)
{
	make_tiny_calls(B, 40);
	enter_leaf(B);
	stand(before, 0, D);
	stand(seen_tenths, witnesses, D);
	stand(10 - before - seen_tenths, 0, D);
	leave_leaf();
	make_tiny_calls(B, 40);
}

TEST(polls_find_the_call_that_is_slow_for_once)
{
	make_slow_call(0, 10, POLLS);
	expect_slow("d41<b 1.0 b41<a 1.0 a1 1.0");
}

TEST(polls_find_it_while_the_ring_is_drained_and_its_head_wraps)
{
	begin_untimed_at((1ULL << 32) - 50 * RING_EVENT_SIZE);
	make_slow_call(0, 10, POLLS | DRAINS);
	expect_slow("d41<b 1.0 b41<a 1.0 a1 1.0");
}

TEST(a_stall_has_the_time_around_the_polls_that_saw_it)
{
	make_slow_call(3, 3, POLLS | DRAINS);
	expect_slow("d41<b 1.0 b41<a 1.0 a1 1.0");
}

TEST(a_stall_that_outlasts_the_wait_for_its_end_stays_whole)
{
	enter_leaf(B);
	stand(300, POLLS | DRAINS, D);
	assert_int_equal(thread->ring->tail, thread->ring->head);
	leave_leaf();
	make_tiny_calls(B, 3);
	expect_slow("d1<b 30.0 b1<a 30.0 a1 30.0");
}

TEST(a_stall_that_nothing_saw_goes_to_the_call_around_it_all)
{
	make_slow_call(0, 0, 0);
	expect_slow("a1 1.0");
}

TEST(that_call_may_be_an_untimed_one)
{
	enter_untimed(B, MIDDLE);
	enter(D, LEAF, CALLER_HOOKED);
	leave(LEAF);
	enter_untimed(D, LEAF);
	stand(10, 0, D);
	send_untimed_exit(thread, LEAF);
	send_pending_exits();
	enter(D, LEAF, CALLER_HOOKED);
	leave(LEAF);
	send_untimed_exit(thread, MIDDLE);
	expect_slow("b1<a 1.0 a1 1.0");
}

TEST(one_poll_shows_no_stall)
{
	make_slow_call(5, 1, POLLS);
	expect_slow("a1 1.0");
}

TEST(a_caller_that_computes_is_not_taken_for_its_last_callee)
{
	make_tiny_calls(B, 2);
	stand(10, POLLS | SAMPLES | DRAINS, A);
	make_tiny_calls(B, 2);
	expect_slow("a1 1.0");
}

TEST(a_short_stall_does_not_take_the_time_of_a_long_one_that_nothing_saw)
{
	enter_leaf(B);
	send_poll(&rings, thread);
	rings.ticks += 20 * MICROSECOND;
	send_poll(&rings, thread);
	leave_leaf();
	stand(10, 0, A);
	make_tiny_calls(B, 2);
	expect_slow("a1 1.0");
}

TEST(two_stalls_between_two_readings_stay_apart)
{
	make_slow_call(0, 10, POLLS);
	enter_untimed(C, MIDDLE);
	send_poll(&rings, thread);
	stand(20, POLLS, C);
	send_untimed_exit(thread, MIDDLE);
	expect_slow("d41<b 1.0 b41<a 1.0 c1<a 2.0 a1 3.0");
}

TEST(a_stall_is_kept_though_the_polls_fill_their_queue)
{
	for (int i = 0; i < MAX_POLLS + 10; i++) {
		make_tiny_calls(C, 1);
		send_poll(&rings, thread);
	}
	enter_leaf(B);
	stand(10, POLLS, D);
	leave_leaf();
	expect_slow("d523<b 1.0 b1<a 1.0 a1 1.0");
}

TEST(samples_name_the_function_where_no_poll_does)
{
	make_slow_call(2, 5, SAMPLES);
	expect_slow("d1<b 1.0 b1<a 1.0 a1 1.0");
}

TEST(samples_add_to_the_call_that_polls_have_seen)
{
	make_tiny_calls(C, 40);
	enter_leaf(B);
	stand(20, SAMPLES, D);
	stand(2, POLLS, D);
	stand(20, SAMPLES, D);
	leave_leaf();
	make_tiny_calls(C, 40);
	expect_slow("d41<b 4.2 b1<a 4.2 a1 4.2");
}

TEST(samples_in_a_library_name_the_only_library_call)
{
	rings.planner.functions.items[D].is_library_call = true;
	make_tiny_calls(B, 2);
	enter_leaf(B);
	stand(10, SAMPLES, ANY_LIBRARY_CALL);
	leave_leaf();
	expect_slow("d1<b 1.0 b1<a 1.0 a1 1.0");
}

TEST(samples_do_not_choose_between_two_library_calls)
{
	rings.planner.functions.items[C].is_library_call = true;
	rings.planner.functions.items[D].is_library_call = true;
	make_tiny_calls(C, 2);
	stand(10, SAMPLES, ANY_LIBRARY_CALL);
	expect_slow("a1 1.0");
}

TEST(two_samples_at_nearly_the_same_time_show_no_stall)
{
	make_tiny_calls(B, 2);
	note_sample(thread, rings.ticks + MICROSECOND, A);
	note_sample(thread, rings.ticks + 2 * MICROSECOND, A);
	stand(10, 0, A);
	expect_slow("a1 1.0");
}

TEST(samples_do_not_choose_between_two_callers)
{
	make_tiny_calls(C, 1);
	make_slow_call(0, 10, SAMPLES);
	expect_slow("a1 1.0");
}

TEST(samples_make_no_slow_call_of_many_that_have_become_slower)
{
	for (int i = 0; i < 10; i++) {
		enter_leaf(B);
		stand(1, SAMPLES, D);
		leave_leaf();
	}
	send_pending_exits();
	for (int i = 0; i < 10; i++) {
		enter(D, MIDDLE, CALLER_HOOKED);
		rings.ticks += 90 * MICROSECOND;
		leave(MIDDLE);
	}
	expect_slow("a1 1.9");
}

TEST(an_overlong_stretch_waits_for_its_samples)
{
	rings.shared.samples.collected_until = 1;
	make_slow_call(0, 0, 0);
	send_pending_exits();
	enter(C, MIDDLE, CALLER_HOOKED);
	drain_ring_as_it_fills(thread, UINT64_MAX);
	assert_true(thread->is_at_serial_event);
	for (uint64_t time = 100 * MICROSECOND; time < MILLISECOND; time += 250 * MICROSECOND)
		note_sample(thread, time, D);
	rings.shared.samples.collected_until = rings.ticks;
	drain_ring_as_it_fills(thread, UINT64_MAX);
	assert_int_equal(thread->ring->tail, thread->ring->head);
	leave(MIDDLE);
	expect_slow("d1<b 1.0 b1<a 1.0 a1 1.0");
}

static void make_sleeping_call(unsigned witnesses)
{
	make_tiny_calls(B, 40);
	enter_leaf(B);
	send_time_off(&rings, thread, KERNEL_BLOCKED, MILLISECOND);
	stand(9, 0, D);
	stand(1, witnesses, D);
	leave_leaf();
	make_tiny_calls(B, 40);
}

TEST(one_poll_places_a_time_off_the_cpu)
{
	make_sleeping_call(POLLS);
	expect_slow("off<d 1.0 d41<b 1.0 b41<a 1.0 a1 1.0");
}

TEST(a_time_off_the_cpu_that_no_poll_saw_is_in_no_tiny_call)
{
	make_sleeping_call(0);
	expect_slow("off<a 1.0 a1 1.0");
}

TEST(a_stall_keeps_the_time_for_which_it_was_preempted_unseen)
{
	enter_leaf(B);
	stand(5, POLLS, D);
	send_time_off(&rings, thread, KERNEL_PREEMPTED, 3 * MILLISECOND);
	stand(35, 0, D);
	leave_leaf();
	make_tiny_calls(B, 40);
	expect_slow("off<d 3.0 d1<b 4.0 b1<a 4.0 a1 4.0");
}

TEST(a_call_that_is_preempted_does_not_take_its_callers_unseen_work)
{
	stand(10, 0, A);
	enter_leaf(B);
	send_time_off(&rings, thread, KERNEL_PREEMPTED, 3 * MILLISECOND);
	stand(30, POLLS, D);
	leave_leaf();
	expect_slow("off<d 3.0 d1<b 3.0 b1<a 3.0 a1 4.0");
}

TEST(a_thread_may_die_in_an_untimed_call)
{
	make_tiny_calls(C, 1);
	enter_leaf(B);
	expect("a c<a d<c /d /c b<a d<b");
}

TEST(a_thread_may_die_just_after_an_untimed_call)
{
	enter_leaf(B);
	send_untimed_exit(thread, LEAF);
	expect("a b<a d<b /d");
}

#define UNTIMED(name) cmocka_unit_test_setup(name, begin_untimed)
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
          cmocka_unit_test(peeking_and_draining_agree_on_values_that_go_round_the_end_of_the_ring),
          UNTIMED(polls_find_the_call_that_is_slow_for_once),
          cmocka_unit_test(polls_find_it_while_the_ring_is_drained_and_its_head_wraps),
          UNTIMED(a_stall_has_the_time_around_the_polls_that_saw_it),
          UNTIMED(a_stall_that_outlasts_the_wait_for_its_end_stays_whole),
          UNTIMED(a_stall_that_nothing_saw_goes_to_the_call_around_it_all),
          UNTIMED(that_call_may_be_an_untimed_one), UNTIMED(one_poll_shows_no_stall),
          UNTIMED(a_caller_that_computes_is_not_taken_for_its_last_callee),
          UNTIMED(a_short_stall_does_not_take_the_time_of_a_long_one_that_nothing_saw),
          UNTIMED(two_stalls_between_two_readings_stay_apart),
          UNTIMED(a_stall_is_kept_though_the_polls_fill_their_queue),
          UNTIMED(samples_name_the_function_where_no_poll_does),
          UNTIMED(samples_add_to_the_call_that_polls_have_seen),
          UNTIMED(samples_in_a_library_name_the_only_library_call),
          UNTIMED(samples_do_not_choose_between_two_library_calls),
          UNTIMED(two_samples_at_nearly_the_same_time_show_no_stall),
          UNTIMED(samples_do_not_choose_between_two_callers),
          UNTIMED(samples_make_no_slow_call_of_many_that_have_become_slower),
          UNTIMED(an_overlong_stretch_waits_for_its_samples),
          UNTIMED(one_poll_places_a_time_off_the_cpu),
          UNTIMED(a_time_off_the_cpu_that_no_poll_saw_is_in_no_tiny_call),
          UNTIMED(a_stall_keeps_the_time_for_which_it_was_preempted_unseen),
          UNTIMED(a_call_that_is_preempted_does_not_take_its_callers_unseen_work),
          UNTIMED(a_thread_may_die_in_an_untimed_call),
          UNTIMED(a_thread_may_die_just_after_an_untimed_call))
