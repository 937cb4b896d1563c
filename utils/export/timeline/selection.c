/*
 * Finds in one pass the exact length that only the allowed number of calls reach. Short calls are
 * counted for each length, and of the few long calls the longest are kept in a list. In a long
 * trace a sample first gives a length that is surely too short, and that pass skips the calls below
 * it.
 */
#include "export/timeline/selection.h"

#include "base/parallel.h"

enum {
	SHORT_LENGTHS = 1 << 16,
	INSTANTS_SHARE = 4, /* when calls need the room too, instants get a quarter */
	SAMPLED_CHUNKS = 96,
	LEAST_SAMPLE_STRIDE = 4,
};

struct tally {
	uint64_t short_calls[SHORT_LENGTHS];
	ARRAY(uint64_t) long_calls;
	uint64_t long_count, skipped_count;
	uint64_t instants[]; /* by function */
};

struct census {
	struct view *view;
	struct selection *selection;
	uint64_t most;
	struct tally *tallies[MAX_WORKERS];
};

static int longest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static bool list_length(struct tally *tally, uint64_t length, uint64_t most)
{
	if (tally->long_calls.count / 2 > most) {
		ARRAY_SORT(&tally->long_calls, longest_first);
		tally->long_calls.count = most + 1;
	}
	return ARRAY_PUSH(&tally->long_calls, length);
}

static inline bool count_length(struct tally *tally, uint64_t length, uint64_t most)
{
	if (LIKELY(length < SHORT_LENGTHS)) {
		tally->short_calls[length]++;
		return true;
	}
	tally->long_count++;
	return most == UINT64_MAX || list_length(tally, length, most);
}

static bool count_batch(void *context, unsigned worker, const struct batch *batch)
{
	struct census *census = context;
	struct tally *tally = census->tallies[worker];
	uint32_t stacks = 0;

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		stacks |= event->stack;
		if (UNLIKELY(digest_of(event)))
			tally->skipped_count += digest_of(event)->skipped_calls;
		if (event->kind != EVENT_EXIT || UNLIKELY(event->flags & EVENT_SUSPENDED))
			continue;
		if (UNLIKELY(is_instant(census->selection, event)))
			tally->instants[event->function]++;
		else if (!count_length(tally, length_of_call(census->selection, event),
		                       census->most))
			return false;
	}
	if (stacks)
		census->selection->has_fibers[batch->begin->task] = true;
	return true;
}

struct cursor *open_fiber_tasks(const struct selection *selection, const struct view *view)
{
	span_list spans = { 0 };
	bool has_spans = view_spans(view, UINT32_MAX, &spans);
	size_t count = 0;

	FOR_EACH(span, &spans)
		if (selection->has_fibers[span->task])
			spans.items[count++] = *span;

	struct cursor *cursor = has_spans ? cursor_open(view, spans.items, count) : NULL;
	free(spans.items);
	return cursor;
}

/* A time for which a stack was suspended is drawn like a call, and so takes the room of one. */
static bool count_suspensions(struct census *census, const struct view *view)
{
	struct cursor *cursor = open_fiber_tasks(census->selection, view);
	struct map since = { 0 };
	bool is_fine = cursor != NULL;

	for (struct batch batch; is_fine && cursor_read(cursor, &batch);) {
		for (const struct event *event = batch.begin; is_fine && event < batch.end;
		     event++) {
			if (event->depth || !(event->flags & (EVENT_SUSPENDED | EVENT_REOPENED)))
				continue;

			uint64_t key = stack_key(census->view, event), time = map_get(&since, key);
			if (event->kind == EVENT_EXIT)
				is_fine = map_set(&since, key, MAX(event->time, 1));
			else if (time && time < event->time)
				is_fine = count_length(census->tallies[0], event->time - time,
				                       census->most);
		}
	}
	is_fine &= !cursor_has_failed(cursor);
	cursor_close(cursor);
	map_free(&since);
	return is_fine;
}

static bool merge_tally(struct census *census, const struct tally *from)
{
	struct tally *into = census->tallies[0];

	for (size_t length = 0; length < SHORT_LENGTHS; length++)
		into->short_calls[length] += from->short_calls[length];
	for (size_t function = 0; function < trace_functions(view_trace(census->view))->count;
	     function++)
		into->instants[function] += from->instants[function];
	into->long_count += from->long_count;
	into->skipped_count += from->skipped_count;
	FOR_EACH(length, &from->long_calls)
		if (!list_length(into, *length, census->most))
			return false;
	return true;
}

/* Each name gets an equal share, so that a rare mark is not lost among a busy counter's values. */
static void choose_instants(struct census *census)
{
	struct selection *selection = census->selection;
	const uint64_t *counts = census->tallies[0]->instants;
	size_t functions = trace_functions(view_trace(census->view))->count, names = 0;
	uint64_t room = MAX(census->most / INSTANTS_SHARE,
	                    census->most - MIN(selection->calls, census->most));

	for (size_t function = 0; function < functions; function++) {
		selection->instants += counts[function];
		names += counts[function] > 0;
	}

	uint64_t share = selection->instants <= room ? room : room / MAX(names, 1);
	for (size_t function = 0; share && function < functions; function++) {
		if (!counts[function])
			continue;
		selection->strides[function] = (counts[function] - 1) / share + 1;
		selection->kept_instants +=
			(counts[function] - 1) / selection->strides[function] + 1;
	}
}

static void choose_calls(struct selection *selection, struct tally *tally, uint64_t room)
{
	uint64_t kept = tally->long_count;

	if (kept > room) {
		const uint64_t *lengths = tally->long_calls.items;

		ARRAY_SORT(&tally->long_calls, longest_first);
		selection->shortest = lengths[room] + 1;
		for (kept = room; kept && lengths[kept - 1] < selection->shortest;)
			kept--;
	} else {
		size_t length = SHORT_LENGTHS;

		while (length && kept + tally->short_calls[length - 1] <= room)
			kept += tally->short_calls[--length];
		selection->shortest = length;
	}
	selection->kept_calls = kept;
}

static void free_tallies(struct census *census)
{
	for (unsigned worker = 0; worker < MAX_WORKERS && census->tallies[worker]; worker++) {
		free(census->tallies[worker]->long_calls.items);
		free(census->tallies[worker]);
		census->tallies[worker] = NULL;
	}
}

static bool begin_tallies(struct census *census)
{
	size_t size = sizeof(struct tally) +
	              trace_functions(view_trace(census->view))->count * sizeof(uint64_t);

	free_tallies(census);
	for (unsigned worker = 0; worker < worker_count(); worker++)
		if (!(census->tallies[worker] = calloc(1, size)))
			return false;
	return true;
}

static bool merge_tallies(struct census *census)
{
	for (unsigned worker = 1; worker < worker_count(); worker++)
		if (!merge_tally(census, census->tallies[worker]))
			return false;
	return true;
}

/* Finds a length that, to judge by a sample, half again as many calls reach as there is room for.
 */
static bool guess_least_length(struct census *census, uint64_t *length)
{
	const struct view *view = census->view;
	span_list spans = { 0 };
	bool is_fine = view_traits(view).selects_calls || view_has_range(view) ||
	               view_spans(view, 1, &spans);
	size_t stride = spans.count / SAMPLED_CHUNKS;

	*length = 0;
	if (is_fine && stride >= LEAST_SAMPLE_STRIDE &&
	    census->most < trace_counts(view_trace(view)).all / LEAST_SAMPLE_STRIDE) {
		struct selection sampled = { 0 };

		for (size_t i = 0; i < SAMPLED_CHUNKS; i++)
			spans.items[i] = spans.items[i * stride + stride / 2];
		spans.count = SAMPLED_CHUNKS;
		is_fine = begin_tallies(census) && read_spans(view, &spans, count_batch, census) &&
		          merge_tallies(census);
		if (is_fine)
			choose_calls(&sampled, census->tallies[0],
			             MIN(census->most / 2 * 3 / stride, census->most));
		*length = MAX(sampled.shortest, 1) - 1;
	}
	free(spans.items);
	return is_fine;
}

/* The calls below `least` may go uncounted by length. */
static bool take_census(struct census *census, uint64_t least, struct error *error)
{
	struct selection *selection = census->selection;
	AUTO_FREE struct view *view =
		least ? view_digested(census->view,
	                              &(struct digest_request){ least, .counts_pauses = true,
	                                                        .with_count = true })
		      : view_variant(census->view, 0);

	if (!view || !begin_tallies(census) ||
	    read_in_parallel(view, count_batch, census, error) < 0 ||
	    (census->most != UINT64_MAX && !count_suspensions(census, view)) ||
	    !merge_tallies(census))
		return false;

	struct tally *all = census->tallies[0];
	selection->instants = selection->kept_instants = 0;
	selection->calls = all->long_count + all->skipped_count;
	for (size_t length = 0; length < SHORT_LENGTHS; length++)
		selection->calls += all->short_calls[length];
	choose_instants(census);
	choose_calls(selection, all, census->most - selection->kept_instants);
	return true;
}

int selection_make(struct selection *selection, struct view *view, uint64_t most,
                   struct error *error)
{
	struct census census = { .view = view, .selection = selection, .most = most };
	uint64_t least;

	*selection = (struct selection){
		.functions = trace_functions(view_trace(view))->items,
		.from = view_settings(view)->from,
		.strides = calloc(trace_functions(view_trace(view))->count + 1, sizeof(uint64_t)),
		.has_fibers = calloc(trace_tasks(view_trace(view))->count + 1, sizeof(atomic_bool)),
	};

	bool is_fine = selection->strides && selection->has_fibers &&
	               guess_least_length(&census, &least) && take_census(&census, least, error);
	/* The guess was too high. */
	while (is_fine && census.tallies[0]->skipped_count && selection->shortest <= least)
		is_fine = take_census(&census, least /= 4, error);
	free_tallies(&census);
	return is_fine ? 0 : fail_memory(error);
}

void selection_free(struct selection *selection)
{
	free(selection->strides);
	free(selection->has_fibers);
}
