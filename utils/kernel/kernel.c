#include "kernel/kernel.h"

#include <errno.h>
#include <stdio.h>

enum {
	WORD = sizeof(uint64_t),
	COMMON_FIELDS = 8, /* the bytes before a tracepoint's own fields */
};

static const char *const system_call_names[] = {
#include <system_calls.inc>
};

struct selection {
	struct kernel *kernel;
	struct filter *filter;
	const pid_list *tids;
};

/* The first frame of the call chain tells who made a system call. */
static int watch(struct perf *perf, const pid_list *tids, const struct tracepoint *tracepoint,
                 struct error *error)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracepoint->id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.exclude_callchain_kernel = true,
		.sample_max_stack = 1,
	};
	AUTO_BUFFER struct buffer reason = { 0 };

	if (perf_watch(perf, attributes, tids) == 0)
		return 0;
	if (errno == EINVAL && perf->clock != CLOCK_MONOTONIC && perf->clock != CLOCK_MONOTONIC_RAW)
		return fail(error,
		            "the kernel gives their times only with --clock mono or mono_raw");
	put_perf_refusal(&reason, errno, -1);
	return fail(error, "%s", buffer_text(&reason));
}

static void consider_tracepoint(void *context, const char *system, const char *name)
{
	const struct selection *selection = context;
	struct kernel *kernel = selection->kernel;
	struct tracepoint tracepoint = { 0 };
	struct error error;
	bool is_selected = false;

	FOR_EACH(pattern, &selection->filter->events)
		is_selected |=
			pattern->is_in_kernel && event_pattern_matches(pattern, system, name);
	if (!is_selected || (kernel->entry_id && equals(system, "raw_syscalls")))
		return;
	if (tracepoint_read(&tracepoint, system, name, &kernel->pool, &error) < 0 ||
	    watch(&kernel->perf, selection->tids, &tracepoint, &error) < 0)
		diagnostics_warn(kernel->diagnostics, "tracepoints of %s are missing: %s", system,
		                 error.text);
	else
		kernel->diagnostics->is_out_of_memory |=
			!ARRAY_PUSH(&kernel->tracepoints, tracepoint) ||
			!map_set(&kernel->by_id, tracepoint.id, kernel->tracepoints.count);
}

void watch_tracepoints(struct kernel *kernel, struct filter *filter, const pid_list *tids)
{
	struct selection selection = { kernel, filter, tids };
	struct error error;

	if (visit_tracepoints(consider_tracepoint, &selection, &error) == 0)
		return;
	diagnostics_warn(kernel->diagnostics, "the kernel's tracepoints are missing: %s",
	                 error.text);
	/*
	 * Count the patterns as matched, so that no second warning says that they matched nothing.
	 */
	FOR_EACH(pattern, &filter->events)
		pattern->match_count += pattern->is_in_kernel;
}

void watch_system_calls(struct kernel *kernel, const pid_list *tids)
{
	struct tracepoint entry, end;
	struct error error;

	if (tracepoint_read(&entry, "raw_syscalls", "sys_enter", &kernel->pool, &error) < 0 ||
	    tracepoint_read(&end, "raw_syscalls", "sys_exit", &kernel->pool, &error) < 0 ||
	    watch(&kernel->perf, tids, &entry, &error) < 0 ||
	    watch(&kernel->perf, tids, &end, &error) < 0) {
		diagnostics_warn(kernel->diagnostics, "system calls are missing: %s", error.text);
		return;
	}
	kernel->entry_id = entry.id;
	kernel->exit_id = end.id;
}

static void end_system_call(struct kernel_queue *kernel_queue, uint64_t number, int64_t result,
                            uint64_t time)
{
	for (size_t i = kernel_queue->kernel_events.count;
	     kernel_queue->is_in_kernel && i-- > kernel_queue->first;) {
		struct kernel_event *call = &kernel_queue->kernel_events.items[i];

		if (call->kind != KERNEL_SYSTEM_CALL)
			continue;
		/*
		 * At the exit of sigreturn the kernel no longer knows the call's number, and
		 * reports -1.
		 */
		if (call->number == number || number == UINT64_MAX) {
			call->end = time;
			call->result = result;
			call->has_returned = true;
		}
		break;
	}
	kernel_queue->is_in_kernel = false;
}

bool take_sample(const struct kernel *kernel, struct kernel_queue *kernel_queue,
                 struct bytes sample, struct kernel_event *kernel_event)
{
	bytes_take(&sample, WORD);
	for (uint64_t frames = bytes_fixed(&sample, WORD); frames && bytes_left(&sample); frames--)
		kernel_event->caller = bytes_fixed(&sample, WORD);

	const struct bytes data = bytes_take(&sample, bytes_fixed(&sample, sizeof(uint32_t)));
	struct bytes fields = data;
	uint32_t id = (uint16_t)bytes_fixed(&fields, COMMON_FIELDS);
	uint64_t position = map_get(&kernel->by_id, id);
	if (id == kernel->entry_id || id == kernel->exit_id) {
		uint64_t number = bytes_fixed(&fields, WORD);

		if (id == kernel->exit_id)
			end_system_call(kernel_queue, number, (int64_t)bytes_fixed(&fields, WORD),
			                kernel_event->end);
		kernel_event->kind = KERNEL_SYSTEM_CALL;
		kernel_event->number = (uint32_t)number;
		return kernel_queue->is_in_kernel = id == kernel->entry_id;
	}
	if (!position)
		return false;

	const struct tracepoint *tracepoint = &kernel->tracepoints.items[position - 1];
	kernel_event->kind = KERNEL_TRACEPOINT;
	kernel_event->number = (uint32_t)position - 1;
	kernel_event->caller = strstr(tracepoint->name, "syscalls:") ? kernel_event->caller : 0;
	if (kernel_event_keep(kernel_event, data.next, bytes_left(&data)))
		return true;
	kernel->diagnostics->is_out_of_memory = true;
	return false;
}

void name_system_call(char name[SYSTEM_CALL_NAME_SIZE], uint32_t number)
{
	if (number < COUNT_OF(system_call_names) && system_call_names[number])
		snprintf(name, SYSTEM_CALL_NAME_SIZE, "sys_%s", system_call_names[number]);
	else if (number < MAX_SYSTEM_CALLS)
		snprintf(name, SYSTEM_CALL_NAME_SIZE, "sys_%u", number);
	else
		snprintf(name, SYSTEM_CALL_NAME_SIZE, "sys_unknown");
}

void kernel_free(struct kernel *kernel)
{
	perf_close(&kernel->perf);
	samples_stop(&kernel->sampler);
	kernel_queues_free(&kernel->queues);
	free(kernel->renames.items);
	free(kernel->tracepoints.items);
	map_free(&kernel->by_id);
	pool_free(&kernel->pool);
}
