#include "read/jit/scout.h"

#define LONG_CALL (3 * STACK_SAMPLE_PERIOD)
#define LONG_GAP (3 * STACK_SAMPLE_PERIOD / 2)

enum {
	SEARCHED_CALLS = 1024 /* for the one that a native frame belongs to */
};

void scout_free(struct scout *scout)
{
	decoder_free(scout->decoder);
	stack_reader_free(&scout->samples);
	map_free(&scout->long_calls);
	map_free(&scout->path_numbers);
	free(scout->calls.items);
	free(scout->paths.items);
	free(scout->events.items);
	free(scout->is_off_cpu);
}

static uint64_t key_of(uint64_t start, size_t depth)
{
	return start ^ (uint64_t)depth << 48;
}

bool is_long_and_unsampled(const struct scout *scout, uint64_t start, size_t depth)
{
	return map_get(&scout->long_calls, key_of(start, depth));
}

uint32_t recent_path(const struct scout *scout, uint64_t host_start, size_t depth, uint32_t callee)
{
	for (size_t age = 1; age <= MIN(scout->sighting_count, RECENT_SAMPLES); age++) {
		const struct sighting *seen =
			&scout->recent[(scout->sighting_count - age) % RECENT_SAMPLES];

		if (seen->callee == callee && seen->host_start == host_start &&
		    seen->host_depth == depth)
			return seen->path;
	}
	return 0;
}

static void take_exit(struct scout *scout, const struct event *exit)
{
	const enum function_kind kind = scout->functions[exit->function].kind;

	if (UNLIKELY(exit->depth >= scout->depth))
		return;
	scout->off_cpu.preempted += kind == KIND_PREEMPTED ? exit->total : 0;
	scout->off_cpu.blocked += kind == KIND_BLOCKED ? exit->total : 0;
	scout->depth = exit->depth;

	const struct scouted_call *caller = &scout->calls.items[exit->depth], *call = caller + 1;
	if (UNLIKELY(exit->total >=
	                     LONG_CALL + (scout->off_cpu.preempted - call->off_cpu.preempted) ||
	             (caller->is_loose && scout->off_cpu.blocked != call->off_cpu.blocked)) &&
	    exit->start >= scout->passed_time)
		scout->is_out_of_memory |=
			!map_set(&scout->long_calls, key_of(exit->start, exit->depth), true);
}

static inline struct scouted_call call_of(const struct event *entry, struct off_cpu_time off_cpu)
{
	return (struct scouted_call){ .start = entry->start,
		                      .off_cpu = off_cpu,
		                      .function = entry->function,
		                      .is_timed = !(entry->flags & CALL_UNTIMED) };
}

static void take_entry(struct scout *scout, const struct event *entry)
{
	if (UNLIKELY(!ARRAY_EXTEND(&scout->calls, (size_t)entry->depth + 2))) {
		scout->is_out_of_memory = true;
		return;
	}
	scout->depth = entry->depth + 1;
	scout->calls.items[scout->depth] = call_of(entry, scout->off_cpu);
}

/*
 * Takes events without branching on their kind, which no CPU can predict, up to the first one that
 * needs more. The last event at the depth of a call that is then open is its entry.
 */
static void take_plain_events(struct scout *scout, uint64_t time)
{
	const struct event *first = scout->events.items + scout->next_event, *event = first;
	const struct event *end = scout->events.items + scout->events.count;
	const size_t room = scout->calls.count - 1;
	const bool *is_off_cpu = scout->is_off_cpu;
	struct scouted_call *calls = scout->calls.items + 1;
	uint32_t lowest = UINT32_MAX;

	for (; event < end; event++) {
		if (UNLIKELY(event->time > time || event->depth >= room ||
		             event->kind == EVENT_GAP || is_off_cpu[event->function] ||
		             (event->total & -(uint64_t)event->kind) >= LONG_CALL))
			break;
		calls[event->depth].last_event = event;
		lowest = MIN(lowest, event->depth);
	}
	if (event > first)
		scout->depth = event[-1].depth + (event[-1].kind == EVENT_ENTRY);
	for (size_t depth = lowest; depth < scout->depth; depth++)
		calls[depth] = call_of(calls[depth].last_event, scout->off_cpu);
	scout->next_event += (size_t)(event - first);
}

static void read_until(struct scout *scout, uint64_t time)
{
	while (!scout->has_read_all && !scout->is_out_of_memory) {
		for (; scout->next_event < scout->events.count; scout->next_event++) {
			if (!scout->has_loose_host)
				take_plain_events(scout, time);
			if (scout->next_event == scout->events.count)
				break;

			const struct event *event = &scout->events.items[scout->next_event];
			if (true_time_of(event) > time)
				return;
			if (event->kind == EVENT_ENTRY)
				take_entry(scout, event);
			else if (event->kind == EVENT_EXIT)
				take_exit(scout, event);
		}
		scout->next_event = 0;
		scout->is_out_of_memory |= !decoder_read(scout->decoder, &scout->events);
		scout->has_read_all = !scout->events.count;
	}
}

static uint32_t extend_path(struct scout *scout, uint32_t parent, uint32_t function)
{
	const uint64_t key = (uint64_t)parent << 32 | function;
	const uint32_t known = (uint32_t)map_get(&scout->path_numbers, key);
	const struct jit_path path = { parent, function, scout->paths.items[parent].length + 1 };

	if (known)
		return known;
	if (ARRAY_PUSH(&scout->paths, path) &&
	    map_set(&scout->path_numbers, key, scout->paths.count - 1))
		return (uint32_t)scout->paths.count - 1;
	scout->is_out_of_memory = true;
	return 0;
}

/* The next open call of this function below the one at `above`, or 0. */
static size_t find_call(const struct scout *scout, size_t above, uint32_t function)
{
	for (size_t at = above + 1; at <= MIN(scout->depth, above + SEARCHED_CALLS); at++)
		if (scout->calls.items[at].function == function)
			return at;
	return 0;
}

/* How far the frames of a sample have been matched with the open calls. */
struct match {
	const uint32_t *next, *end;
	size_t call;    /* of the last frame that has one */
	bool is_loose;  /* UNRECORDED_FRAME has come since that one */
	bool is_astray; /* the last native frame has none: its times are estimates, or a filter */
};

/*
 * A library call, a zone, or a function without a frame pointer may lie between a native frame and
 * the JIT frames after it. That shows when the JIT code itself is running. Returns SIZE_MAX if the
 * host is not known.
 */
static size_t find_host(const struct scout *scout, const struct match *match)
{
	const struct scouted_call *calls = scout->calls.items;
	const size_t callee =
		match->next < match->end ? find_call(scout, match->call, *match->next) : 0;
	const size_t last = callee ? callee - 1 : scout->depth;
	size_t running =
		match->next == match->end && scout->samples.sample.is_in_jit_code ? last : 0;

	while (running > match->call &&
	       !(calls[running].is_timed &&
	         has_trait(&scout->functions[calls[running].function], TRAIT_HOOKED)))
		running--;
	/* A chain that was cut or broken does not say which of several hosts it belongs to. */
	if (!match->call && running)
		return running;
	for (size_t at = match->call + match->is_astray; at <= last; at++)
		if (calls[at].has_hosted)
			return at;
	if (running > match->call && !match->is_astray)
		return running;

	return match->is_astray || (!match->call && last) ? SIZE_MAX : match->call;
}

static bool has_more_jit_frames(const struct scout *scout, const struct match *match)
{
	for (const uint32_t *frame = match->next; frame < match->end; frame++)
		if (has_trait(&scout->functions[*frame], TRAIT_SAMPLED))
			return true;
	return false;
}

/*
 * The chain may pass over a callee without a frame, and an untimed call may be open by mistake. A
 * sample in the hooks of an unknown callee gives UINT32_MAX.
 */
static uint32_t callee_of(const struct scout *scout, const struct match *match, size_t host)
{
	const struct scouted_call *open =
		host < scout->depth ? &scout->calls.items[host + 1] : NULL;

	if (match->next < match->end && *match->next == UNRECORDED_FRAME)
		return open && open->is_timed ? open->function : 0;
	if (match->next < match->end)
		return open && (open->is_timed || find_call(scout, host, *match->next))
		               ? open->function
		               : *match->next;
	if (scout->samples.sample.is_in_jit_code)
		return 0;
	return open && open->is_timed ? open->function : UINT32_MAX;
}

/* This and the next return whether the weaver has to know. */
static bool place_jit_frames(struct scout *scout, struct match *match)
{
	uint32_t path = 0;

	for (;
	     match->next < match->end && has_trait(&scout->functions[*match->next], TRAIT_SAMPLED);
	     match->next++)
		path = extend_path(scout, path, *match->next);

	const size_t host = find_host(scout, match);
	if (host == SIZE_MAX)
		return false;
	scout->calls.items[host].path = path;
	scout->calls.items[host].has_hosted = true;
	scout->calls.items[host].is_loose |= match->is_loose || !host;
	scout->has_loose_host |= scout->calls.items[host].is_loose;
	match->call = host;
	/* The hosts further out have had the same frames since their callees began. */
	if (!has_more_jit_frames(scout, match))
		scout->recent[scout->sighting_count++ % RECENT_SAMPLES] =
			(struct sighting){ scout->calls.items[host].start, (uint32_t)host, path,
			                   callee_of(scout, match, host) };
	return true;
}

static bool note_bare(struct scout *scout, size_t at)
{
	struct scouted_call *call = &scout->calls.items[at];
	const bool was_hosting = call->path;

	call->path = 0;
	call->bare_until = scout->samples.sample.time;
	return was_hosting;
}

static bool place_sample(struct scout *scout)
{
	const stack_frames *frames = &scout->samples.sample.frames;
	struct match match = { frames->items, frames->items + frames->count, .call = 0 };
	bool has_news = false, has_jit_frames = false, follows_call = false;

	while (match.next < match.end) {
		if (*match.next == UNRECORDED_FRAME) {
			match.is_loose = true;
			match.next++;
			continue;
		}
		if (has_trait(&scout->functions[*match.next], TRAIT_SAMPLED)) {
			has_news |= place_jit_frames(scout, &match);
			has_jit_frames = true;
			follows_call = false;
			continue;
		}

		const size_t call = find_call(scout, match.call, *match.next++);
		if (follows_call)
			has_news |= note_bare(scout, match.call);
		follows_call = call;
		match.is_astray = !call;
		match.is_loose = false;
		match.call = call ? call : match.call;
	}
	if (follows_call)
		has_news |= note_bare(scout, match.call);

	/* No frame could stand for such a call, so the lack of one is no sign of a broken chain. */
	const uint32_t innermost = scout->calls.items[scout->depth].function;
	if (!has_jit_frames && (!scout->depth || scout->functions[innermost].kind != KIND_CODE))
		has_news |= note_bare(scout, scout->depth);
	return has_news;
}

static uint64_t time_off_cpu(const struct scout *scout)
{
	return scout->off_cpu.blocked + scout->off_cpu.preempted;
}

void scout_advance(struct scout *scout)
{
	map_free(&scout->long_calls);
	scout->passed_time = scout->time;
	while (!scout->is_out_of_memory && read_stack_sample(&scout->samples)) {
		const uint64_t explained = scout->time + LONG_GAP - time_off_cpu(scout);

		scout->time = scout->samples.sample.time;
		read_until(scout, scout->time);
		scout->follows_gap = scout->time - time_off_cpu(scout) > explained;
		if (place_sample(scout))
			return;
	}
	scout->is_out_of_memory |= scout->samples.is_out_of_memory;
	read_until(scout, scout->time = UINT64_MAX);
	scout->calls.items->path = 0;
}

bool scout_start(struct scout *scout, struct trace *trace, struct chunk_range span)
{
	*scout = (struct scout){ .samples = { .trace = trace, .task = span.task },
		                 .first_time = first_sampled_time(&trace->tasks.items[span.task]),
		                 .decoder = decoder_create(trace, span),
		                 .functions = trace->functions.items,
		                 .is_off_cpu = malloc(trace->functions.count * sizeof(bool)) };
	if (!scout->decoder || !scout->is_off_cpu || !ARRAY_EXTEND(&scout->calls, 1) ||
	    !ARRAY_EXTEND(&scout->paths, 1))
		return false;
	for (size_t id = 0; id < trace->functions.count; id++)
		scout->is_off_cpu[id] = has_trait(&scout->functions[id], TRAIT_OFF_CPU);
	scout_advance(scout);
	return !scout->is_out_of_memory;
}
