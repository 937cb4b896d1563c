#include "analysis/unrecorded.h"

#include "analysis/sample_calls.h"
#include "analysis/trace_facts.h"
#include "read/counts.h"

/* The code of a function that has moved down, or of its .cold part. */
struct stretch {
	uint64_t start, end; /* see place_of() */
	uint32_t function;
};

/* The calls into one library that have moved down. */
struct library {
	uint32_t first; /* to do so */
	bool has_several;
};

struct finder {
	struct view *view;
	const struct trace_function *functions;
	struct unrecorded_function *found;
	ARRAY(struct stretch) stretches;
	struct library *libraries; /* by module */
	uint64_t time_outside_calls;
};

static uint64_t place_of(uint32_t module, uint64_t offset)
{
	return ((uint64_t)module << 32) + offset;
}

static bool is_in_range(const struct view *view, uint64_t from, uint64_t to)
{
	return from >= view_settings(view)->from &&
	       (!view_settings(view)->to || to <= view_settings(view)->to);
}

static bool has_moved_down(const struct view *view, const struct trace_function *function)
{
	return function->unhooked_at && function->name &&
	       !(view_settings(view)->hidden.anywhere & kind_bit(function->kind));
}

static bool add_counts(struct view *view, struct unrecorded *unrecorded)
{
	count_list counts = { 0 };
	bool is_fine = read_counts(view_trace(view), &counts, &unrecorded->has_whole_counts);

	unrecorded->has_whole_counts &= !view_has_range(view);
	FOR_EACH(count, &counts) {
		if (!has_moved_down(view, view_function(view, count->function)) ||
		    !view_shows_tid(view, count->tid) || !is_in_range(view, count->from, count->to))
			continue;

		uint32_t tid = (uint32_t)count->tid;
		unrecorded->functions[count->function].calls += count->calls;
		is_fine &= map_set(&unrecorded->calls_by_tid, tid,
		                   map_get(&unrecorded->calls_by_tid, tid) + count->calls);
	}
	free(counts.items);
	return is_fine;
}

/* `owners` has the functions that have moved down, by name. Returns 0 for any other's code. */
static uint32_t owner_of(const struct finder *finder, const struct string_map *owners, uint32_t id)
{
	const struct trace_function *function = &finder->functions[id];
	const char *suffix = function->name ? strstr(function->name, ".cold") : NULL;

	if (!suffix)
		return has_moved_down(finder->view, function) ? id : 0;

	AUTO_FREE char *name = strndup(function->name, (size_t)(suffix - function->name));
	return name ? (uint32_t)string_map_get(owners, name) : 0;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct stretch *)left)->start,
	               ((const struct stretch *)right)->start);
}

static bool list_stretches(struct finder *finder)
{
	const struct trace *trace = view_trace(finder->view);
	struct string_map owners = { 0 };
	bool is_fine = true;

	FOR_EACH(entry, trace_unhooked(trace, true))
		if (has_moved_down(finder->view, &finder->functions[entry->function]))
			is_fine &= string_map_set(&owners, finder->functions[entry->function].name,
			                          entry->function);
	for (uint32_t id = 1; is_fine && id < trace_functions(trace)->count; id++) {
		const struct trace_function *function = &finder->functions[id];
		uint64_t start = place_of(function->module, function->offset);
		uint32_t owner =
			function->flags & TRACE_LIBRARY_CALL ? 0 : owner_of(finder, &owners, id);

		is_fine = !owner ||
		          ARRAY_PUSH(&finder->stretches,
		                     (struct stretch){ start, start + function->size, owner });
	}
	ARRAY_SORT(&finder->stretches, by_start);
	string_map_free(&owners);
	return is_fine;
}

static bool list_libraries(struct finder *finder)
{
	const struct trace *trace = view_trace(finder->view);
	const trace_module_list *modules = trace_modules(trace);

	finder->libraries = calloc(modules->count + 1, sizeof(*finder->libraries));
	FOR_EACH(entry, trace_unhooked(trace, true)) {
		const struct trace_function *function = &finder->functions[entry->function];

		if (!(function->flags & TRACE_LIBRARY_CALL) ||
		    !has_moved_down(finder->view, function))
			continue;
		for (size_t id = 0; finder->libraries && id < modules->count; id++) {
			struct library *library = &finder->libraries[id];
			const char *path = modules->items[id].path;

			if (!path ||
			    !equals(file_name(path), defining_module(trace, entry->function)))
				continue;
			library->first = library->first ? library->first : entry->function;
			library->has_several |= library->first != entry->function;
		}
	}
	return finder->libraries != NULL;
}

/* The function that had moved down, and whose code or library the sample was taken in; or 0. */
static uint32_t function_at(const struct finder *finder, const struct trace_sample *sample)
{
	uint32_t module = sample->place - SAMPLE_IN_MODULE;
	uint64_t place = place_of(module, sample->offset);

	if (module >= trace_modules(view_trace(finder->view))->count)
		return 0;

	size_t after = PARTITION_POINT(stretch, &finder->stretches, stretch->start <= place);
	uint32_t id = after && place < finder->stretches.items[after - 1].end
	                      ? finder->stretches.items[after - 1].function
	                      : finder->libraries[module].first;
	return sample->time >= finder->functions[id].unhooked_at ? id : 0;
}

/* Whether the sample is the own time of the recorded call that it was taken in. */
static bool stays_with(const struct finder *finder, const struct trace_sample *sample, uint32_t id,
                       uint32_t host_id)
{
	const struct trace_function *host = &finder->functions[host_id];

	if (!id)
		return sample->place != SAMPLE_IN_HOOKS ||
		       sample->time < trace_unhooked(view_trace(finder->view), true)->items->time;
	if (!(finder->functions[id].flags & TRACE_LIBRARY_CALL))
		return id == host_id;
	return host_id && ((host->flags & TRACE_LIBRARY_CALL) ||
	                   host->module == sample->place - SAMPLE_IN_MODULE);
}

static void add_sample(struct finder *finder, const struct trace_sample *sample,
                       const struct sample_call *call)
{
	const struct view *view = finder->view;
	uint32_t id = function_at(finder, sample);
	struct unrecorded_function *gain = &finder->found[id];

	if (!view_shows_tid(view, sample->tid) || !is_in_range(view, sample->time, sample->time) ||
	    call->is_in_hidden_call || (!call->function && sample->was_filtered) ||
	    stays_with(finder, sample, id, call->function))
		return;
	finder->found[call->function].hosted_time += sample->period;
	if (!id)
		return;
	finder->time_outside_calls += call->function ? 0 : sample->period;
	if ((finder->functions[id].flags & TRACE_LIBRARY_CALL) &&
	    finder->libraries[sample->place - SAMPLE_IN_MODULE].has_several) {
		gain->library_time += sample->period;
		return;
	}
	gain->own_time += sample->period;
	gain->nested_time += call->is_in_own_group ? sample->period : 0;
}

static int add_samples(struct finder *finder, const struct grouping *grouping,
                       const sample_list *samples, struct error *error)
{
	size_t count = trace_functions(view_trace(finder->view))->count;
	AUTO_FREE uint32_t *by_function = calloc(count, sizeof(*by_function));
	AUTO_FREE uint32_t *by_sample = calloc(samples->count, sizeof(*by_sample));

	if (!by_function || !by_sample || !list_stretches(finder) || !list_libraries(finder))
		return fail_memory(error);
	for (uint32_t id = 1; id < count; id++)
		by_function[id] = group_of(grouping, id);
	for (size_t i = 0; i < samples->count; i++)
		by_sample[i] = by_function[function_at(finder, &samples->items[i])];

	AUTO_FREE struct sample_call *calls =
		find_sample_calls(finder->view, samples,
	                          (struct sample_groups){ by_function, by_sample, count }, error);
	for (size_t i = 0; calls && i < samples->count; i++)
		add_sample(finder, &samples->items[i], &calls[i]);
	return calls ? 0 : -1;
}

int find_unrecorded(const struct grouping *grouping, struct unrecorded *unrecorded,
                    struct error *error)
{
	struct view *view = grouping->view;
	struct trace *trace = view_trace(view);
	sample_list samples = { 0 };

	*unrecorded = (struct unrecorded){ 0 };
	if (!trace_unhooked(trace, true)->count || view_traits(view).selects_calls)
		return 0;
	unrecorded->functions =
		calloc(trace_functions(trace)->count, sizeof(*unrecorded->functions));

	struct finder finder = { view, trace_functions(trace)->items,
		                 .found = unrecorded->functions };
	int result = finder.found && add_counts(view, unrecorded) && read_samples(trace, &samples)
	                     ? 0
	                     : fail_memory(error);
	if (result == 0 && samples.count && grouping->kind != BY_THREAD)
		result = add_samples(&finder, grouping, &samples, error);
	unrecorded->time_outside_calls = finder.time_outside_calls;
	free(samples.items);
	free(finder.stretches.items);
	free(finder.libraries);
	return result;
}

void unrecorded_free(struct unrecorded *unrecorded)
{
	free(unrecorded->functions);
	map_free(&unrecorded->calls_by_tid);
}

bool is_counted_exactly(const struct view *view, const struct unrecorded *unrecorded, uint32_t id)
{
	const struct trace_function *function = view_function(view, id);

	return unrecorded->has_whole_counts && function->was_counted && !function->uncounted_at;
}
