/*
 * Digests are made or loaded in rounds, each longer than the last, so that the first events come at
 * once. One thread then joins them, and gives the same events at their seams as the chunk decoder.
 */
#include "read/digest/digest_decoder.h"

#include "base/parallel.h"
#include "read/digest/skim.h"
#include "read/digest/stored.h"

enum {
	BATCH = 256,
	CHUNKS_PER_DIGEST = 8,
	MAX_DIGEST_EVENTS = 1 << 15, /* it ends with the chunk that exceeds this */
	MAX_ROUND_JOBS = 256,
	ROUND_BYTES_PER_WORKER = 8 << 20, /* no job starts once the digests take this much */
};

struct job {
	struct chunk_range range;
	const struct chunk *stored; /* or NULL */
	struct digest digest;       /* its range is empty if the job was not done */
};

struct digest_decoder {
	struct decoder base;
	struct trace *trace;
	struct digest_request request;
	struct chunk_range span; /* the part that no round has done */

	ARRAY(struct job) jobs;
	size_t next_job, round_length;
	uint32_t chunks_each;
	bool uses_stored;
	struct skimmer *skimmers[MAX_WORKERS];
	atomic_size_t round_bytes;
	size_t most_round_bytes;
	atomic_bool failed;

	const struct event *next, *end; /* of the digest that is being passed on */
	event_list closing; /* its exits for the calls that stay open, the innermost first */
	uint32_t expected_sequence, last_stack;
	uint64_t time, pauses, earlier_pauses;
	bool is_at_seam;
	struct call_stack stack; /* for decoder_stack() */
};

static bool run_job(void *context, unsigned worker, size_t index)
{
	struct digest_decoder *decoder = context;
	struct job *job = &decoder->jobs.items[index];
	struct skimmer **skimmer = &decoder->skimmers[worker];
	struct digest *digest = &job->digest;
	const struct chunk *chunks = decoder->trace->tasks.items[job->range.task].chunks.items;

	if (job->stored &&
	    load_digest(decoder->trace, job->stored, job->range, &decoder->request, digest)) {
		for (uint32_t i = job->range.first_chunk; i < job->range.end_chunk; i++)
			progress_advance(decoder->base.progress, chunks[i].header.size);
	} else {
		digest_free(digest);
		if (!*skimmer)
			*skimmer = skimmer_create(decoder->trace, &decoder->request,
			                          decoder->base.progress);
		if (!*skimmer || !skim(*skimmer, job->range, MAX_DIGEST_EVENTS, digest))
			decoder->failed = true;
	}
	decoder->round_bytes += digest->events.count * sizeof(struct event) +
	                        digest->sums.count * sizeof(struct call_sums) +
	                        digest->spreads.count * sizeof(struct call_spreads);
	return !decoder->failed && decoder->round_bytes < decoder->most_round_bytes &&
	       digest->range.end_chunk == job->range.end_chunk &&
	       !progress_is_cancelled(decoder->base.progress);
}

/* A job of a stored digest that begins at this chunk, or else one of that chunk alone. */
static struct job job_at(const struct digest_decoder *decoder, uint32_t first)
{
	const struct chunk *chunks = decoder->trace->tasks.items[decoder->span.task].chunks.items;
	const struct job alone = { .range = { decoder->span.task, first, first + 1 } };
	struct job job = alone;

	job.stored = decoder->uses_stored ? find_stored_digest(decoder->trace, &job.range) : NULL;
	return job.stored && !has_edge(&decoder->request, &chunks[first],
	                               &chunks[job.range.end_chunk - 1])
	               ? job
	               : alone;
}

static struct job job_from(const struct digest_decoder *decoder, uint32_t first)
{
	const struct chunk *chunks = decoder->trace->tasks.items[decoder->span.task].chunks.items;
	struct job job = job_at(decoder, first);
	uint32_t *end = &job.range.end_chunk;

	while (!job.stored && *end < decoder->span.end_chunk &&
	       *end - first < decoder->chunks_each &&
	       !has_edge(&decoder->request, &chunks[first], &chunks[*end]) &&
	       !job_at(decoder, *end).stored)
		++*end;
	return job;
}

static void drop_jobs(struct digest_decoder *decoder, size_t from)
{
	for (; decoder->jobs.count > from; decoder->jobs.count--)
		digest_free(&ARRAY_LAST(&decoder->jobs).digest);
}

/* The jobs after one that has ended early are done again, in smaller parts. */
static void keep_consecutive_jobs(struct digest_decoder *decoder)
{
	size_t count = 0;

	FOR_EACH(job, &decoder->jobs) {
		if (job->digest.range.end_chunk <= decoder->span.first_chunk)
			break;
		count++;
		decoder->span.first_chunk = job->digest.range.end_chunk;
		if (decoder->span.first_chunk < job->range.end_chunk) {
			decoder->chunks_each = 1;
			decoder->uses_stored &= !job->stored;
			break;
		}
	}
	drop_jobs(decoder, count);
}

static void run_round(struct digest_decoder *decoder)
{
	drop_jobs(decoder, 0);
	for (uint32_t first = decoder->span.first_chunk;
	     first < decoder->span.end_chunk && decoder->jobs.count < decoder->round_length;
	     first = ARRAY_LAST(&decoder->jobs).range.end_chunk) {
		if (!ARRAY_PUSH(&decoder->jobs, job_from(decoder, first))) {
			decoder->failed = true;
			return;
		}
	}
	decoder->round_bytes = decoder->next_job = 0;
	decoder->round_length = MIN(4 * decoder->round_length, MAX_ROUND_JOBS);
	run_in_parallel(decoder->jobs.count, run_job, decoder);
	keep_consecutive_jobs(decoder);

	/* A cursor may have a decoder for each of many threads. */
	for (size_t worker = 0; worker < MAX_WORKERS; worker++) {
		skimmer_free(decoder->skimmers[worker]);
		decoder->skimmers[worker] = NULL;
	}
}

static void add_event(struct digest_decoder *decoder, event_list *events, struct event event)
{
	if (event.kind == EVENT_ENTRY)
		event.total += decoder->earlier_pauses;
	if (!ARRAY_PUSH(events, event))
		decoder->failed = true;
}

/* Ends the open calls from `depth` on, as ones that never returned. */
static void close_calls(struct digest_decoder *decoder, event_list *events, size_t depth)
{
	for (size_t i = 0; i + depth < decoder->closing.count; i++) {
		struct event exit = decoder->closing.items[i];

		exit.flags = (exit.flags & CALL_FLAGS) | CALL_UNFINISHED;
		if (i)
			exit.self -= MIN(decoder->closing.items[i - 1].total, exit.self);
		add_event(decoder, events, exit);
	}
	decoder->closing.count = 0;
}

static bool goes_on_as(const struct event *exit, const struct event *entry)
{
	return exit->stack == entry->stack && exit->function == entry->function &&
	       exit->start == entry->start;
}

static void join(struct digest_decoder *decoder, const struct digest *digest, event_list *events)
{
	const event_list *closing = &decoder->closing;
	const struct event *opening = digest->events.items;
	struct event gap = { .time = digest->first->first_time,
		             .start = decoder->time,
		             .stack = decoder->last_stack,
		             .task = decoder->span.task,
		             .kind = EVENT_GAP };

	while (gap.depth < MIN(closing->count, digest->opening_count) &&
	       goes_on_as(&closing->items[closing->count - 1 - gap.depth], &opening[gap.depth]))
		gap.depth++;
	close_calls(decoder, events, gap.depth);
	if (!decoder->is_at_seam && digest->first->sequence != decoder->expected_sequence)
		add_event(decoder, events, gap);
	for (; gap.depth < digest->opening_count; gap.depth++) {
		struct event entry = opening[gap.depth];

		entry.flags &= decoder->is_at_seam ? UINT16_MAX : ~EVENT_SEAM;
		gap.stack = entry.stack;
		add_event(decoder, events, entry);
	}
	gap.flags = EVENT_DIGEST;
	gap.values = (const uint8_t *)digest;
	if (decoder->request.with_sums || decoder->request.with_count)
		add_event(decoder, events, gap);
}

static void begin_digest(struct digest_decoder *decoder, const struct digest *digest,
                         event_list *events)
{
	const size_t end = digest->events.count - digest->closing_count;

	decoder->earlier_pauses = decoder->pauses;
	join(decoder, digest, events);
	decoder->is_at_seam = false;
	decoder->expected_sequence = digest->last->sequence + 1;
	decoder->last_stack = digest->last_stack;
	decoder->time = digest->end_time;
	decoder->pauses += digest->pauses;
	if (!digest->events.count)
		return;
	decoder->next = digest->events.items + digest->opening_count;
	decoder->end = digest->events.items + end;
	for (size_t i = end; i < digest->events.count; i++)
		add_event(decoder, &decoder->closing, digest->events.items[i]);
}

static bool read_events(struct decoder *base, event_list *events)
{
	struct digest_decoder *decoder = (struct digest_decoder *)base;

	events->count = 0;
	while (!events->count && !decoder->failed) {
		if (decoder->next != decoder->end) {
			while (decoder->next != decoder->end && events->count < BATCH)
				add_event(decoder, events, *decoder->next++);
		} else if (decoder->next_job < decoder->jobs.count) {
			const struct digest *digest =
				&decoder->jobs.items[decoder->next_job++].digest;

			if (digest->first)
				begin_digest(decoder, digest, events);
		} else if (decoder->span.first_chunk < decoder->span.end_chunk) {
			if (progress_is_cancelled(base->progress))
				return false;
			run_round(decoder);
		} else {
			close_calls(decoder, events, 0);
			break;
		}
	}
	return !decoder->failed;
}

/* The calls are known only at the end of a digest. */
static const struct call_stack *open_calls(struct decoder *base, uint64_t *time)
{
	struct digest_decoder *decoder = (struct digest_decoder *)base;
	struct call_stack *stack = &decoder->stack;

	if (decoder->next != decoder->end || !ARRAY_RESERVE(&stack->calls, decoder->closing.count))
		return NULL;
	*time = decoder->time;
	stack->id = decoder->last_stack;
	stack->calls.count = decoder->closing.count;
	FOR_EACH(exit, &decoder->closing)
		stack->calls.items[exit->depth] = (struct open_call){ .start = exit->start,
			                                              .origin = *time - exit->total,
			                                              .function = exit->function };
	return stack;
}

static void free_decoder(struct decoder *base)
{
	struct digest_decoder *decoder = (struct digest_decoder *)base;

	drop_jobs(decoder, 0);
	free(decoder->jobs.items);
	free(decoder->closing.items);
	free(decoder->stack.calls.items);
	free(decoder);
}

/* A skimmer has a table of all functions, which a short task would not pay for. */
bool suits_digests(const struct trace *trace, struct chunk_range span)
{
	const struct trace_task *task = &trace->tasks.items[span.task];

	return trace->source->traits.has_digests && span.end_chunk == task->chunks.count &&
	       task->call_count >= trace->functions.count;
}

struct decoder *digest_decoder_create(struct trace *trace, struct chunk_range span,
                                      const struct digest_request *request)
{
	static const struct trace_source source = { .read = read_events,
		                                    .stack = open_calls,
		                                    .close_range = free_decoder };

	if (trace->source->open_digests)
		return trace->source->open_digests(trace, span, request);

	struct digest_decoder *decoder = malloc(sizeof(*decoder));
	uint64_t share =
		MAX(trace->counts.all / MAX(trace->tasks.items[span.task].call_count, 1), 1);

	if (!decoder)
		return NULL;
	*decoder = (struct digest_decoder){
		.base.source = &source,
		.trace = trace,
		.request = *request,
		.span = span,
		.round_length = 1,
		.chunks_each = CHUNKS_PER_DIGEST,
		.uses_stored =
			!request->with_spreads && !request->counts_pauses && !request->with_count,
		.most_round_bytes = (size_t)ROUND_BYTES_PER_WORKER * worker_count() / share,
		.is_at_seam = span.first_chunk > 0,
	};
	return &decoder->base;
}
