#include "analysis/grouping.h"

#include "analysis/trace_facts.h"
#include "base/buffer.h"

/* A pseudo function belongs to no module or file, and keeps a row of its own. */
static bool goes_by_place(const struct grouping *grouping, const struct trace_function *function)
{
	return (grouping->kind == BY_MODULE || grouping->kind == BY_FILE) &&
	       !has_trait(function, TRAIT_OFF_CPU | TRAIT_EVENT);
}

const char *group_name(const struct grouping *grouping, uint32_t function)
{
	const struct trace_function *record = view_function(grouping->view, function);

	if (!goes_by_place(grouping, record))
		return view_name(grouping->view, function);
	if (grouping->kind == BY_FILE && has_source(record))
		return record->source + record->source_root;
	return defining_module(view_trace(grouping->view), function);
}

static void put_key(struct buffer *key, const struct grouping *grouping, uint32_t function)
{
	const struct trace_function *record = view_function(grouping->view, function);

	buffer_put_text(key, group_name(grouping, function));
	if (grouping->kind != BY_MODULE)
		buffer_printf(key, "\n%s", source_path(record));
	if (grouping->kind == BY_DEFINITION)
		buffer_printf(key, "\n%u", record->line);
}

static bool find_groups(struct grouping *grouping)
{
	size_t count = trace_functions(view_trace(grouping->view))->count;
	AUTO_BUFFER struct buffer key = { 0 };
	struct string_map firsts = { 0 };
	struct pool keys = { 0 };

	bool is_fine = (grouping->groups = calloc(count, sizeof(*grouping->groups))) != NULL;
	for (uint32_t function = 0; is_fine && function < count; function++) {
		key.size = 0;
		put_key(&key, grouping, function);

		uint64_t first = string_map_get(&firsts, buffer_text(&key));
		if (!first) {
			const char *kept = pool_string(&keys, buffer_text(&key));

			first = function + 1;
			is_fine = kept && !key.failed && string_map_set(&firsts, kept, first);
		}
		grouping->groups[function] = (uint32_t)first - 1;
	}
	string_map_free(&firsts);
	pool_free(&keys);
	return is_fine;
}

bool grouping_init(struct grouping *grouping, struct view *view, enum grouping_kind kind)
{
	struct names *names = view_names(view);

	*grouping = (struct grouping){ view, names, kind, NULL };
	if (kind == BY_FUNCTION || kind == BY_THREAD)
		return true;
	if (kind != BY_DEFINITION)
		return find_groups(grouping);

	/* The page asks again for each thread, so the view keeps them. */
	uint32_t *kept = names->definitions;
	if (!kept &&
	    !(find_groups(grouping) &&
	      atomic_compare_exchange_strong(&names->definitions, &kept, grouping->groups)))
		free(grouping->groups);
	grouping->groups = names->definitions;
	return grouping->groups != NULL;
}

void grouping_free(struct grouping *grouping)
{
	if (grouping->kind != BY_DEFINITION)
		free(grouping->groups);
	grouping->groups = NULL;
}

bool find_unhooked_groups(const struct grouping *grouping, struct map *times)
{
	const struct trace *trace = view_trace(grouping->view);
	uint64_t end = view_settings(grouping->view)->to;

	for (uint32_t function = 1; function < trace_functions(trace)->count; function++) {
		uint64_t time = trace_function(trace, function)->unhooked_at;

		if (!time || (end && time > end))
			continue;

		uint32_t group = group_of(grouping, function);
		uint64_t earlier = map_get(times, group);
		if (!map_set(times, group, earlier ? MIN(earlier, time) : time))
			return false;
	}
	return true;
}
