#include "analysis/heap_paths.h"

#include "read/path_filter.h"

struct shown_stack {
	struct path_scope scope;
	uint32_t path;
	bool is_starting; /* all its frames so far only start the program or a thread */
};

static bool only_starts(const struct trace *trace, uint32_t function)
{
	const char *name = trace_function(trace, function)->name,
		   *module = trace_module_name(trace, function);

	return name && (equals(name, "_start") || starts_with(name, "__libc_start") ||
	                equals(name, "start_thread") || starts_with(name, "__clone") ||
	                starts_with(module, "libc.so") || starts_with(module, "libc-2.") ||
	                starts_with(module, "libpthread") || starts_with(module, "ld-"));
}

/* The entry points of the loader and of a stripped program have no names, but their callees tell.
 */
static void show_stack(struct heap_profile *profile, struct shown_stack *shown, uint32_t stack)
{
	struct view *view = profile->view;
	const struct path_step *step = &profile->stacks.steps.items[stack];
	const uint32_t function = frame_function(profile, stack);
	const char *name = view_function(view, function)->name;
	struct shown_stack *own = &shown[stack];

	*own = shown[step->parent];
	if (step->parent && !profile->stacks.steps.items[step->parent].parent && name &&
	    (starts_with(name, "__libc_start_main") ||
	     starts_with(trace_module_name(view_trace(view), function), "ld-")))
		*own = shown[0];
	own->is_starting &= only_starts(view_trace(view), function);
	if (own->is_starting || !path_scope_enter(&own->scope, view, function))
		return;

	const uint32_t group = function ? namesake_of(view_names(view), function) : 0;
	own->path =
		add_path_step(&profile->paths, (struct path_step){ own->path, group, NULL }, group);
}

/* What the start-up code allocates by itself is put under its innermost function. */
static uint32_t path_of(struct heap_profile *profile, const struct shown_stack *shown,
                        uint32_t stack)
{
	if (!stack || !shown[stack].is_starting)
		return shown[stack].path;

	const uint32_t group =
		namesake_of(view_names(profile->view), frame_function(profile, stack));
	return add_path_step(&profile->paths, (struct path_step){ 0, group, NULL }, group);
}

bool find_heap_paths(struct heap_profile *profile)
{
	const size_t count = profile->stacks.steps.count;
	AUTO_FREE struct shown_stack *shown = calloc(count + 1, sizeof(*shown));
	size_t kept = 0;

	profile->stack_paths = calloc(count + 1, sizeof(*profile->stack_paths));
	if (!shown || !profile->stack_paths || !ARRAY_EXTEND(&profile->paths.steps, 1))
		return false;
	shown[0] = (struct shown_stack){ outermost_path_scope(profile->view), 0, true };
	for (uint32_t stack = 1; stack < count; stack++) {
		show_stack(profile, shown, stack);
		if ((profile->stack_paths[stack] = shown[stack].path) == UNKNOWN_PATH)
			return false;
	}
	FOR_EACH(tally, &profile->tallies) {
		if (!tally->sums.figures[HEAP_ALLOCATIONS] ||
		    !path_scope_counts(&shown[tally->stack].scope, profile->view))
			continue;
		if ((tally->path = path_of(profile, shown, tally->stack)) == UNKNOWN_PATH)
			return false;
		heap_sums_add(&profile->sums, &tally->sums);
		profile->tallies.items[kept++] = *tally;
	}
	profile->tallies.count = kept;
	return true;
}
