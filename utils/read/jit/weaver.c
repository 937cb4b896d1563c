/*
 * The time between two samples goes to the later one. Recorded calls stay whole, so the frames in a
 * host change only while it is the innermost call, and a call that a sample has hit gets the very
 * frames that called it.
 *
 * Between two samples a program may go to and fro between many functions. So a host's self time
 * goes to the last frames that were seen running, and a call to the last that were seen calling its
 * function. A function that only computes is then not charged for its neighbour's system calls.
 *
 * Most short calls of a host, such as a server's callbacks, meet no sample. They borrow the frames
 * of an earlier short call with the same callers, so that the sums come out right.
 */
#include "read/jit/weaver.h"

#include "read/jit/scout.h"

enum {
	BATCH = 256,
	SAMPLED_FLAGS = CALL_INHERITED | CALL_UNTIMED, /* not counted, and not timed */
};

/* A time, and what the stack's clock showed then. That clock leaves out the pauses. */
struct moment {
	uint64_t time, clock;
};

struct recorded_call {
	uint64_t start;
	uint64_t origin;  /* on the clock, where its total time was 0 */
	uint64_t entered; /* on the clock; later than `origin` if it was reopened */
	uint64_t hosted;  /* the part of its self time that has gone to frames */
	uint64_t wanted_from;
	uint32_t function;
	uint32_t path, wanted_path; /* of the frames in it */
	uint32_t latest_path;       /* by the sample at which the scout stands, or before */
	uint32_t sure_path;         /* what the samples before and after agree on */
	bool is_sampled;
};

struct weaver {
	struct decoder base;
	struct decoder *calls;
	event_list decoded;
	size_t next;
	struct scout scout;

	/* As in the scout, the first stands for the time outside all calls. */
	ARRAY(struct recorded_call) open;
	size_t depth;
	ARRAY(struct open_call) frames; /* of all the open calls */
	struct moment now;
	uint32_t task, stack;
	bool is_passing; /* nothing in the innermost call can have frames */

	struct map loans;     /* paths, by the hash of their host and its callers */
	bool *may_borrow;     /* by function: it is such a host, or one of its callers */
	struct map suspended; /* `hosted` of the calls on other stacks, plus 1 */
	event_list *out;
	bool has_decoded_all, has_ended, failed;
};

static void put_frame_event(struct weaver *weaver, enum event_kind kind, uint64_t total,
                            uint64_t self)
{
	const struct open_call *frame = &ARRAY_LAST(&weaver->frames);
	const struct event event = { .time = weaver->now.time,
		                     .start = frame->start,
		                     .total = total,
		                     .self = self,
		                     .stack = weaver->stack,
		                     .task = weaver->task,
		                     .function = frame->function,
		                     .depth = (uint32_t)(weaver->depth + weaver->frames.count - 1),
		                     .kind = kind,
		                     .flags = SAMPLED_FLAGS };

	weaver->failed |= !ARRAY_PUSH(weaver->out, event);
}

static void close_frame(struct weaver *weaver, struct recorded_call *host)
{
	struct open_call *frame = &ARRAY_LAST(&weaver->frames);
	const uint64_t total = (uint64_t)MAX((int64_t)(weaver->now.clock - frame->origin), 0);
	const uint64_t self = total - MIN(frame->children, total);

	put_frame_event(weaver, EVENT_EXIT, total, self);
	weaver->frames.count--;
	host->hosted += self;
	host->path = weaver->scout.paths.items[host->path].parent;
	if (host->path)
		frame[-1].children += total;
}

static uint32_t common_path(const struct weaver *weaver, uint32_t left, uint32_t right)
{
	const struct jit_path *paths = weaver->scout.paths.items;

	while (left != right)
		if (paths[left].length > paths[right].length)
			left = paths[left].parent;
		else
			right = paths[right].parent;
	return left;
}

/* Closes and opens frames in the innermost call. */
static void go_to_path(struct weaver *weaver, uint32_t path)
{
	const struct jit_path *paths = weaver->scout.paths.items;
	struct recorded_call *host = &weaver->open.items[weaver->depth];
	const uint32_t common = common_path(weaver, host->path, path);

	while (host->path != common)
		close_frame(weaver, host);

	const size_t count = weaver->frames.count + paths[path].length - paths[common].length;
	if (!ARRAY_RESERVE(&weaver->frames, count)) {
		weaver->failed = true;
		return;
	}
	host->path = path;
	for (size_t at = count; path != common; path = paths[path].parent)
		weaver->frames.items[--at] =
			(struct open_call){ weaver->now.time, weaver->now.clock,
			                    .function = paths[path].function };
	while (weaver->frames.count < count) {
		weaver->frames.count++;
		put_frame_event(weaver, EVENT_ENTRY, weaver->now.time - weaver->now.clock, 0);
	}
}

static uint64_t hash_of_open_calls(const struct weaver *weaver)
{
	uint64_t hash = 0;

	for (size_t at = 1; at <= weaver->depth; at++)
		hash = mixed_hash(hash, weaver->open.items[at].function);
	return hash;
}

static bool is_scouted(const struct scout *scout, size_t at, uint64_t start, uint32_t function)
{
	return at <= scout->depth && scout->calls.items[at].start == start &&
	       scout->calls.items[at].function == function;
}

/* A call that ends before the scout's sample keeps the frames that it has. */
static void consult_scout(struct weaver *weaver, size_t at)
{
	const struct scout *scout = &weaver->scout;
	struct recorded_call *call = &weaver->open.items[at];

	call->sure_path = 0;
	if (!is_scouted(scout, at, call->start, call->function))
		return;

	const struct scouted_call *seen = &scout->calls.items[at];
	const uint32_t running = seen->path ? recent_path(scout, call->start, at, 0) : 0;

	call->sure_path = seen->is_loose ? 0 : common_path(weaver, call->latest_path, seen->path);
	call->latest_path = seen->path;
	call->wanted_path = running ? running : seen->path;
	call->wanted_from = call->path ? 0 : MAX(seen->bare_until, scout->first_time);
	if (seen->is_loose && scout->follows_gap)
		call->wanted_from = scout->time - STACK_SAMPLE_PERIOD;
	call->is_sampled = true;
}

/* A pause is at the end of the time between two events, in the hook that ends it. */
static void pass_time(struct weaver *weaver, uint64_t time, struct moment next_event)
{
	const int64_t clock_left = (int64_t)(next_event.clock - weaver->now.clock);

	if (time <= weaver->now.time)
		return;
	weaver->now.clock += MIN(time - weaver->now.time, (uint64_t)MAX(clock_left, 0));
	weaver->now.time = time;
}

/* Follows the samples up to an event. Returns false if the batch has filled up before. */
static bool weave_until(struct weaver *weaver, struct moment event)
{
	const struct recorded_call *host = &weaver->open.items[weaver->depth];

	for (;;) {
		if (UNLIKELY(host->path) && host->wanted_from > weaver->now.time)
			go_to_path(weaver, 0);
		if (host->wanted_path != host->path && host->wanted_from < event.time) {
			pass_time(weaver, host->wanted_from, event);
			go_to_path(weaver, host->wanted_path);
		}
		if (event.time <= weaver->scout.time)
			return true;
		if (weaver->out->count >= BATCH || weaver->failed)
			return false;
		pass_time(weaver, weaver->scout.time, event);
		scout_advance(&weaver->scout);
		weaver->failed |= weaver->scout.is_out_of_memory;
		for (size_t at = 0; at <= weaver->depth; at++)
			consult_scout(weaver, at);
	}
}

static uint64_t place_of(const struct event *event)
{
	return (uint64_t)event->stack << 32 | event->depth;
}

static void pass_on(struct weaver *weaver, const struct event *event)
{
	if (LIKELY(ARRAY_PUSH(weaver->out, *event)))
		ARRAY_LAST(weaver->out).depth += (uint32_t)weaver->frames.count;
	else
		weaver->failed = true;
}

/* The frames that have made this call, of a host that has some. */
static uint32_t path_to(const struct weaver *weaver, const struct event *entry)
{
	const struct scout *scout = &weaver->scout;
	const struct recorded_call *host = &weaver->open.items[weaver->depth];

	if (is_long_and_unsampled(scout, entry->start, entry->depth))
		return host->sure_path;
	if (is_scouted(scout, weaver->depth + 1, entry->start, entry->function) &&
	    host->latest_path)
		return host->latest_path;

	const uint32_t path = recent_path(scout, host->start, weaver->depth, entry->function);
	return path && host->path ? path : host->path;
}

static void enter(struct weaver *weaver, const struct event *entry)
{
	const struct recorded_call *caller = &weaver->open.items[weaver->depth];

	if (UNLIKELY(caller->path || caller->latest_path))
		go_to_path(weaver, path_to(weaver, entry));
	if (UNLIKELY(entry->stack != weaver->stack)) {
		go_to_path(weaver, 0);
		weaver->stack = entry->stack;
	}
	pass_on(weaver, entry);
	if (UNLIKELY(!ARRAY_EXTEND(&weaver->open, weaver->depth + 2))) {
		weaver->failed = true;
		return;
	}

	struct recorded_call *call = &weaver->open.items[++weaver->depth];
	*call = (struct recorded_call){
		.start = entry->start,
		.origin = weaver->now.clock - (entry->time != entry->start ? entry->self : 0),
		.entered = weaver->now.clock,
		.function = entry->function,
	};
	if (UNLIKELY(entry->flags & EVENT_REOPENED))
		call->hosted = MAX(map_get(&weaver->suspended, place_of(entry)), 1) - 1;
	consult_scout(weaver, weaver->depth);
	weaver->is_passing = !call->is_sampled && !weaver->may_borrow[entry->function] &&
	                     !weaver->suspended.count;
	if (UNLIKELY(weaver->may_borrow[entry->function]) && !call->is_sampled &&
	    !is_long_and_unsampled(&weaver->scout, entry->start, entry->depth))
		call->wanted_path = (uint32_t)map_get(&weaver->loans, hash_of_open_calls(weaver));
}

/* The shorter a call is, the more calls like it have met no sample. It lends with that chance. */
static void offer_loan(struct weaver *weaver, const struct recorded_call *host)
{
	if (mixed_hash(0, host->start) % STACK_SAMPLE_PERIOD < weaver->now.time - host->start)
		return;
	for (size_t at = 1; at <= weaver->depth; at++)
		weaver->may_borrow[weaver->open.items[at].function] = true;
	weaver->failed |= !map_set(&weaver->loans, hash_of_open_calls(weaver), host->wanted_path);
}

static void leave_host(struct weaver *weaver, struct event *exit)
{
	struct recorded_call *host = &weaver->open.items[weaver->depth];

	if (host->is_sampled && host->wanted_path)
		offer_loan(weaver, host);
	go_to_path(weaver, 0);
	exit->self -= MIN(host->hosted, exit->self);
	exit->flags |= CALL_ADJUSTED;
	if ((exit->flags & EVENT_SUSPENDED) || weaver->suspended.count)
		weaver->failed |= !map_set(&weaver->suspended, place_of(exit),
		                           (exit->flags & EVENT_SUSPENDED ? host->hosted : 0) + 1);
}

static void leave(struct weaver *weaver, struct event *exit)
{
	const struct recorded_call *call = &weaver->open.items[weaver->depth];

	if (UNLIKELY(call->path || call->hosted))
		leave_host(weaver, exit);
	weaver->depth--;
	if (call[-1].path)
		ARRAY_LAST(&weaver->frames).children += weaver->now.clock - call->entered;
	pass_on(weaver, exit);
}

/* Frames may have to follow it at once, so an entry that was held back goes to its true time. */
static void restore_time(struct event *entry)
{
	entry->total = entry->start - (entry->time - entry->total - entry->self);
	entry->time = entry->start;
	entry->self = 0;
}

static struct moment moment_of(const struct weaver *weaver, const struct event *event)
{
	const uint64_t clock = event->kind == EVENT_ENTRY ? event->time - event->total
	                       : event->kind == EVENT_EXIT
	                               ? weaver->open.items[weaver->depth].origin + event->total
	                               : event->time - (weaver->now.time - weaver->now.clock);

	return (struct moment){ event->time, clock };
}

/* Most events need only their new depth. Returns whether the innermost call's exit has come. */
static bool pass_callees(struct weaver *weaver)
{
	const struct event *event = weaver->decoded.items + weaver->next;
	const struct event *end = weaver->decoded.items + weaver->decoded.count;
	const uint32_t depth = (uint32_t)weaver->depth, shift = (uint32_t)weaver->frames.count;
	event_list *out = weaver->out;

	if (!ARRAY_RESERVE(out, out->count + (size_t)(end - event))) {
		weaver->failed = true;
		return false;
	}

	struct event *copy = out->items + out->count;
	for (; event < end && event->depth >= depth; event++, copy++) {
		*copy = *event;
		copy->depth = event->depth + shift;
	}
	out->count = (size_t)(copy - out->items);
	weaver->next = (size_t)(event - weaver->decoded.items);
	weaver->is_passing = event == end;
	return event < end;
}

static void weave_batch(struct weaver *weaver)
{
	for (; weaver->next < weaver->decoded.count && !weaver->failed; weaver->next++) {
		if (weaver->is_passing && !pass_callees(weaver))
			return;

		struct event *event = &weaver->decoded.items[weaver->next];

		if (UNLIKELY(true_time_of(event) < event->time) && event->start >= weaver->now.time)
			restore_time(event);

		const struct moment moment = moment_of(weaver, event);
		if (!weave_until(weaver, moment))
			return;
		weaver->now = moment;
		if (event->kind == EVENT_ENTRY)
			enter(weaver, event);
		else if (event->kind == EVENT_EXIT && weaver->depth)
			leave(weaver, event);
		else
			pass_on(weaver, event);
	}
}

/* JIT code that runs outside all calls may go on after the last one. */
static void weave_rest(struct weaver *weaver)
{
	const struct event after_sample = { .time = weaver->scout.time + 1, .kind = EVENT_GAP };

	weaver->has_ended = weaver->scout.time == UINT64_MAX;
	if (weaver->has_ended)
		go_to_path(weaver, 0);
	else
		weave_until(weaver, moment_of(weaver, &after_sample));
}

static bool read_events(struct decoder *base, event_list *events)
{
	struct weaver *weaver = (struct weaver *)base;

	weaver->out = events;
	events->count = 0;
	decoder_report_to(weaver->calls, base->progress);
	while (!events->count && !weaver->has_ended && !weaver->failed) {
		if (weaver->next < weaver->decoded.count) {
			weave_batch(weaver);
		} else if (weaver->has_decoded_all) {
			weave_rest(weaver);
		} else {
			weaver->failed = !decoder_read(weaver->calls, &weaver->decoded);
			weaver->has_decoded_all = !weaver->decoded.count;
			weaver->next = 0;
		}
	}
	return !weaver->failed;
}

static const struct call_stack *unknown_stack(struct decoder *base, uint64_t *time)
{
	*time = ((struct weaver *)base)->now.time;
	return NULL;
}

static void free_weaver(struct decoder *base)
{
	struct weaver *weaver = (struct weaver *)base;

	decoder_free(weaver->calls);
	scout_free(&weaver->scout);
	map_free(&weaver->loans);
	map_free(&weaver->suspended);
	free(weaver->decoded.items);
	free(weaver->open.items);
	free(weaver->frames.items);
	free(weaver->may_borrow);
	free(weaver);
}

struct decoder *woven_decoder_create(struct trace *trace, struct chunk_range span)
{
	static const struct trace_source source = { .read = read_events,
		                                    .stack = unknown_stack,
		                                    .close_range = free_weaver };

	/* Its source weaves the member's task. */
	if (is_merged(trace))
		return decoder_create(trace, span);

	struct weaver *weaver = calloc(1, sizeof(*weaver));
	if (!weaver)
		return NULL;
	span.first_chunk = 0;
	weaver->base.source = &source;
	weaver->task = span.task;
	weaver->calls = decoder_create(trace, span);
	weaver->may_borrow = calloc(trace->functions.count, sizeof(*weaver->may_borrow));
	if (!weaver->calls || !weaver->may_borrow || !ARRAY_EXTEND(&weaver->open, 1) ||
	    !scout_start(&weaver->scout, trace, span)) {
		free_weaver(&weaver->base);
		return NULL;
	}
	consult_scout(weaver, 0);
	return &weaver->base;
}
