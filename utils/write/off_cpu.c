#include "write/off_cpu.h"

enum {
	PERIODS_PER_BLOCK = 1 << 16,
	WORTH_COMPRESSING = 64, /* periods */
};

static void write_periods(struct trace_writer *writer, const struct task_record *task,
                          const struct off_cpu_period *periods, size_t count)
{
	AUTO_BUFFER struct buffer body = { 0 };
	uint64_t time = periods->start;

	for (const struct off_cpu_period *period = periods; period < periods + count; period++) {
		PUT_NUMBERS(&body, period->start - time, period->end - period->start,
		            (uint64_t)period->cpu << 1 | period->was_preempted);
		time = period->end;
	}

	struct block_header header = {
		.kind = BLOCK_OFF_CPU,
		.unpacked_size = count >= WORTH_COMPRESSING ? (uint32_t)body.size : 0,
		.task = task->id,
		.pid = task->pid,
		.tid = task->tid,
		.first_time = periods->start,
		.last_time = time,
	};
	write_to_calls(writer, &header, &body);
}

void write_off_cpu(struct trace_writer *writer, const struct task_record *task,
                   const struct off_cpu_period *periods, size_t count)
{
	for (size_t done = 0; done < count; done += PERIODS_PER_BLOCK)
		write_periods(writer, task, periods + done, MIN(count - done, PERIODS_PER_BLOCK));
}
