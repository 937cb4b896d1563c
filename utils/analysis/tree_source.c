#include "analysis/tree_source.h"

/* In a pair of trees, the first image of a program stands for all of its images. */
static bool choose_images(struct tree_source *source)
{
	const struct view *view = source->grouping.view;
	size_t count = trace_tasks(view_trace(view))->count;
	struct string_map firsts = { 0 };
	bool is_fine = (source->images = calloc(count + 1, sizeof(*source->images))) != NULL;

	for (uint32_t task = 0; is_fine && task < count; task++) {
		uint64_t first = 0;

		if (source->part.base) {
			const char *program = program_in_base(source->part.base, view, task);

			first = string_map_get(&firsts, program);
			is_fine = first || string_map_set(&firsts, program, task + 1);
		}
		source->images[task] = view_task(view, first ? first - 1 : task)->record.image;
	}
	string_map_free(&firsts);
	return is_fine;
}

bool tree_source_init(struct tree_source *source, struct view *view,
                      const struct analysis_request *request, struct tree_part part)
{
	size_t count = trace_functions(view_trace(view))->count;

	*source = (struct tree_source){ .request = request, .part = part };
	if (!grouping_init(&source->grouping, view, request->by) || !choose_images(source))
		return false;
	if (is_whole_tree(&part))
		return true;

	AUTO_FREE uint32_t *lowest = calloc(count + 1, sizeof(*lowest));
	if (!lowest || !(source->groups = calloc(count + 1, sizeof(*source->groups))))
		return false;
	for (uint32_t function = 1; function < count; function++) {
		uint32_t *group = &lowest[group_of(&source->grouping, function)];

		source->groups[function] = *group = *group ? *group : function;
	}
	source->part.function = source->groups[part.function];
	return true;
}

void tree_source_free(struct tree_source *source)
{
	grouping_free(&source->grouping);
	free(source->images);
	free(source->groups);
}

bool merge_nodes(const struct tree_source *source, const struct tree_node *nodes, size_t count,
                 struct call_tree *into)
{
	const struct trace *trace = trace_of(source);
	AUTO_FREE uint32_t *places = calloc(count + 1, sizeof(*places));

	for (size_t i = 1; places && i < count; i++) {
		struct tree_node node = nodes[i];
		bool has_function = node.parent != NO_NODE && !is_folded_node(&node);

		if (node.parent >= i || node.task >= trace_tasks(trace)->count ||
		    (has_function && node.function >= trace_functions(trace)->count))
			return false;
		if (has_function)
			node.function = group_of(&source->grouping, node.function);
		if (!(places[i] = call_tree_merge(into, places[node.parent], &node)))
			return false;
	}
	return places != NULL;
}

bool focus_on_next(const struct tree_source *source, struct focus *focus, struct call_list *rest,
                   struct call_list *stretch)
{
	const uint32_t function = source->part.function;

	*stretch = *rest;
	if (function != ALL_FUNCTIONS &&
	    (stretch->end = pass_focused(focus, *rest)) == rest->begin) {
		const struct event *const *item = rest->begin;

		while (item < rest->end && source->groups[(*item)->function] != function)
			item++;
		if (item == rest->end)
			return false;
		*focus = (struct focus){ true, (*item)->depth };
		*stretch = (struct call_list){
			item, pass_focused(focus, (struct call_list){ item + 1, rest->end })
		};
	}
	rest->begin = stretch->end;
	return stretch->begin < stretch->end;
}
