#include "consume/counter_samples.h"

#include <inttypes.h>
#include <stdio.h>

#include "consume/frames.h"

static const struct {
	const char *labels[MAX_NUMBERS_READ], *unit;
} kinds[COUNTER_KINDS] = {
	[COUNTER_MEMORY] = { { "vmsize", "vmrss", "shared" }, "KB" },
	[COUNTER_FAULTS] = { { "major", "minor" }, "" },
	[COUNTER_CYCLES] = { { "cycles", "instructions" }, "" },
	[COUNTER_CACHE] = { { "refers", "misses" }, "" },
	[COUNTER_BRANCHES] = { { "branch", "misses" }, "" },
};

static void put_ratio(struct buffer *out, enum counter_kind kind, const int64_t *growth)
{
	double ratio = growth[0] ? (double)growth[1] / (double)growth[0] : 0;

	if (kind == COUNTER_CYCLES)
		buffer_printf(out, " IPC=%.2f", ratio);
	else if (kind > COUNTER_CYCLES)
		buffer_printf(out, " %s=%.0f%%", kind == COUNTER_CACHE ? "hit" : "predict",
		              100 * (1 - ratio));
}

/* `first` is NULL for the first sample itself. */
static void put_counter_sample(struct consumer *consumer, const struct ring_message *note,
                               unsigned wanted, const struct raw_counter_sample *first,
                               const struct raw_counter_sample *counter_sample)
{
	for (enum counter_kind kind = 0; kind < COUNTER_KINDS; kind++) {
		AUTO_BUFFER struct buffer data = { 0 };
		int64_t growth[MAX_NUMBERS_READ] = { 0 };
		char name[32];

		if (!((wanted & counter_sample->kinds & (first ? first->kinds : wanted)) >> kind &
		      1))
			continue;
		for (size_t i = 0; i < MAX_NUMBERS_READ && kinds[kind].labels[i]; i++) {
			growth[i] = (int64_t)(counter_sample->numbers[kind][i] -
			                      (first ? first->numbers[kind][i] : 0));
			buffer_printf(&data, first ? "%s%s=%+" PRId64 "%s" : "%s%s=%" PRId64 "%s",
			              i ? " " : "", kinds[kind].labels[i], growth[i],
			              kinds[kind].unit);
		}
		if (first)
			put_ratio(&data, kind, growth);
		snprintf(name, sizeof(name), "%s:%s", first ? "diff" : "read", counter_names[kind]);
		put_event(consumer, note,
		          pseudo_function(&consumer->shared->functions, name, TRACE_EVENT), &data);
	}
}

/* One exit ends a chain of tail calls. Those with no result to wait for can end before it. */
static void put_differences(struct consumer *consumer, const struct ring_message *note,
                            const struct raw_counter_sample *counter_sample)
{
	struct nest *nest = &consumer->nest;
	struct stack *stack = nest->stack;
	uint64_t sp = stack->top->sp;

	/* The exit may be of a call that was not sent. */
	if (sp != note->sp && !(stack->top->tag & TAG_BY_NAME))
		return;
	for (size_t depth = stack_depth(stack); depth && stack->frames[depth].sp == sp; depth--) {
		const struct frame *frame = &stack->frames[depth];
		unsigned wanted = function_of_frame(nest, frame)->rule.sampled_counters;
		const struct frame_extra *extra =
			wanted && !is_zone(frame->tag) ? stack_extra(stack, depth) : NULL;

		while (extra && stack_depth(stack) > depth &&
		       !function_of_frame(nest, stack->top)->spec)
			close_frames(nest, stack_depth(stack) - 1, 0, note->time);
		if (extra)
			put_counter_sample(consumer, note, wanted,
			                   (const struct raw_counter_sample *)extra->words,
			                   counter_sample);
		if ((frame->tag & TAG_ZONE) == TAG_BY_NAME)
			break;
	}
}

bool take_counter_sample(struct consumer *consumer, struct ring_message *note)
{
	struct nest *nest = &consumer->nest;
	struct raw_counter_sample counter_sample;

	if (bytes_left(&note->words) != sizeof(counter_sample))
		return false;
	memcpy(&counter_sample, note->words.next, sizeof(counter_sample));
	if (tag_id(note->tag) == NOTE_LAST_SAMPLE) {
		nest_arrive(nest, note->sp, note->tag, note->time);
		put_differences(consumer, note, &counter_sample);
		return true;
	}

	unsigned wanted = stack_depth(nest->stack)
	                          ? function_of_frame(nest, nest->stack->top)->rule.sampled_counters
	                          : 0;
	struct frame_extra *extra =
		wanted && !is_zone(nest->stack->top->tag) ? stack_add_extra(nest->stack) : NULL;
	if (extra) {
		memcpy(extra->words, &counter_sample, sizeof(counter_sample));
		put_counter_sample(consumer, note, wanted, NULL, &counter_sample);
	}
	return true;
}
