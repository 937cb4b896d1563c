#include "read/merged/open.h"

#include "base/text.h"
#include "format/off_cpu.h"
#include "format/wait.h"
#include "read/merged/functions.h"
#include "read/merged/source.h"
#include "read/merged/tasks.h"
#include "read/open.h"
#include "read/sources.h"
#include "read/trace_private.h"
#include "read/view.h"

#define ONLY_OF_MEMBERS "it is several traces; name one of them with -d"

/* The length of the directories that all paths begin with. */
static size_t common_length(const char *const *paths, size_t count)
{
	size_t length = (size_t)(file_name(paths[0]) - paths[0]);

	for (size_t i = 1; i < count; i++)
		while (length &&
		       (paths[0][length - 1] != '/' || strncmp(paths[i], paths[0], length) != 0))
			length--;
	return length;
}

static int add_member(struct trace *merged, const char *path, const char *label,
                      struct progress *progress, struct error *error)
{
	struct trace *trace = trace_open(path, merged->symbol_directory, progress, error);
	AUTO_BUFFER struct buffer printable = { 0 };

	if (!trace)
		return -1;
	if (!ARRAY_PUSH(&merged->members, (struct trace_member){ .trace = trace })) {
		trace_close(trace);
		return fail_memory(error);
	}
	if (!trace->version)
		return fail(error,
		            "%s was recorded by uftrace, and cannot be read together with "
		            "other traces; name it alone with -d",
		            path);

	struct trace_member *member = &ARRAY_LAST(&merged->members);
	find_first_call(trace);
	put_printable(&printable, label, strlen(label));
	member->label = pool_string(&merged->pool, buffer_text(&printable));
	member->shift = wall_clock_shift(trace);
	return member->label ? 0 : fail_memory(error);
}

static bool is_agreed(const struct trace *merged, const struct string_entry *fact)
{
	FOR_EACH(member, &merged->members)
		if (!equals(trace_info(member->trace, fact->key),
		            (const char *)(uintptr_t)fact->value))
			return false;
	return true;
}

/* Keeps the facts on which all members agree, and the first one's for a title. */
static bool merge_facts(struct trace *merged)
{
	static const char *const titles[] = { "exe image", "cmdline", "recorded on" };
	const struct string_map *first = &merged->members.items->trace->info;
	struct string_map *facts = &merged->info;

	for (const struct string_entry *fact = first->entries;
	     fact && fact < first->entries + first->table.count; fact++)
		if ((is_one_of(fact->key, titles, COUNT_OF(titles)) || is_agreed(merged, fact)) &&
		    !string_map_set(facts, fact->key, fact->value))
			return false;
	return string_map_set(facts, WAITS_FACT, (uintptr_t)ONLY_OF_MEMBERS) &&
	       string_map_set(facts, WALL_CLOCK_FACT, (uintptr_t) "0") &&
	       (string_map_get(facts, OFF_CPU_FACT) ||
	        string_map_set(facts, OFF_CPU_FACT, (uintptr_t) "some of its traces lack them"));
}

/* The hooks' cost is the mean of the members'. Each stream takes its filters' times from its own.
 */
static void merge_runs(struct trace *merged)
{
	struct run_info *all = &merged->run;
	const double count = (double)merged->members.count;

	*all = (struct run_info){ .date = merged->members.items->trace->run.date,
		                  .arguments = merged->members.items->trace->run.arguments,
		                  .has_hook_cost = true };
	FOR_EACH(member, &merged->members) {
		const struct run_info *run = &member->trace->run;

		all->elapsed_seconds += run->elapsed_seconds / count;
		all->system_seconds += run->system_seconds;
		all->user_seconds += run->user_seconds;
		all->voluntary_switches += run->voluntary_switches;
		all->involuntary_switches += run->involuntary_switches;
		all->has_hook_cost &= run->has_hook_cost;
		all->hook_cost.inside += run->hook_cost.inside / count;
		all->hook_cost.outside += run->hook_cost.outside / count;
		all->filter_since |= run->filter_since != 0;
		all->caller_filter_since |= run->caller_filter_since != 0;
	}
}

/* A member that has lost its date would lie decades before the others. It starts with the first. */
static void place_undated(struct trace *merged)
{
	uint64_t first = UINT64_MAX;

	FOR_EACH(member, &merged->members)
		if (has_date(member->trace) && member->trace->last_time)
			first = MIN(first, merged_time(member, member->trace->first_time));
	FOR_EACH(member, &merged->members)
		if (!has_date(member->trace) && first != UINT64_MAX)
			member->shift = (int64_t)(first - member->trace->first_time);
}

static void merge_state(struct trace *merged)
{
	merged->first_time = UINT64_MAX;
	merged->is_complete = true;
	FOR_EACH(member, &merged->members) {
		const struct trace *trace = member->trace;

		merged->version = MAX(merged->version, trace->version);
		merged->is_complete &= trace->is_complete;
		merged->is_being_recorded |= trace->is_being_recorded;
		if (!trace->last_time)
			continue;
		merged->first_time =
			MIN(merged->first_time, merged_time(member, trace->first_time));
		merged->last_time = MAX(merged->last_time, merged_time(member, trace->last_time));
	}
}

static int by_time_of_descent(const void *left, const void *right)
{
	return COMPARE(((const struct unhooked_function *)left)->time,
	               ((const struct unhooked_function *)right)->time);
}

/* A function counts as unhooked from the earliest time at which any member has unhooked it. */
static bool merge_descents(struct trace *merged)
{
	unhooked_list *all = &merged->unhooked_later;
	size_t count = 0;

	FOR_EACH(member, &merged->members)
		FOR_EACH(entry, &member->trace->unhooked_later)
			if (!ARRAY_PUSH(all,
			                (struct unhooked_function){
						member->functions[entry->function], entry->reason,
						merged_time(member, entry->time) }))
				return false;
	ARRAY_SORT(all, by_time_of_descent);
	FOR_EACH(entry, all) {
		struct trace_function *function = &merged->functions.items[entry->function];

		if (function->unhooked_at)
			continue;
		function->unhooked_at = function->uncounted_at = entry->time;
		all->items[count++] = *entry;
	}
	all->count = count;
	return true;
}

static int by_time_and_line(const void *left_event, const void *right_event)
{
	const struct external_event *left = left_event, *right = right_event;

	return left->time != right->time ? COMPARE(left->time, right->time)
	                                 : COMPARE(left->line, right->line);
}

static bool merge_external_files(struct trace *merged)
{
	FOR_EACH(member, &merged->members) {
		FOR_EACH(own, &member->trace->external_events) {
			struct external_event event = *own;

			event.time = merged_time(member, event.time);
			event.function = member->functions[event.function];
			if (!ARRAY_PUSH(&merged->external_events, event))
				return false;
		}
	}
	ARRAY_SORT(&merged->external_events, by_time_and_line);
	return true;
}

/* Each member gives up its function table, if it can, before the next one is opened. */
static int merge(struct trace *merged, const char *const *paths, size_t count,
                 struct progress *progress, struct error *error)
{
	const size_t common = common_length(paths, count);
	struct function_merger merger = { 0 };
	int status = 0;

	for (size_t i = 0; status == 0 && i < count; i++) {
		status = add_member(merged, paths[i], paths[i] + common, progress, error);
		if (status == 0 && !merge_functions(&merger, merged))
			status = fail_memory(error);
	}
	function_merger_free(&merger);
	if (status < 0)
		return -1;
	place_undated(merged);
	merge_state(merged);
	merge_runs(merged);
	return merged->path && merge_tasks(merged) && merge_facts(merged) &&
	                       merge_descents(merged) && merge_external_files(merged) &&
	                       tell_sources_apart(merged)
	               ? 0
	               : fail_memory(error);
}

struct trace *traces_open(const char *const *paths, size_t count, const char *name,
                          const char *symbol_directory, struct progress *progress,
                          struct error *error)
{
	if (count == 1)
		return trace_open(paths[0], symbol_directory, progress, error);

	struct trace *merged = trace_create(&merged_source);
	if (!merged) {
		fail_memory(error);
		return NULL;
	}
	merged->path = pool_string(&merged->pool, name);
	merged->symbol_directory = symbol_directory;
	if (merge(merged, paths, count, progress, error) == 0)
		return merged;
	trace_close(merged);
	return NULL;
}
