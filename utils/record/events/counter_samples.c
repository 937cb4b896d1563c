#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "record/recorder.h"

static const struct {
	const char *labels[MAX_NUMBERS_READ], *unit;
	uint32_t counters[2];
} kinds[COUNTER_KINDS] = {
	[COUNTER_MEMORY] = { { "vmsize", "vmrss", "shared" }, "KB", { 0 } },
	[COUNTER_FAULTS] = { { "major", "minor" }, "", { 0 } },
	[COUNTER_CYCLES] = { { "cycles", "instructions" },
	                     "",
	                     { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS } },
	[COUNTER_CACHE] = { { "refers", "misses" },
	                    "",
	                    { PERF_COUNT_HW_CACHE_REFERENCES, PERF_COUNT_HW_CACHE_MISSES } },
	[COUNTER_BRANCHES] = { { "branch", "misses" },
	                       "",
	                       { PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_MISSES } },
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
			                              .config = kinds[kind].counters[i],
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
	recorder_warn(recorder, "read=%s is missing: %s", counter_names[kind],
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
	memcpy(task->ring->mailbox.data, &counter_sample, sizeof(counter_sample));
}

static void put_ratio(struct buffer *out, enum counter_kind kind, const int64_t *growth)
{
	double ratio = growth[0] ? (double)growth[1] / (double)growth[0] : 0;

	if (kind == COUNTER_CYCLES)
		buffer_printf(out, " IPC=%.2f", ratio);
	else if (kind > COUNTER_CYCLES)
		buffer_printf(out, " %s=%.0f%%", kind == COUNTER_CACHE ? "hit" : "predict",
		              100 * (1 - ratio));
}

/* `first` is NULL for the first reading itself. */
static void put_counter_sample(struct task *task, const struct ring_message *note, unsigned wanted,
                               const struct raw_counter_sample *first,
                               const struct raw_counter_sample *counter_sample)
{
	for (enum counter_kind kind = 0; kind < COUNTER_KINDS; kind++) {
		AUTO_BUFFER struct buffer data = { 0 };
		int64_t growth[MAX_NUMBERS_READ] = { 0 };
		char name[32];

		if (!((wanted & counter_sample->kinds & (first ? first->kinds : wanted)) >> kind &
		      1))
			continue;
		for (size_t i = 0; i < MAX_NUMBERS_READ && kinds[kind].labels[i]; i++) {
			growth[i] = (int64_t)(counter_sample->numbers[kind][i] -
			                      (first ? first->numbers[kind][i] : 0));
			buffer_printf(&data, first ? "%s%s=%+" PRId64 "%s" : "%s%s=%" PRId64 "%s",
			              i ? " " : "", kinds[kind].labels[i], growth[i],
			              kinds[kind].unit);
		}
		if (first)
			put_ratio(&data, kind, growth);
		snprintf(name, sizeof(name), "%s:%s", first ? "diff" : "read", counter_names[kind]);
		put_event(task, note,
		          pseudo_function(&task->recorder->events.functions, name, TRACE_EVENT),
		          &data);
	}
}

static const struct traced_function *function_of(const struct task *task, const struct frame *frame)
{
	return &task->recorder->planner.functions.items[tag_id(frame->tag)];
}

/* One exit ends a chain of tail calls. Those with no result to wait for can end before it. */
static void put_differences(struct task *task, const struct ring_message *note,
                            const struct raw_counter_sample *counter_sample)
{
	struct nest *nest = &task->nest;
	struct stack *stack = nest->stack;
	uint64_t sp = stack->top->sp;

	/* The exit may be of a call that was not sent. */
	if (sp != note->sp && !(stack->top->tag & TAG_BY_NAME))
		return;
	for (size_t depth = stack_depth(stack); depth && stack->frames[depth].sp == sp; depth--) {
		const struct frame *frame = &stack->frames[depth];
		unsigned wanted = function_of(task, frame)->rule.sampled_counters;
		const struct frame_extra *extra =
			wanted && !is_zone(frame->tag) ? stack_extra(stack, depth) : NULL;

		while (extra && stack_depth(stack) > depth && !function_of(task, stack->top)->spec)
			close_frames(nest, stack_depth(stack) - 1, 0, note->time);
		if (extra)
			put_counter_sample(task, note, wanted,
			                   (const struct raw_counter_sample *)extra->words,
			                   counter_sample);
		if ((frame->tag & TAG_ZONE) == TAG_BY_NAME)
			break;
	}
}

bool take_counter_sample(struct task *task, struct ring_message *note)
{
	struct nest *nest = &task->nest;
	struct raw_counter_sample counter_sample;

	if (bytes_left(&note->words) != sizeof(counter_sample))
		return false;
	memcpy(&counter_sample, note->words.next, sizeof(counter_sample));
	if (tag_id(note->tag) == NOTE_LAST_SAMPLE) {
		nest_arrive(nest, note->sp, note->tag, note->time);
		put_differences(task, note, &counter_sample);
		return true;
	}

	unsigned wanted = stack_depth(nest->stack)
	                          ? function_of(task, nest->stack->top)->rule.sampled_counters
	                          : 0;
	struct frame_extra *extra =
		wanted && !is_zone(nest->stack->top->tag) ? stack_add_extra(nest->stack) : NULL;
	if (extra) {
		memcpy(extra->words, &counter_sample, sizeof(counter_sample));
		put_counter_sample(task, note, wanted, NULL, &counter_sample);
	}
	return true;
}
