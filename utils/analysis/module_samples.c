#include "analysis/module_samples.h"

#include "analysis/sample_calls.h"
#include "analysis/summary.h"
#include "analysis/trace_facts.h"

#define NO_MODULE "[no module]"

/* The sums of some samples. */
struct module_time {
	uint64_t count, self; /* in the calls that are shown, and where no call is open */
	uint64_t hidden;      /* in the calls below them that are not shown */
	uint64_t beyond_own_calls, beyond_all_calls;
};

/* Modules with the same file name have one slot, as they have one row. Slot 0 is NO_MODULE. */
struct modules {
	struct view *view;
	struct string_map slots;
	ARRAY(const char *) names; /* by slot */
	struct module_time *times; /* by slot */
};

static uint32_t slot_of_module(const struct modules *modules, uint32_t id)
{
	const trace_module_list *all = trace_modules(view_trace(modules->view));
	const char *path = id < all->count ? all->items[id].path : NULL;

	return path ? (uint32_t)string_map_get(&modules->slots, file_name(path)) : 0;
}

static bool assign_slots(struct modules *modules)
{
	if (!ARRAY_PUSH(&modules->names, NO_MODULE))
		return false;
	FOR_EACH(module, trace_modules(view_trace(modules->view))) {
		const char *name = module->path ? file_name(module->path) : NULL;

		if (name && !string_map_get(&modules->slots, name) &&
		    (!string_map_set(&modules->slots, name, modules->names.count) ||
		     !ARRAY_PUSH(&modules->names, name)))
			return false;
	}
	return true;
}

static void add_sample(struct module_time *time, const struct trace_sample *sample,
                       const struct sample_call *call)
{
	if (call->is_in_hidden_call) {
		time->hidden += sample->period;
		return;
	}
	time->count++;
	time->self += sample->period;
	time->beyond_own_calls += call->is_in_own_group ? 0 : sample->period;
	time->beyond_all_calls += call->function ? 0 : sample->period;
}

static int add_samples(struct modules *modules, const sample_list *samples, struct error *error)
{
	const struct trace *trace = view_trace(modules->view);
	size_t function_count = trace_functions(trace)->count, none = modules->names.count;
	AUTO_FREE uint32_t *by_function = calloc(function_count, sizeof(*by_function));
	AUTO_FREE uint32_t *by_sample = calloc(samples->count + 1, sizeof(*by_sample));

	modules->times = calloc(modules->names.count, sizeof(*modules->times));
	if (!by_function || !by_sample || !modules->times)
		return fail_memory(error);
	for (uint32_t id = 0; id < function_count; id++) {
		uint64_t slot = string_map_get(&modules->slots, defining_module(trace, id));

		by_function[id] = (uint32_t)(slot ? slot : none);
	}
	for (size_t i = 0; i < samples->count; i++)
		by_sample[i] = slot_of_module(modules, samples->items[i].place - SAMPLE_IN_MODULE);

	AUTO_FREE struct sample_call *calls = find_sample_calls(
		modules->view, samples, (struct sample_groups){ by_function, by_sample, none + 1 },
		error);
	for (size_t i = 0; calls && i < samples->count; i++) {
		const struct trace_sample *sample = &samples->items[i];

		if (sample->place == SAMPLE_IN_NO_MODULE &&
		    by_function[calls[i].function] != none &&
		    has_trait(trace_function(trace, calls[i].function), TRAIT_SAMPLED)) {
			by_sample[i] = by_function[calls[i].function];
			calls[i].is_in_own_group = true;
		}
		if (sample->place != SAMPLE_IN_HOOKS &&
		    (calls[i].function || counts_outside_calls(modules->view, sample)))
			add_sample(&modules->times[by_sample[i]], sample, &calls[i]);
	}
	return calls ? 0 : -1;
}

/* The samples are read even with a summary, since that may find damage. */
static int load_or_add(struct modules *modules, struct error *error)
{
	sample_list samples = { 0 };
	struct summary summary;
	size_t count = 0;
	int result = assign_slots(modules) && read_samples(view_trace(modules->view), &samples)
	                     ? 0
	                     : fail_memory(error);

	summary_open(&summary, modules->view, "samples",
	             &(struct analysis_request){ .by = BY_MODULE }, sizeof(*modules->times));
	modules->times = summary_load(&summary, &count);
	if (result == 0 && (!modules->times || count != modules->names.count)) {
		free(modules->times);
		if ((result = add_samples(modules, &samples, error)) == 0)
			summary_keep(&summary, modules->times, modules->names.count);
	}
	summary_close(&summary);
	free(samples.items);
	return result;
}

/* Zones share their row with system calls, and only the latter's time is in no sample. */
static int time_in_system_calls(struct view *view, uint64_t *time, struct error *error)
{
	total_list rows = { 0 };
	int result = trace_kinds(view_trace(view)) & kind_bit(KIND_SYSTEM_CALL)
	                     ? total_by(view, &(struct analysis_request){ .by = BY_FUNCTION },
	                                &rows, error)
	                     : 0;

	FOR_EACH(row, &rows)
		if (view_function(view, row->function)->kind == KIND_SYSTEM_CALL)
			*time += row->statistics.self;
	free(rows.items);
	return result;
}

/* Takes the time, so that what is left has no row yet. */
static void give_time(struct total_row *row, struct module_time *time)
{
	struct statistics *statistics = &row->statistics;

	statistics->self = time->self;
	statistics->total = MAX(statistics->total + time->beyond_own_calls, time->self);
	time->self = 0;
}

static int change_rows(struct paired_totals *totals, struct modules *modules,
                       const struct module_time *all, struct error *error)
{
	uint64_t run_time = all->beyond_all_calls;

	run_time += totals->pairs.count ? totals->pairs.items->sides[SIDE_BASE].run_time : 0;
	FOR_EACH(pair, &totals->pairs) {
		struct total_row *row = &pair->sides[SIDE_BASE];
		const struct trace_function *function = view_function(modules->view, row->function);
		uint64_t slot = string_map_get(&modules->slots, row->name);

		if (has_trait(function, TRAIT_OFF_CPU))
			continue;
		give_time(row, slot ? &modules->times[slot] : &(struct module_time){ 0 });
		if (!has_trait(function, TRAIT_CODE) &&
		    time_in_system_calls(modules->view, &row->statistics.self, error) < 0)
			return -1;
	}
	for (size_t slot = 0; slot < modules->names.count; slot++) {
		struct row_pair pair = { .sides[SIDE_BASE].name = modules->names.items[slot] };

		give_time(&pair.sides[SIDE_BASE], &modules->times[slot]);
		if (pair.sides[SIDE_BASE].statistics.self && !ARRAY_PUSH(&totals->pairs, pair))
			return fail_memory(error);
	}
	FOR_EACH(pair, &totals->pairs) {
		struct total_row *row = &pair->sides[SIDE_BASE];

		row->run_time = run_time;
		if (has_trait(view_function(modules->view, row->function), TRAIT_CODE))
			row->working_time = all->self + all->hidden;
	}
	return 0;
}

int apply_module_samples(struct paired_totals *totals, uint64_t *count, struct error *error)
{
	struct modules modules = { .view = totals->views[SIDE_BASE] };
	struct module_time all = { 0 };
	int result = load_or_add(&modules, error);

	for (size_t slot = 0; result == 0 && slot < modules.names.count; slot++) {
		all.count += modules.times[slot].count;
		all.self += modules.times[slot].self;
		all.hidden += modules.times[slot].hidden;
		all.beyond_all_calls += modules.times[slot].beyond_all_calls;
	}
	*count = all.count;
	if (all.count >= ENOUGH_SAMPLES)
		result = change_rows(totals, &modules, &all, error);
	string_map_free(&modules.slots);
	free(modules.names.items);
	free(modules.times);
	return result;
}
