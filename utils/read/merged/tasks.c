#include "read/merged/tasks.h"

#include "read/trace_private.h"

enum {
	FIRST_SPARE_ID = 1000000000 /* far above any that Linux gives */
};

struct task_merger {
	struct trace *merged;
	const struct trace_member *member;
	struct string_map images; /* by file name: the id */
	struct map taken_ids;
	struct map ids; /* of this member's threads and processes: those in the merged trace */
	int32_t spare_count;
	bool failed;
};

static int32_t merged_id(struct task_merger *merger, int32_t id)
{
	int32_t given = id > 0 ? (int32_t)map_get(&merger->ids, (uint32_t)id) : id;

	if (given || !id)
		return given;
	given = map_get(&merger->taken_ids, (uint32_t)id) ? FIRST_SPARE_ID + ++merger->spare_count
	                                                  : id;
	merger->failed |= !map_set(&merger->taken_ids, (uint32_t)given, true) ||
	                  !map_set(&merger->ids, (uint32_t)id, (uint32_t)given);
	return given;
}

static uint32_t merged_image(struct task_merger *merger, const struct trace_task *task)
{
	const struct trace_image *own = trace_image_of(merger->member->trace, task);
	trace_image_list *images = &merger->merged->images;
	uint32_t id = own ? (uint32_t)string_map_get(&merger->images, file_name(own->path)) : 0;

	if (id || !own)
		return id;
	id = (uint32_t)images->count + 1;
	merger->failed |=
		!ARRAY_PUSH(images, (struct trace_image){ id, merged_id(merger, own->pid),
	                                                  merged_time(merger->member, own->time),
	                                                  own->path }) ||
		!string_map_set(&merger->images, file_name(own->path), id);
	return id;
}

static const char *labelled(struct task_merger *merger, const char *name)
{
	const char *text =
		pool_printf(&merger->merged->pool, "%s: %s", merger->member->label, name);

	merger->failed |= !text;
	return text;
}

static struct task_record merged_record(struct task_merger *merger, const struct trace_task *task)
{
	struct task_record record = task->record;

	record.id = (uint32_t)merger->merged->tasks.count;
	record.pid = merged_id(merger, record.pid);
	record.tid = merged_id(merger, record.tid);
	record.parent_tid = merged_id(merger, record.parent_tid);
	record.image = merged_image(merger, task);
	record.start = merged_time(merger->member, record.start);
	record.end = merged_time(merger->member, record.end);
	record.name = labelled(merger, record.name);
	return record;
}

/* The copy serves to divide the work and to seek. Only the member reads the block. */
static struct chunk header_of(const struct trace_member *member, const struct chunk *block)
{
	struct block_header header = block->header;

	header.first_time = merged_time(member, header.first_time);
	header.last_time = merged_time(member, header.last_time);
	return (struct chunk){ .header = header };
}

static bool add_task(struct task_merger *merger, const struct trace_task *task)
{
	const struct trace_member *member = merger->member;
	struct trace *merged = merger->merged;
	const struct task_origin origin = { member, (uint32_t)(task - member->trace->tasks.items) };
	const struct trace_task added = { merged_record(merger, task),
		                          .has_ended = task->has_ended };

	if (!ARRAY_PUSH(&merged->task_origins, origin) || !ARRAY_PUSH(&merged->tasks, added))
		return false;

	struct trace_task *copy = &ARRAY_LAST(&merged->tasks);
	FOR_EACH(chunk, &task->chunks)
		if (!ARRAY_PUSH(&copy->chunks, header_of(member, chunk)))
			return false;
	FOR_EACH(block, &task->stack_blocks)
		if (!ARRAY_PUSH(&copy->stack_blocks, header_of(member, block)))
			return false;
	FOR_EACH(former, &task->former_names)
		if (!ARRAY_PUSH(&copy->former_names,
		                (struct former_name){ merged_time(member, former->until),
		                                      labelled(merger, former->name) }))
			return false;
	return true;
}

bool merge_tasks(struct trace *merged)
{
	struct task_merger merger = { .merged = merged };

	FOR_EACH(member, &merged->members) {
		merger.member = member;
		member->tasks = pool_alloc(&merged->pool,
		                           (member->trace->tasks.count + 1) * sizeof(uint32_t));
		merger.failed |= !member->tasks;
		FOR_EACH(task, &member->trace->tasks)
			if (!merger.failed && !add_task(&merger, task))
				merger.failed = true;
		map_free(&merger.ids);
	}
	map_free(&merger.taken_ids);
	string_map_free(&merger.images);
	if (merger.failed)
		return false;
	trace_put_in_order(merged);
	for (uint32_t task = 0; task < merged->tasks.count; task++) {
		const struct task_origin origin = origin_of_task(merged, task);

		origin.member->tasks[origin.task] = task;
	}
	return true;
}
