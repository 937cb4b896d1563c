#include "read/off_cpu.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "format/block.h"
#include "read/trace_private.h"

/*
 * A period that overlaps the previous one is left out. That happens if a file of the trace was
 * copied.
 */
static bool read_periods(struct trace_task *task, uint64_t time, struct bytes body)
{
	while (bytes_left(&body)) {
		struct off_cpu_period period = { .start = time + bytes_varint(&body) };

		period.end = time = period.start + bytes_varint(&body);

		uint64_t key = bytes_varint(&body);
		period.cpu = (uint32_t)(key >> 1);
		period.was_preempted = key & 1;
		if (body.failed || period.end < period.start ||
		    (task->off_cpu_periods.count &&
		     period.start < ARRAY_LAST(&task->off_cpu_periods).end))
			continue;
		if (!ARRAY_PUSH(&task->off_cpu_periods, period))
			return false;
	}
	return true;
}

static void add_time(struct off_cpu_time *sum, const struct off_cpu_period *period, uint64_t time)
{
	*(period->was_preempted ? &sum->preempted : &sum->blocked) += time;
}

static int by_first_time(const void *left, const void *right)
{
	return COMPARE(((const struct chunk *)left)->header.first_time,
	               ((const struct chunk *)right)->header.first_time);
}

static bool read_blocks(struct trace *trace, struct trace_task *task)
{
	AUTO_BUFFER struct buffer body = { 0 };

	ARRAY_SORT(&task->off_cpu_blocks, by_first_time);
	FOR_EACH(block, &task->off_cpu_blocks) {
		const struct trace_file *file = &trace->files.items[block->file];

		if (block_unpack_body(file->descriptor, block->offset, &block->header, &body)
		            ? !read_periods(task, block->header.first_time,
		                            bytes_of(body.data, body.size))
		            : !trace_warn(trace,
		                          "%s/%s is damaged at byte %" PRIu64
		                          ": thread %d lost some of its times off the CPU",
		                          trace->path, file->name, block->offset, task->record.tid))
			return false;
	}
	return true;
}

static bool copy_periods(struct trace_task *task, struct task_origin origin)
{
	FOR_EACH(own, &origin.member->trace->tasks.items[origin.task].off_cpu_periods) {
		struct off_cpu_period period = *own;

		period.start = merged_time(origin.member, period.start);
		period.end = merged_time(origin.member, period.end);
		if (!ARRAY_PUSH(&task->off_cpu_periods, period))
			return false;
	}
	return true;
}

static bool load_task(struct trace *trace, struct trace_task *task)
{
	const uint32_t index = (uint32_t)(task - trace->tasks.items);
	struct off_cpu_time sum = { 0 };

	if (!(is_merged(trace) ? copy_periods(task, origin_of_task(trace, index))
	                       : read_blocks(trace, task)))
		return false;
	FOR_EACH(period, &task->off_cpu_periods) {
		if (!ARRAY_PUSH(&task->off_cpu_sums, sum))
			return false;
		add_time(&sum, period, period->end - period->start);
	}
	return ARRAY_PUSH(&task->off_cpu_sums, sum);
}

bool off_cpu_is_loaded(const struct trace *trace)
{
	return trace->has_loaded_off_cpu;
}

int off_cpu_load(struct trace *trace, struct error *error)
{
	const char *fact = trace_info(trace, OFF_CPU_FACT);

	if (!equals(fact, "yes"))
		return fail(error, "%s has no context switches: %s", trace->path,
		            *fact ? fact : "its recorder did not record them; record it again");
	if (trace->has_loaded_off_cpu)
		return 0;
	FOR_EACH(member, &trace->members)
		if (off_cpu_load(member->trace, error) < 0)
			return -1;
	FOR_EACH(task, &trace->tasks)
		if (!load_task(trace, task))
			return fail_memory(error);
	trace->has_loaded_off_cpu = true;
	return 0;
}

size_t off_cpu_periods(const struct trace *trace, uint32_t task, uint64_t from, uint64_t to,
                       const struct off_cpu_period **periods)
{
	const struct trace_task *owner = &trace->tasks.items[task];
	size_t first = PARTITION_POINT(period, &owner->off_cpu_periods, period->end <= from);
	size_t end = PARTITION_POINT(period, &owner->off_cpu_periods, period->start < to);

	*periods = first < end ? &owner->off_cpu_periods.items[first] : NULL;
	return first < end ? end - first : 0;
}

struct off_cpu_time off_cpu_between(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to)
{
	const struct trace_task *owner = &trace->tasks.items[task];
	const struct off_cpu_period *first;
	size_t count = from < to ? off_cpu_periods(trace, task, from, to, &first) : 0;

	if (!count)
		return (struct off_cpu_time){ 0 };

	const struct off_cpu_period *last = first + count - 1;
	const struct off_cpu_time *sums =
		&owner->off_cpu_sums.items[first - owner->off_cpu_periods.items];
	struct off_cpu_time time = { sums[count].blocked - sums->blocked,
		                     sums[count].preempted - sums->preempted };

	add_time(&time, first, first->start - MAX(first->start, from));
	add_time(&time, last, MIN(last->end, to) - last->end);
	return time;
}
