/* perf-cpuN.dat: the kernel's records of context switches, and of tasks that start and end. */
#include <linux/perf_event.h>

#include "read/off_cpu.h"
#include "read/uftrace/data.h"

enum kind {
	BLOCKED,
	PREEMPTED,
	TASK_NEW,
	TASK_EXIT,
	TASK_NAME,
	RESUMED, /* these have no function of their own */
	EXEC_NAME,
};

static const struct trace_function functions[RESUMED] = {
	[BLOCKED] = { .name = BLOCKED_NAME, .kind = KIND_BLOCKED },
	[PREEMPTED] = { .name = PREEMPTED_NAME, .kind = KIND_PREEMPTED },
	[TASK_NEW] = { .name = "linux:task-new", .kind = KIND_DEFAULT_EVENT },
	[TASK_EXIT] = { .name = "linux:task-exit", .kind = KIND_DEFAULT_EVENT },
	[TASK_NAME] = { .name = "linux:task-name",
	                .kind = KIND_DEFAULT_EVENT,
	                .signature = &text_signature },
};

/* The thread and the time, with which every record ends. */
struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
};

static bool take_record(struct uftrace_data *data, const struct perf_event_header *header,
                        struct bytes body, uint32_t cpu)
{
	struct sample_id id;

	body.end -= sizeof(id);
	memcpy(&id, body.end, sizeof(id));

	struct perf_note note = { .time = id.time, .tid = id.tid, .cpu = cpu, .name = "" };
	switch (header->type) {
	case PERF_RECORD_SWITCH:
		note.kind = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? RESUMED
		            : header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PREEMPTED
		                                                                 : BLOCKED;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note.kind = header->type == PERF_RECORD_FORK ? TASK_NEW : TASK_EXIT;
		bytes_take(&body, 2 * sizeof(uint32_t));
		note.tid = (uint32_t)bytes_fixed(&body, 2 * sizeof(uint32_t));
		note.time = bytes_fixed(&body, sizeof(note.time));
		break;
	case PERF_RECORD_COMM:
		note.kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? EXEC_NAME : TASK_NAME;
		note.tid = (uint32_t)(bytes_fixed(&body, 2 * sizeof(uint32_t)) >> 32);
		note.name = bytes_string(&body);
		break;
	default:
		return true;
	}
	note.order = data->perf_notes.count;
	return note.time < data->earliest || note.time > data->latest ||
	       !map_get(&data->first_segments, note.tid) || ARRAY_PUSH(&data->perf_notes, note);
}

static bool load_perf_file(struct uftrace_data *data, const char *name)
{
	uint32_t cpu = (uint32_t)strtoul(name + strlen("perf-cpu"), NULL, 10);
	size_t size = 0;
	const char *contents = read_whole_file(data, name, &size);

	for (struct bytes rest = bytes_of(contents, size); bytes_left(&rest);) {
		struct perf_event_header header;
		size_t offset = size - bytes_left(&rest);

		memcpy(&header, &(uint64_t){ bytes_fixed(&rest, sizeof(header)) }, sizeof(header));

		struct bytes body = bytes_take(&rest, header.size - sizeof(header));
		if (rest.failed || bytes_left(&body) < sizeof(struct sample_id))
			return trace_warn(
				data->trace,
				"%s/%s is damaged or cut short at byte %zu; later context "
				"switches are missing",
				data->trace->path, name, offset);
		if (!take_record(data, &header, body, cpu))
			return false;
	}
	return true;
}

static int by_thread_and_time(const void *left_note, const void *right_note)
{
	const struct perf_note *left = left_note, *right = right_note;

	return left->tid != right->tid     ? COMPARE(left->tid, right->tid)
	       : left->time != right->time ? COMPARE(left->time, right->time)
	                                   : COMPARE(left->order, right->order);
}

/* `first_function` is the function of kind 0. `last` is the thread's previous note, or NULL. */
static bool take_note(struct uftrace_data *data, struct segment *segment, uint32_t first_function,
                      const struct perf_note *note, const struct perf_note *last)
{
	struct trace_task *task = &data->trace->tasks.items[segment->task];
	struct kernel_event event = { note->time, note->time, first_function + note->kind, NULL };

	if (note->kind <= PREEMPTED || (note->kind == RESUMED && (!last || last->kind > PREEMPTED)))
		return true;
	if (note->kind == RESUMED) {
		event.start = last->time;
		event.function = first_function + last->kind;
		if (!ARRAY_PUSH(&task->off_cpu_periods,
		                (struct off_cpu_period){ event.start, event.end, note->cpu,
		                                         last->kind == PREEMPTED }))
			return false;
		if (event.end - event.start < data->min_time)
			return true;
	}
	if (note->kind == TASK_NAME || note->kind == EXEC_NAME) {
		if (note->kind == TASK_NAME &&
		    !ARRAY_PUSH(&task->former_names,
		                (struct former_name){ note->time, task->record.name }))
			return false;
		if (note->kind == TASK_NAME || !segment->ends_in_exec)
			task->record.name = note->name;
		event.function = first_function + TASK_NAME;
		event.text = pool_printf(&data->trace->pool, "comm=\"%s\"", note->name);
	}
	return ARRAY_PUSH(&segment->kernel_events, event);
}

static bool take_notes(struct uftrace_data *data)
{
	uint32_t first_function = (uint32_t)data->trace->functions.count;
	struct segment *segment = NULL;
	bool has_switches = false;

	for (size_t kind = 0; kind < COUNT_OF(functions); kind++) {
		struct trace_function function = functions[kind];

		function.module = MAX_MODULES;
		if (!add_function(data, function))
			return false;
	}
	ARRAY_SORT(&data->perf_notes, by_thread_and_time);
	FOR_EACH(note, &data->perf_notes) {
		const struct perf_note *last =
			segment && note[-1].tid == note->tid ? note - 1 : NULL;

		if (!last)
			segment = (struct segment *)(uintptr_t)map_get(&data->first_segments,
			                                               note->tid);
		while (note->time >= segment->until)
			segment = segment->next;
		has_switches |= note->kind == RESUMED;
		if (!take_note(data, segment, first_function, note, last))
			return false;
	}
	return !has_switches || string_map_set(&data->trace->info, OFF_CPU_FACT, (uintptr_t) "yes");
}

bool load_perf_files(struct uftrace_data *data)
{
	bool is_fine =
		for_each_file(data, "perf-cpu+([0-9]).dat", load_perf_file) && take_notes(data);

	free(data->perf_notes.items);
	return is_fine;
}
