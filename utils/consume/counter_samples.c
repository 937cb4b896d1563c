#include "consume/counter_samples.h"

#include <stdio.h>

#include "consume/frames.h"

static uint32_t sample_function(struct consumer_shared *shared, enum counter_kind kind,
                                bool is_difference, const struct sample_fields *sample)
{
	_Atomic uint32_t *function = &shared->sample_functions[kind][is_difference];
	char name[32];

	if (!*function) {
		snprintf(name, sizeof(name), "%s:%s", is_difference ? "diff" : "read",
		         counter_names[kind]);
		*function = event_function(&shared->functions, name, TRACE_EVENT, sample->fields,
		                           sample->count);
	}
	return *function;
}

/* Instructions for each cycle, or the percentage that did not miss. Returns the bits of a double.
 */
static uint64_t ratio_of(enum counter_kind kind, const int64_t *growth)
{
	double share = growth[0] ? (double)growth[1] / (double)growth[0] : 0;
	union {
		double number;
		uint64_t bits;
	} ratio = { kind == COUNTER_CYCLES ? share : 100 * (1 - share) };

	return ratio.bits;
}

/* `first` is NULL for the first sample itself. */
static void put_counter_sample(struct consumer *consumer, const struct ring_message *note,
                               unsigned wanted, const struct raw_counter_sample *first,
                               const struct raw_counter_sample *counter_sample)
{
	for (enum counter_kind kind = 0; kind < COUNTER_KINDS; kind++) {
		if (!((wanted & counter_sample->kinds & (first ? first->kinds : wanted)) >> kind &
		      1))
			continue;

		struct sample_fields sample = fields_of_sample(kind, first);
		struct buffer *out = begin_fields(consumer);
		int64_t growth[MAX_NUMBERS_READ] = { 0 };

		for (size_t i = 0; i < sample.number_count; i++) {
			growth[i] = (int64_t)(counter_sample->numbers[kind][i] -
			                      (first ? first->numbers[kind][i] : 0));
			encode_number_field(out, &sample.fields[i], (uint64_t)growth[i]);
		}
		if (sample.count > sample.number_count)
			encode_number_field(out, &sample.fields[sample.number_count],
			                    ratio_of(kind, growth));
		put_event(consumer, note, sample_function(consumer->shared, kind, first, &sample));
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
