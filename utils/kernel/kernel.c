#include "kernel/kernel.h"

#include <errno.h>
#include <stdio.h>

enum {
	WORD = sizeof(uint64_t),
	COMMON_FIELDS = 8, /* the bytes before a tracepoint's own fields */
	SLEEPING_FRAMES = 12,

	/* In the byte after a tracepoint's id. */
	IN_HARDIRQ = 0x08,
	IN_SOFTIRQ = 0x10,
};

static const char *const system_call_names[] = {
#include <system_calls.inc>
};

struct selection {
	struct kernel *kernel;
	struct filter *filter;
	const pid_list *tids;
};

/* All samples have the same parts. The first frame of a user's call chain tells whose code ran. */
static int watch_event(struct perf *perf, const pid_list *tids, uint32_t type, uint64_t config,
                       struct error *error)
{
	const bool is_switch =
		type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_CONTEXT_SWITCHES;
	struct perf_event_attr attributes = {
		.type = type,
		.config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
		               PERF_SAMPLE_RAW,
		.exclude_kernel = type == PERF_TYPE_SOFTWARE && !is_switch,
		.exclude_callchain_kernel = !is_switch,
		.exclude_callchain_user = is_switch,
		.sample_max_stack = is_switch ? SLEEPING_FRAMES : 2,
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

static int watch(struct perf *perf, const pid_list *tids, const struct tracepoint *tracepoint,
                 struct error *error)
{
	return watch_event(perf, tids, PERF_TYPE_TRACEPOINT, tracepoint->id, error);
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
	    (tracepoint.id != kernel->waking.id &&
	     watch(&kernel->perf, selection->tids, &tracepoint, &error) < 0))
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

#define HIDDEN_SYMBOLS "/proc/kallsyms hides the kernel's addresses; set kernel.kptr_restrict to 1"

static void watch_what_calls_do(struct kernel *kernel, const pid_list *tids)
{
	struct error error;

	if (watch_event(&kernel->perf, tids, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
	                &error) < 0)
		diagnostics_warn(kernel->diagnostics, "page faults are missing: %s", error.text);
	/* Without the kernel's word, readers infer who woke a thread. */
	if (tracepoint_read(&kernel->waking, "sched", "sched_waking", &kernel->pool, &error) < 0 ||
	    watch(&kernel->perf, tids, &kernel->waking, &error) < 0)
		kernel->waking.id = 0;
	if ((kernel_symbols_read(&kernel->symbols)
	             ? watch_event(&kernel->perf, tids, PERF_TYPE_SOFTWARE,
	                           PERF_COUNT_SW_CONTEXT_SWITCHES, &error)
	             : fail(&error, HIDDEN_SYMBOLS)) < 0)
		diagnostics_warn(kernel->diagnostics,
		                 "the places where threads slept in the kernel are missing: %s",
		                 error.text);
}

void watch_kernel_functions(struct kernel *kernel, const struct function_graph_settings *settings,
                            const pid_list *tids)
{
	struct error error;

	if ((!kernel->entry_id ? fail(&error, "they are recorded only with the system calls")
	     : !kernel->symbols.all.count
	             ? fail(&error, HIDDEN_SYMBOLS)
	             : function_graph_start(&kernel->graph, settings, tids, &error)) < 0)
		diagnostics_warn(kernel->diagnostics, "the kernel's functions are missing: %s",
		                 error.text);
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
	watch_what_calls_do(kernel, tids);
}

/* NULL if the thread is in none, or that has been stored already. */
static struct kernel_event *open_system_call(struct kernel_queue *kernel_queue)
{
	for (size_t i = kernel_queue->kernel_events.count;
	     kernel_queue->is_in_kernel && i-- > kernel_queue->first;)
		if (kernel_queue->kernel_events.items[i].kind == KERNEL_SYSTEM_CALL)
			return &kernel_queue->kernel_events.items[i];
	return NULL;
}

static void end_system_call(struct kernel_queue *kernel_queue, uint64_t number, int64_t result,
                            uint64_t time)
{
	struct kernel_event *call = open_system_call(kernel_queue);

	/* At the exit of sigreturn the kernel no longer knows the call's number, and reports -1. */
	if (call && (call->number == number || number == UINT64_MAX)) {
		call->end = time;
		call->result = result;
		call->has_returned = true;
	}
	kernel_queue->is_in_kernel = false;
}

/* An interrupt wakes threads in the name of whichever one it has come upon. */
static void note_waking(const struct tracepoint *waking, struct kernel_queue *kernel_queue,
                        struct bytes data)
{
	struct kernel_event *call = open_system_call(kernel_queue);
	struct bytes head = data;
	const unsigned flags = (uint8_t)(bytes_fixed(&head, sizeof(uint32_t)) >> 16);

	for (size_t i = 0; call && !call->woken && !(flags & IN_HARDIRQ) && i < waking->field_count;
	     i++) {
		struct bytes field = tracepoint_field_in(&waking->fields[i], data);

		if (equals(waking->fields[i].name, "pid"))
			call->woken = (pid_t)bytes_fixed(&field, sizeof(pid_t));
		call->woke_in_softirq = flags & IN_SOFTIRQ;
	}
}

static bool keep_data(const struct kernel *kernel, struct kernel_event *kernel_event,
                      struct bytes data)
{
	if (kernel_event_keep(kernel_event, data.next, bytes_left(&data)))
		return true;
	kernel->diagnostics->is_out_of_memory = true;
	return false;
}

static bool take_tracepoint(const struct kernel *kernel, struct kernel_queue *kernel_queue,
                            struct bytes data, uint64_t second_frame,
                            struct kernel_event *kernel_event)
{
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
		/* The vDSO makes this call for whoever reads a clock that it cannot read itself. */
		kernel_event->vdso_caller = number == SYS_clock_gettime ? second_frame : 0;
		return kernel_queue->is_in_kernel =
		               id == kernel->entry_id && keep_data(kernel, kernel_event, fields);
	}
	if (id == kernel->waking.id)
		note_waking(&kernel->waking, kernel_queue, data);
	if (!position)
		return false;

	const struct tracepoint *tracepoint = &kernel->tracepoints.items[position - 1];
	kernel_event->kind = KERNEL_TRACEPOINT;
	kernel_event->number = (uint32_t)position - 1;
	kernel_event->caller = strstr(tracepoint->name, "syscalls:") ? kernel_event->caller : 0;
	return keep_data(kernel, kernel_event, data);
}

/* A call chain begins with a word that says whose it is. A software event has raw data of zeros. */
bool take_sample(struct kernel *kernel, struct kernel_queue *kernel_queue, struct bytes sample,
                 struct kernel_event *kernel_event)
{
	const uint64_t address = bytes_fixed(&sample, WORD);

	bytes_take(&sample, WORD);

	struct bytes frames = bytes_take(&sample, bytes_fixed(&sample, WORD) * WORD);
	if (bytes_fixed(&frames, WORD) == PERF_CONTEXT_KERNEL) {
		kernel_queue->place = name_sleeping_place(&kernel->symbols, frames);
		return false;
	}
	kernel_event->caller = bytes_fixed(&frames, WORD);

	const struct bytes data = bytes_take(&sample, bytes_fixed(&sample, sizeof(uint32_t)));
	if (bytes_left(&data) >= COMMON_FIELDS)
		return take_tracepoint(kernel, kernel_queue, data, bytes_fixed(&frames, WORD),
		                       kernel_event);
	kernel_event->kind = KERNEL_PAGE_FAULT;
	kernel_event->address = address;
	return kernel_event->caller;
}

/* The row of a system call stands for the functions that only dispatch it. */
static bool is_dispatcher(const char *name)
{
	return equals(name, "do_syscall_64") || equals(name, "x64_sys_call") ||
	       equals(name, "do_el0_svc") || equals(name, "el0_svc_common") ||
	       equals(name, "invoke_syscall");
}

/* What the scheduler calls between the two records of a context switch counts as time off the CPU.
 */
bool take_function_record(const struct kernel *kernel, struct kernel_queue *kernel_queue,
                          const struct perf_record *record, struct kernel_event *kernel_event)
{
	struct kernel_symbol *symbol = kernel_symbol_at(&kernel->symbols, record->address);

	if (!symbol || is_dispatcher(symbol->name))
		return false;
	kernel_event->kind = KERNEL_FUNCTION;
	kernel_event->symbol = symbol;
	if (record->type == RECORD_FUNCTION_ENTRY)
		return !kernel_queue->off.start;
	for (size_t i = kernel_queue->kernel_events.count; i-- > kernel_queue->first;) {
		struct kernel_event *call = &kernel_queue->kernel_events.items[i];

		if (call->kind == KERNEL_FUNCTION && !call->has_returned &&
		    call->symbol == symbol) {
			call->end = record->time;
			call->has_returned = true;
			break;
		}
		if (call->kind == KERNEL_SYSTEM_CALL)
			break;
	}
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
	function_graph_stop(&kernel->graph);
	kernel_symbols_free(&kernel->symbols);
	perf_close(&kernel->perf);
	samples_stop(&kernel->sampler);
	kernel_queues_free(&kernel->queues);
	free(kernel->renames.items);
	free(kernel->tracepoints.items);
	map_free(&kernel->by_id);
	pool_free(&kernel->pool);
}
