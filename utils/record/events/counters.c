#include "record/events/counters.h"

#include <errno.h>
#include <stdio.h>

#include "record/recorder.h"

static const uint32_t hardware_counters[COUNTER_KINDS][2] = {
	[COUNTER_CYCLES] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS },
	[COUNTER_CACHE] = { PERF_COUNT_HW_CACHE_REFERENCES, PERF_COUNT_HW_CACHE_MISSES },
	[COUNTER_BRANCHES] = { PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_MISSES },
};

void counters_close(struct counters *counters)
{
	for (size_t kind = 0; kind < COUNTER_KINDS; kind++)
		for (size_t i = 0; i < 2; i++)
			if (counters->descriptors[kind][i] > 0)
				close(counters->descriptors[kind][i] - 1);
}

static bool read_thread_file(struct buffer *text, const struct task *task, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "task/%d/%s", task->owner.tid, name);
	return read_proc_file(text, task->owner.pid, path);
}

/* This and the next three return an errno, or 0. */
static int read_memory_use(const struct task *task, uint64_t *numbers)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!read_thread_file(&text, task, "statm"))
		return errno;

	char *next = (char *)buffer_text(&text);

	for (size_t i = 0; i < MAX_NUMBERS_READ; i++)
		numbers[i] = strtoull(next, &next, 10) * (uint64_t)(getpagesize() / 1024);
	return 0;
}

static int read_faults(const struct task *task, uint64_t *numbers)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!read_thread_file(&text, task, "stat"))
		return errno;

	/* The faults are fields 10 and 12, and the name in field 2 may hold anything. */
	char *next = strrchr(buffer_text(&text), ')');

	if (!next)
		return EINVAL;
	next += strnlen(next, strlen(") S"));
	for (int field = 4; field <= 12; field++) {
		uint64_t number = strtoull(next, &next, 10);

		if (field == 10 || field == 12)
			numbers[field == 10] = number;
	}
	return 0;
}

static int read_counters(struct task *task, enum counter_kind kind, uint64_t *numbers)
{
	int *descriptors = task->counters.descriptors[kind];

	for (size_t i = 0; i < 2; i++) {
		struct perf_event_attr attributes = { .type = PERF_TYPE_HARDWARE,
			                              .config = hardware_counters[kind][i],
			                              .exclude_kernel = true,
			                              .exclude_hv = true };

		/* As a group, so that the two count at the same times. */
		if (!descriptors[i])
			descriptors[i] = 1 + perf_open(attributes, task->owner.tid, -1,
			                               i ? descriptors[0] - 1 : -1);
		if (!descriptors[i] || read(descriptors[i] - 1, &numbers[i], sizeof(*numbers)) < 0)
			return errno;
	}
	return 0;
}

static int read_kind(struct task *task, enum counter_kind kind, uint64_t *numbers)
{
	if (task->owner.foreign_ids)
		return ESRCH;
	if (kind == COUNTER_MEMORY)
		return read_memory_use(task, numbers);
	if (kind == COUNTER_FAULTS)
		return read_faults(task, numbers);
	return read_counters(task, kind, numbers);
}

static void warn_of_kind(struct recorder *recorder, enum counter_kind kind, int cause)
{
	AUTO_BUFFER struct buffer reason = { 0 };

	if (cause == ESRCH)
		buffer_put_text(&reason, "a thread is in another PID namespace, or was killed");
	else if (kind < COUNTER_CYCLES)
		buffer_printf(&reason, "/proc cannot be read (%s)", strerror(cause));
	else if (cause == ENOENT || cause == EOPNOTSUPP)
		buffer_put_text(&reason,
		                "this machine has no such hardware counter, as is usual in "
		                "a virtual one");
	else
		put_perf_refusal(&reason, cause, 2);
	diagnostics_warn(&recorder->diagnostics, "read=%s is missing: %s", counter_names[kind],
	                 buffer_text(&reason));
}

void answer_counter_sample(struct task *task)
{
	unsigned wanted = task->recorder->planner.settings.filter->sampled_counters;
	struct raw_counter_sample counter_sample = { 0 };

	for (enum counter_kind kind = 0; kind < COUNTER_KINDS; kind++) {
		if (!(wanted >> kind & 1))
			continue;

		int cause = read_kind(task, kind, counter_sample.numbers[kind]);
		if (cause)
			warn_of_kind(task->recorder, kind, cause);
		else
			counter_sample.kinds |= 1U << kind;
	}
	memcpy(task->consumer.ring->mailbox.data, &counter_sample, sizeof(counter_sample));
}
