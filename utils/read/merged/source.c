#include "read/merged/source.h"

#include "read/decoder.h"
#include "read/digest/digest_decoder.h"
#include "read/jit/weaver.h"
#include "read/values.h"

struct merged_decoder {
	struct decoder base;
	const struct trace_member *member;
	struct decoder *inner;
	uint32_t task;
	bool *is_wanted; /* the request's, by the member's ids */

	/* Translated copies of what the inner decoder has last given. */
	struct call_stack stack;
	struct digest digest;
};

static void free_decoder(struct decoder *base)
{
	struct merged_decoder *decoder = (struct merged_decoder *)base;

	decoder_free(decoder->inner);
	free(decoder->is_wanted);
	free(decoder->stack.calls.items);
	free(decoder->digest.sums.items);
	free(decoder);
}

static struct decoder *open_inner_digests(struct merged_decoder *decoder, struct chunk_range range,
                                          struct digest_request request)
{
	const struct trace_member *member = decoder->member;
	const size_t count = member->trace->functions.count;

	for (size_t i = 0; i < COUNT_OF(request.edges); i++)
		request.edges[i] -= request.edges[i] ? (uint64_t)member->shift : 0;
	if (request.is_wanted) {
		if (!(decoder->is_wanted = malloc(count * sizeof(bool))))
			return NULL;
		for (size_t id = 0; id < count; id++)
			decoder->is_wanted[id] = request.is_wanted[member->functions[id]];
		request.is_wanted = decoder->is_wanted;
	}
	return digest_decoder_create(member->trace, range, &request);
}

/*
 * Totals are added up in the members, so digests by group are not translated. A request is always
 * met by keeping every call.
 */
static struct decoder *open_digests(struct trace *trace, struct chunk_range range,
                                    const struct digest_request *request)
{
	const struct task_origin origin = origin_of_task(trace, range.task);
	struct merged_decoder *decoder = malloc(sizeof(*decoder));

	if (!decoder)
		return NULL;
	*decoder = (struct merged_decoder){ .base.source = trace->source,
		                            .member = origin.member,
		                            .task = range.task };
	range.task = origin.task;
	if (has_stack_samples(trace_task(origin.member->trace, origin.task)))
		decoder->inner = woven_decoder_create(origin.member->trace, range);
	else if (request && !request->group_of && !request->with_spreads)
		decoder->inner = open_inner_digests(decoder, range, *request);
	else
		decoder->inner = decoder_create(origin.member->trace, range);
	if (decoder->inner)
		return &decoder->base;
	free_decoder(&decoder->base);
	return NULL;
}

static struct decoder *open_range(struct trace *trace, struct chunk_range range)
{
	return open_digests(trace, range, NULL);
}

/* A batch has at most one digest. */
static bool translate_digest(struct merged_decoder *decoder, struct event *event)
{
	const struct digest *own = digest_of(event);
	struct digest *copy = &decoder->digest;

	copy->range = own->range;
	copy->range.task = decoder->task;
	copy->skipped_calls = own->skipped_calls;
	copy->sums.count = 0;
	FOR_EACH(sums, &own->sums) {
		if (!ARRAY_PUSH(&copy->sums, *sums))
			return false;
		ARRAY_LAST(&copy->sums).function = decoder->member->functions[sums->function];
	}
	event->values = (const uint8_t *)copy;
	return true;
}

static bool read_events(struct decoder *base, event_list *events)
{
	struct merged_decoder *decoder = (struct merged_decoder *)base;
	const uint32_t *functions = decoder->member->functions, task = decoder->task;
	const uint64_t shift = (uint64_t)decoder->member->shift;

	decoder_report_to(decoder->inner, base->progress);
	if (!decoder_read(decoder->inner, events))
		return false;
	FOR_EACH(event, events) {
		event->time += shift;
		event->start += shift;
		event->task = task;
		event->function = functions[event->function];
		if (UNLIKELY(digest_of(event)) && !translate_digest(decoder, event))
			return false;
	}
	return true;
}

static const struct call_stack *open_calls(struct decoder *base, uint64_t *time)
{
	struct merged_decoder *decoder = (struct merged_decoder *)base;
	const struct call_stack *own = decoder_stack(decoder->inner, time);
	const uint64_t shift = (uint64_t)decoder->member->shift;
	struct call_stack *copy = &decoder->stack;

	if (!own || !ARRAY_RESERVE(&copy->calls, own->calls.count))
		return NULL;
	*time += shift;
	copy->id = own->id;
	copy->paused = own->paused;
	copy->calls.count = own->calls.count;
	for (size_t depth = 0; depth < own->calls.count; depth++) {
		struct open_call call = own->calls.items[depth];

		call.start += shift;
		call.origin += shift;
		call.function = decoder->member->functions[call.function];
		copy->calls.items[depth] = call;
	}
	return copy;
}

static void verify(struct trace *trace)
{
	FOR_EACH(member, &trace->members)
		trace_verify(member->trace);
}

static void unload(struct trace *trace)
{
	FOR_EACH(member, &trace->members)
		trace_close(member->trace);
	free(trace->members.items);
	free(trace->task_origins.items);
}

const struct trace_source merged_source = {
	.traits = { .has_digests = true },
	.unload = unload,
	.verify = verify,
	.open_range = open_range,
	.open_digests = open_digests,
	.close_range = free_decoder,
	.read = read_events,
	.stack = open_calls,
	.decode_values = decode_native_values,
};
