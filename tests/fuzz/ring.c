/*
 * A program can write anything into its rings. Whatever it is, the consumers must make a trace of
 * it that reads back undamaged. The input's first byte chooses the filter, and steps follow.
 */
#include "../tools/test_rings.h"
#include "consume/stalls.h"
#include "scratch.h"

/* A step's first byte has the thread in its lowest bit, and one of these above that. */
enum step {
	STEP_CALL,   /* an entry or an exit, at a likely stack pointer */
	STEP_NOTE,   /* a note, at a likely stack pointer */
	STEP_NAMED,  /* a zone's start or end, a mark or a counter */
	STEP_VALUES, /* what follows an event that has TAG_VALUES */
	STEP_BYTES,  /* any bytes in the place of an event */
	STEP_DRAIN,
	STEP_MOVE_HEAD,
	STEP_UNTIMED, /* entries of ordered functions, and exits that stay pending */
	STEP_TIME,    /* it passes, and a poll, a sample or the kernel may tell of that */
	STEP_COUNT,
};

enum {
	NAMES = 8
};

static struct test_rings rings;
static bool is_filtered, has_last_event;

/* A and B have integers that the fast path takes, C has strings, and D has read=, and is Python's.
 */
static void give_values(struct planner *planner)
{
	static struct value_type text = { .format = VALUE_STRING, .size = sizeof(uint64_t) };
	static struct placed_value argument = { .type = &text, .plain_words = 1, .has_blob = true };
	static const struct call_spec spec = { .arguments = &argument,
		                               .result.type = &text,
		                               .signature.argument_count = 1,
		                               .result_parts = RESULT_STRING };
	static struct value_type dynamic = { VALUE_DYNAMIC, .name = "" };
	static struct parameter parameters[] = { { &dynamic, 1 }, { &dynamic, 2 } };
	static const struct call_spec python = { .signature = { parameters, 2,
		                                                .result = &dynamic } };
	struct traced_function *functions = planner->functions.items;
	struct probe probe = { .note = { .provider = "provider", .name = "probe" },
		               .plan = { .operand_count = 2,
		                         .operands = { { .size = 4 },
		                                       { .size = 8, .is_string = true } } } };

	functions[A].plain_arguments = functions[A].plain_result =
		(struct plain_integers){ .count = 1, .word_count = 1, .is_single = true };
	functions[B].plain_arguments =
		(struct plain_integers){ .count = 2, .word_count = 2, .words = { 0, 1 } };
	functions[A].pace.summonses = functions[B].pace.summonses = 1;
	functions[B].makes_tail_calls = true;
	functions[C].spec = &spec;
	functions[D].spec = &python;
	functions[D].is_python = true;
	functions[D].rule.sampled_counters = 1 << COUNTER_MEMORY | 1 << COUNTER_CYCLES;
	if (!ARRAY_PUSH(&planner->probes, probe))
		abort();
}

static void choose_filter(unsigned choice)
{
	if (choice & 1)
		rings.filter.root.min_time = 25;
	if (choice & 2)
		rings.filter.root.levels_left = 3;
	if (choice & 4)
		rings.planner.functions.items[B].rule.actions = ACTION_NOTRACE;
}

/* Few places, so that an exit meets its entry: on each thread's own stack, and on the heap. */
static uint64_t take_stack_pointer(struct bytes *input)
{
	static const uint64_t tops[] = { FIRST_STACK + STACK_SIZE - 64,
		                         FIRST_STACK + 2 * STACK_SIZE - 64, FIRST_STACK / 2,
		                         FIRST_STACK / 4 };
	static const uint64_t frame_sizes[] = { 8, 64, 8 << 10, 256 << 10 };
	uint64_t choice = bytes_fixed(input, 1);

	return tops[choice & 3] - frame_sizes[choice >> 2 & 3] * (choice >> 4);
}

static void send_values(struct consumer *thread, struct bytes *input)
{
	uint64_t word_count = bytes_fixed(input, 1) % (COUNTER_WORDS + 2);
	uint64_t slot[2] = { word_count | bytes_fixed(input, 1) << 16, bytes_fixed(input, 1) };

	for (uint64_t i = 0; i < ring_values_slots(word_count); i++) {
		send_slot(thread, slot);
		slot[0] = bytes_fixed(input, 1);
		slot[1] = bytes_fixed(input, 1);
	}
}

static void send_untimed(struct consumer *thread, struct bytes *input)
{
	unsigned choice = (unsigned)bytes_fixed(input, 1);
	uint64_t sp = take_stack_pointer(input);

	for (unsigned times = choice & 0x80 ? bytes_fixed(input, 1) : 1; times--;) {
		if (choice & 1)
			send_untimed_entry(thread, sp, (choice >> 3 & 7) % (FUNCTION_LIMIT + 1));
		if (choice & 2)
			send_untimed_exit(thread, sp);
		sp -= choice & 4 ? sizeof(sp) : 0;
	}
}

static void pass_time(struct consumer *thread, struct bytes *input)
{
	unsigned choice = (unsigned)bytes_fixed(input, 1);
	uint64_t length = 1ULL << bytes_fixed(input, 1) % 34;

	if (choice & 1)
		send_time_off(&rings, thread, choice & 2 ? KERNEL_BLOCKED : KERNEL_PREEMPTED,
		              length);
	for (int half = 0; half < 2; half++) {
		if (choice & 4)
			send_poll(&rings, thread);
		if (choice & 8)
			note_sample(thread, rings.ticks + 1, (choice >> 5) % FUNCTION_LIMIT);
		rings.ticks += length / 2;
	}
	if (choice & 16)
		rings.shared.samples.collected_until = rings.ticks;
}

static void ignore_event(void *context, uint64_t sp, uint32_t tag, uint64_t time)
{
	(void)context, (void)sp, (void)tag, (void)time;
}

static void take_step(struct bytes *input)
{
	unsigned first = (unsigned)bytes_fixed(input, 1);
	struct consumer *thread = &rings.threads[first & 1];
	enum step step = (first >> 1) % STEP_COUNT;

	if (step == STEP_CALL || step == STEP_NOTE) {
		uint32_t flags = (uint32_t)bytes_fixed(input, 1),
			 id = (uint32_t)bytes_fixed(input, 1);
		uint32_t tag = step == STEP_CALL
		                       ? id % FUNCTION_LIMIT << TAG_ID_SHIFT | (flags & ~TAG_NOTE)
		                       : note_tag(id % (NOTE_YIELD + 1)) | (flags & ~TAG_KIND_MASK);

		send_event(&rings, thread, take_stack_pointer(input), tag);
	} else if (step == STEP_NAMED) {
		uint32_t flags = (uint32_t)bytes_fixed(input, 1) & ~TAG_KIND_MASK;
		uint32_t id = (uint32_t)bytes_fixed(input, 1);

		send_event(&rings, thread, take_stack_pointer(input),
		           note_tag((id & 1 ? NOTE_ZONE_END : NOTE_NAMED) + id / 2 % NAMES) |
		                   flags);
	} else if (step == STEP_VALUES) {
		send_values(thread, input);
	} else if (step == STEP_BYTES) {
		uint64_t slot[2];

		for (size_t i = 0; i < COUNT_OF(slot); i++)
			slot[i] = bytes_fixed(input, sizeof(*slot));
		send_slot(thread, slot);
	} else if (step == STEP_DRAIN) {
		peek_at_ring(thread, 0, ring_head(thread), ignore_event, NULL);
		(first & 0x80 ? drain_ring_as_it_fills : drain_ring)(
			thread,
			first & 0x40 ? UINT64_MAX : rings.ticks - MIN(rings.ticks, first >> 2));
	} else if (step == STEP_UNTIMED) {
		send_untimed(thread, input);
	} else if (step == STEP_TIME) {
		pass_time(thread, input);
	} else {
		thread->ring->head += (uint64_t)(int16_t)bytes_fixed(input, 2) * RING_EVENT_SIZE;
	}
}

static void check_event(const struct trace *trace, const struct event *event)
{
	static struct event last;

	if (trace->warnings.count || event->function >= trace->functions.count ||
	    (has_last_event && event->task == last.task && event->time < last.time))
		abort();
	last = *event;
	/* A filter may hold an entry back, and store it in another thread. */
	has_last_event = !is_filtered;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	make_scratch();
	/* Zones first, with and without a key. The last name has no valid kind. */
	for (uint32_t id = 1; id < NAMES; id++)
		put_name(id, (union sent_name){ .site = id,
		                                .key = id % 3,
		                                .kind = id > 4 ? id - 4 : NAME_OF_ZONE,
		                                .text = { (char)('e' + id) } });
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = bytes_of(data, size);
	unsigned choice = (unsigned)bytes_fixed(&input, 1);
	char path[sizeof(scratch) + sizeof("/trace")];

	snprintf(path, sizeof(path), "%s/trace", scratch);
	test_rings_open(&rings, path);
	give_values(&rings.planner);
	choose_filter(choice);
	is_filtered = choice & 7;
	/* Near the end, so that even a short input wraps. */
	for (int i = 0; i < THREADS; i++)
		test_rings_add_thread(&rings, CAPACITY - (choice >> 3) * RING_EVENT_SIZE,
		                      is_filtered);
	while (bytes_left(&input) && !input.failed)
		take_step(&input);
	has_last_event = false;
	test_rings_close(&rings, check_event);
	return 0;
}
