#include "record/events/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "record/recorder.h"

enum {
	MAX_TEXT_SIZE = 512, /* the numbers that are needed come first */
	MAX_KEPT_DESCRIPTOR = 256,
};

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

/* The file stays open, since opening it costs several times as much as reading it. */
static bool read_thread_file(char text[MAX_TEXT_SIZE], struct task *task, enum counter_kind kind)
{
	int *descriptor = &task->counters.descriptors[kind][0];

	if (!*descriptor) {
		char path[64];

		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", task->owner.pid,
		         task->owner.tid, kind == COUNTER_MEMORY ? "statm" : "stat");
		*descriptor = 1 + open(path, O_RDONLY | O_CLOEXEC);
	}

	ssize_t size = *descriptor ? pread(*descriptor - 1, text, MAX_TEXT_SIZE - 1, 0) : -1;
	text[MAX(size, 0)] = '\0';
	/* Many threads must not use up the descriptors that the trace needs. */
	if (size >= 0 && *descriptor > MAX_KEPT_DESCRIPTOR) {
		close(*descriptor - 1);
		*descriptor = 0;
	}
	return size >= 0;
}

/* This and the next three return an errno, or 0. */
static int read_memory_use(struct task *task, uint64_t *numbers)
{
	char text[MAX_TEXT_SIZE], *next = text;

	if (!read_thread_file(text, task, COUNTER_MEMORY))
		return errno;
	for (size_t i = 0; i < MAX_NUMBERS_READ; i++)
		numbers[i] = strtoull(next, &next, 10) * (uint64_t)(getpagesize() / 1024);
	return 0;
}

static int read_faults(struct task *task, uint64_t *numbers)
{
	char text[MAX_TEXT_SIZE];

	if (!read_thread_file(text, task, COUNTER_FAULTS))
		return errno;

	/* The faults are fields 10 and 12, and the name in field 2 may hold anything. */
	char *next = strrchr(text, ')');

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
