/*
 * A call is on the decoder's stack from its entry on, but has no event until it is known to be
 * kept. Most calls end before that, in a loop that only adds them up. Each op that this loop does
 * not know goes through the decoder.
 */
#include "read/digest/skim.h"

#include "read/digest/skim_private.h"
#include "read/off_cpu.h"

enum {
	HIDEABLE_EXIT_FLAGS = CALL_TIMING | CALL_UNWOUND | CALL_ESTIMATED
};

struct skimmer *skimmer_create(struct trace *trace, const struct digest_request *request,
                               struct progress *progress)
{
	struct skimmer *skimmer = malloc(sizeof(*skimmer));
	size_t count = trace->functions.count;

	if (!skimmer)
		return NULL;
	*skimmer = (struct skimmer){
		.decoder = (struct chunk_decoder *)chunk_decoder_create(trace,
		                                                        (struct chunk_range){ 0 }),
		.request = request,
		.progress = progress,
		.records = trace->functions.items,
		.functions = calloc(count, sizeof(*skimmer->functions)),
		.spreads = calloc(request->with_spreads ? count : 1, sizeof(*skimmer->spreads)),
	};
	if (skimmer->decoder && skimmer->functions && skimmer->spreads &&
	    ARRAY_RESERVE(&skimmer->decoded, 1))
		return skimmer;
	skimmer_free(skimmer);
	return NULL;
}

void skimmer_free(struct skimmer *skimmer)
{
	if (!skimmer)
		return;
	if (skimmer->decoder)
		chunk_decoder_free(&skimmer->decoder->base);
	free(skimmer->functions);
	free(skimmer->spreads);
	free(skimmer->met.items);
	free(skimmer->by_op.items);
	free(skimmer->values.items);
	free(skimmer->decoded.items);
	free(skimmer);
}

static struct function_state *meet(struct skimmer *skimmer, uint32_t function)
{
	const struct digest_request *request = skimmer->request;
	struct function_state *state = &skimmer->functions[function];

	if (state->is_met)
		return state;
	state->is_met = true;
	state->group =
		request->group_of ? request->group_of(request->grouping, function) : function;
	state->function = function;
	if (!is_always_kept(&skimmer->records[function]) &&
	    !(request->is_wanted && request->is_wanted[function]))
		state->open_in_group = &skimmer->functions[state->group].open;
	skimmer->failed |= !ARRAY_PUSH(&skimmer->met, function);
	return state;
}

/* A hidden pseudo function passes its place on to its callees, so those are kept. */
static bool may_hide_callees(const struct skimmer *skimmer, const struct call_stack *stack,
                             size_t depth)
{
	return depth && !skimmer->is_at_edge &&
	       !is_always_kept(&skimmer->records[stack->calls.items[depth - 1].function]);
}

/* The values get a copy, since the decoder's go with their chunk. */
static void keep_event(struct skimmer *skimmer, struct event event)
{
	struct digest *digest = skimmer->digest;

	if (event.values)
		skimmer->failed |= !(
			event.values = pool_copy(&digest->values, event.values, event.values_size));
	skimmer->failed |= !ARRAY_PUSH(&digest->events, event);
}

/* Keeps the first `depth` open calls, and says how long the callees so far of each have taken. */
static void keep_open_calls(struct skimmer *skimmer, size_t depth)
{
	const struct chunk_decoder *decoder = skimmer->decoder;
	const struct call_stack *stack = running_stack(decoder);

	for (size_t at = MAX(skimmer->kept_depth, 1) - 1; at < depth; at++) {
		const struct open_call *call = &stack->calls.items[at];

		if (at >= skimmer->kept_depth) {
			struct event entry =
				event_for(decoder, stack, at, EVENT_ENTRY, call->start);

			entry.total -= stack->paused - (call->start - call->origin);
			entry.flags &= CALL_UNTIMED;
			if (call->flags & HAS_VALUES)
				set_values(&entry, skimmer->values.items[at]);
			keep_event(skimmer, entry);
			skimmer->accounted = 0;
		}
		if (call->children != skimmer->accounted && !skimmer->failed)
			keep_event(
				skimmer,
				(struct event){ .time = ARRAY_LAST(&skimmer->digest->events).time,
			                        .total = call->children - skimmer->accounted,
			                        .depth = (uint32_t)at + 1,
			                        .stack = stack->id,
			                        .task = decoder->span.task,
			                        .kind = EVENT_GAP,
			                        .flags = EVENT_SKIPPED });
	}
}

static uint64_t next_wait(const struct chunk_decoder *decoder)
{
	const struct off_cpu_period *next;

	return off_cpu_periods(decoder->trace, decoder->span.task, MAX(decoder->time, 1) - 1,
	                       UINT64_MAX, &next)
	               ? next->start
	               : UINT64_MAX;
}

/* After these events, all open calls are kept. */
static void keep_decoded(struct skimmer *skimmer)
{
	const struct call_stack *stack = running_stack(skimmer->decoder);

	FOR_EACH(event, &skimmer->decoded) {
		if (event->kind != EVENT_GAP)
			skimmer->functions[meet(skimmer, event->function)->group].open +=
				event->kind == EVENT_ENTRY ? 1 : -1U;
		keep_event(skimmer, *event);
	}
	skimmer->decoded.count = 0;
	skimmer->kept_depth = stack->calls.count;
	skimmer->accounted = stack->calls.count ? ARRAY_LAST(&stack->calls).children : 0;
	skimmer->quiet_until =
		skimmer->request->keeps_waits ? next_wait(skimmer->decoder) : UINT64_MAX;
}

static void keep_all_open_calls(struct skimmer *skimmer)
{
	keep_open_calls(skimmer, running_stack(skimmer->decoder)->calls.count);
	keep_decoded(skimmer);
}

static bool hide_entry(struct skimmer *skimmer, const struct event *entry)
{
	struct call_stack *stack = running_stack(skimmer->decoder);
	struct open_call *call = &ARRAY_LAST(&stack->calls);
	uint32_t *open = meet(skimmer, entry->function)->open_in_group;

	if (!open || rare_flags(entry) || !may_hide_callees(skimmer, stack, entry->depth) ||
	    entry->start != entry->time || call->children || call_total(stack, call, entry->time))
		return false;
	*open += skimmer->request->with_sums;
	skimmer->values.items[entry->depth] = values_of(entry);
	call->flags |= HAS_VALUES;
	return true;
}

static bool hide_exit(struct skimmer *skimmer, const struct event *exit)
{
	const struct short_call call = { exit->start, exit->time - exit->start, exit->total,
		                         exit->self, exit->flags };

	return exit->depth >= skimmer->kept_depth && !(exit->flags & ~HIDEABLE_EXIT_FLAGS) &&
	       hide_call(skimmer, &skimmer->functions[exit->function], &call);
}

/* The decoder has popped the call, and added its time to its caller's callees. */
static void keep_exit(struct skimmer *skimmer, const struct event *exit)
{
	struct open_call *call = &running_stack(skimmer->decoder)->calls.items[exit->depth];

	if (exit->depth)
		call[-1].children -= exit->total;
	keep_open_calls(skimmer, (size_t)exit->depth + 1);
	if (exit->depth)
		call[-1].children += exit->total;
	keep_decoded(skimmer);
}

/* False if the chunk is malformed. */
static bool take_one_op(struct skimmer *skimmer)
{
	struct chunk_decoder *decoder = skimmer->decoder;
	const unsigned op = *decoder->columns[COLUMN_OPS].next;
	const bool is_a_break = op == OP_NEW_STACK || op == OP_KNOWN_STACK || op == OP_LOST;

	if (is_a_break)
		keep_all_open_calls(skimmer);

	bool is_sound = decode_ops(decoder, &skimmer->decoded, 1);
	const struct event *event = skimmer->decoded.items;

	if (is_a_break) {
		keep_decoded(skimmer);
	} else if (!skimmer->decoded.count) {
		return is_sound;
	} else if ((event->kind == EVENT_ENTRY ? hide_entry : hide_exit)(skimmer, event)) {
		skimmer->digest->skipped_calls += event->kind == EVENT_EXIT;
		skimmer->decoded.count = 0;
	} else if (event->kind == EVENT_EXIT) {
		keep_exit(skimmer, event);
	} else {
		keep_open_calls(skimmer, event->depth);
		keep_decoded(skimmer);
	}
	return is_sound;
}

static bool look_up_dictionary(struct skimmer *skimmer)
{
	const struct chunk_decoder *decoder = skimmer->decoder;
	const size_t count = decoder->dictionary.count;

	skimmer->by_op.count = 0;
	if (!ARRAY_EXTEND(&skimmer->by_op, MAX(FIRST_SHORT_ENTRY + count, UINT8_MAX + 1)))
		return false;
	for (size_t position = 0; position < count; position++) {
		struct function_state *state =
			meet(skimmer, decoder->dictionary.items[position] >> 1);

		state->weight = weight_of(decoder, state->function);
		if (state->open_in_group)
			skimmer->by_op.items[FIRST_SHORT_ENTRY + position] = state;
	}
	return true;
}

static void skim_chunk(struct skimmer *skimmer, struct chunk *chunk)
{
	struct chunk_decoder *decoder = skimmer->decoder;
	struct digest *digest = skimmer->digest;

	progress_advance(skimmer->progress, chunk->header.size);
	if (!open_chunk(decoder, chunk, &skimmer->decoded))
		return;
	if (!digest->first) {
		digest->first = &chunk->header;
		digest->opening_count = skimmer->decoded.count;
	}
	digest->last = &chunk->header;
	skimmer->is_at_edge = has_edge(skimmer->request, chunk, chunk);
	keep_decoded(skimmer);
	skimmer->failed |= !look_up_dictionary(skimmer);
	while (!skimmer->failed && !decoder->is_out_of_memory) {
		const struct call_stack *stack = running_stack(decoder);

		skimmer->failed =
			!ARRAY_RESERVE(&skimmer->values, stack->calls.count + MAX_NEWER_CALLS + 1);
		if (!skimmer->failed && may_hide_callees(skimmer, stack, stack->calls.count))
			skip_usual_ops(skimmer);
		if (!bytes_left(&decoder->columns[COLUMN_OPS]) || skimmer->failed)
			break;
		if (!take_one_op(skimmer)) {
			drop_chunk(decoder);
			break;
		}
	}
	keep_all_open_calls(skimmer);
}

static void collect_sums(struct skimmer *skimmer)
{
	const struct digest_request *request = skimmer->request;
	struct digest *digest = skimmer->digest;

	FOR_EACH(function, &skimmer->met) {
		struct function_state *state = &skimmer->functions[*function];

		if (request->with_sums)
			skimmer->failed |= !ARRAY_PUSH(
				&digest->sums,
				(struct call_sums){ *function, state->group, state->calls,
			                            state->calls - state->timed_calls, state->total,
			                            state->self, state->longest });
		if (request->with_spreads) {
			skimmer->spreads[*function].outermost_calls = state->outermost_calls;
			skimmer->failed |=
				!ARRAY_PUSH(&digest->spreads, skimmer->spreads[*function]);
			skimmer->spreads[*function] = (struct call_spreads){ 0 };
		}
		*state = (struct function_state){ 0 };
	}
	skimmer->met.count = 0;
}

bool skim(struct skimmer *skimmer, struct chunk_range range, size_t most_events,
          struct digest *digest)
{
	struct chunk_decoder *decoder = skimmer->decoder;
	struct chunk *chunks = decoder->trace->tasks.items[range.task].chunks.items;
	uint32_t next = range.first_chunk;

	skimmer->digest = digest;
	decoder->span = range;
	decoder->is_at_seam = true;
	decoder->pauses = 0;
	decoder->untimed = (struct run_progress){ 0 };
	running_stack(decoder)->calls.count = 0;
	do
		skim_chunk(skimmer, &chunks[next++]);
	while (next < range.end_chunk && digest->events.count < most_events && !skimmer->failed &&
	       !progress_is_cancelled(skimmer->progress));

	digest->range = (struct chunk_range){ range.task, range.first_chunk, next };
	digest->end_time = decoder->time;
	digest->pauses = pauses_so_far(decoder);
	digest->last_stack = running_stack(decoder)->id;
	suspend_calls(decoder, &skimmer->decoded, EVENT_SEAM);
	digest->closing_count = skimmer->decoded.count;
	keep_decoded(skimmer);
	collect_sums(skimmer);
	return !skimmer->failed && !decoder->is_out_of_memory;
}
