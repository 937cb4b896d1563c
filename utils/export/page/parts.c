#include "export/page/parts.h"

void parts_free(part_list *parts)
{
	FOR_EACH(part, parts)
		for (unsigned side = 0; side < SIDES; side++)
			free(part->tids[side].items);
	free(parts->items);
}

/* `position` counts from 1. The first side that has the part names it. */
static bool add_task(part_list *parts, size_t position, unsigned side,
                     const struct trace_task *task, const char *name, int32_t tid)
{
	if (!ARRAY_EXTEND(parts, position))
		return false;

	struct part *part = &parts->items[position - 1];
	if (side == 0 || !part->tids[0].count) {
		part->name = name;
		part->tid = tid;
	}
	part->call_count += task->call_count;
	return ARRAY_PUSH(&part->tids[side], task->record.tid);
}

static bool add_side(const struct view *view, unsigned side, part_list *members, part_list *threads)
{
	const struct trace *trace = view_trace(view);
	struct map positions = { 0 };
	bool is_fine = true;

	for (uint32_t index = 0; is_fine && index < trace_tasks(trace)->count; index++) {
		const struct trace_task *task = trace_task(trace, index);
		const int32_t tid = task->record.tid;
		size_t position = map_get(&positions, (uint32_t)tid);

		if (!view_shows_task(view, task))
			continue;
		position = position ? position : positions.count + 1;
		if (task->chunks.count)
			is_fine = map_set(&positions, (uint32_t)tid, position) &&
			          add_task(threads, position, side, task, task->record.name, tid);
		if (is_fine && is_merged(trace)) {
			const struct trace_member *member = origin_of_task(trace, index).member;

			is_fine = add_task(members,
			                   (size_t)(member - trace_members(trace)->items) + 1, side,
			                   task, member->label, 0);
		}
	}
	map_free(&positions);
	return is_fine;
}

bool find_parts(struct view *const views[SIDES], part_list *members, part_list *threads)
{
	return add_side(views[0], 0, members, threads) &&
	       (!views[1] || add_side(views[1], 1, members, threads));
}

static int busiest_first(const void *left, const void *right)
{
	return COMPARE(((const struct part *)right)->call_count,
	               ((const struct part *)left)->call_count);
}

void parts_put_busiest_first(part_list *parts)
{
	ARRAY_SORT(parts, busiest_first);
}
