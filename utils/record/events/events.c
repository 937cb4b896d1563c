#include "record/events/events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "consume/kernel_events.h"
#include "consume/probe_events.h"
#include "plan/data_sites.h"
#include "protocol/resident.h"
#include "record/events/prematch.h"
#include "record/events/samples.h"
#include "record/ordering.h"
#include "record/recorder.h"

enum {
	SWITCH_BUFFERS = 2 << 20, /* for all CPUs: each page of it takes time at the start */
	BURST_BUFFERS = 2 << 20,
	TRACEPOINT_BUFFERS = 64 << 20,
	MIN_SHARES = 8,
};

/* A bit for each kind of the scheduler's events that an option leaves out, and no -E names. */
static unsigned omitted_kinds(const struct recorder *recorder)
{
	const struct event_settings *settings = &recorder->settings->events;
	unsigned kinds = 0;

	for (enum kernel_event_kind kind = 0; kind < KERNEL_TRACEPOINT; kind++) {
		const bool is_switch = kernel_event_kinds[kind].flags & TRACE_OFF_CPU;
		const char *name = is_switch ? BLOCKED_NAME : kernel_event_kinds[kind].name;
		bool is_omitted = is_switch ? settings->omits_switches : settings->omits_defaults;

		FOR_EACH(pattern, &recorder->planner.settings.filter->events)
			if (!pattern->is_in_kernel &&
			    event_pattern_matches(pattern, "linux", strchr(name, ':') + 1))
				is_omitted = false;
		kinds |= (unsigned)is_omitted << kind;
	}
	return kinds;
}

static void watch_scheduler(struct recorder *recorder, const pid_list *tids)
{
	const unsigned omitted = recorder->consumers.omitted_kernel_events =
		omitted_kinds(recorder);
	const bool omits_switches = omitted >> KERNEL_BLOCKED & 1;
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
		                              .config = PERF_COUNT_SW_DUMMY,
		                              .exclude_kernel = true,
		                              .exclude_hv = true,
		                              .context_switch = !omits_switches,
		                              .task = true,
		                              .comm = true };
	int cause = omitted != (1U << KERNEL_TRACEPOINT) - 1 &&
	                            perf_watch(&recorder->kernel.perf, attributes, tids) < 0
	                    ? errno
	                    : 0;
	AUTO_BUFFER struct buffer fact = { 0 };

	if (omits_switches)
		buffer_put_text(&fact, "left out by --no-sched, --no-event, -C or -L; record again "
		                       "without these");
	else if (cause)
		put_perf_refusal(&fact, cause, 2);
	else
		buffer_put_text(&fact, "yes");
	if (cause)
		perf_close(&recorder->kernel.perf);
	write_info(recorder->trace, (const char *[]){ OFF_CPU_FACT, buffer_text(&fact) }, 1);
}

static bool wants_kernel(const struct recorder *recorder)
{
	return recorder->settings->events.has_system_calls ||
	       filter_has_tracepoints(recorder->planner.settings.filter);
}

bool events_need_filtered_roots(const struct recorder *recorder)
{
	const struct filter *filter = recorder->planner.settings.filter;

	for (enum kernel_event_kind kind = 0; kind < KERNEL_TRACEPOINT; kind++)
		if (filter_names_exactly(filter, kernel_event_kinds[kind].name))
			return true;
	return wants_kernel(recorder);
}

static size_t buffer_size(const struct recorder *recorder)
{
	size_t all = wants_kernel(recorder) ? TRACEPOINT_BUFFERS : SWITCH_BUFFERS;
	size_t given = recorder->settings->events.kernel_buffer;

	size_t cpus = (size_t)get_nprocs_conf();
	struct rlimit locked = { 0 };

	/* Threads that all wake at once keep the recorder from the CPU, however few CPUs there are.
	 */
	getrlimit(RLIMIT_MEMLOCK, &locked);
	size_t for_bursts = MIN(locked.rlim_cur / 2, BURST_BUFFERS) / cpus;

	return given ? given : MAX(all / MAX(cpus, MIN_SHARES), for_bursts);
}

static void measure_runtime(struct recorder *recorder)
{
	struct elf_file *runtime =
		elf_file_open(recorder->settings->runtime_path, &(struct error){ "" });

	recorder->consumers.runtime_size = runtime ? elf_file_export(runtime, RESIDENT_SYMBOL) : 0;
	elf_file_close(runtime);
}

static void watch_kernel(struct recorder *recorder, const pid_list *tids)
{
	struct filter *filter = recorder->planner.settings.filter;

	if (recorder->settings->events.has_system_calls)
		watch_system_calls(&recorder->kernel, tids);
	if (recorder->settings->events.kernel_depth > 1 || filter->kernel_triggers.count)
		watch_kernel_functions(
			&recorder->kernel,
			&(struct function_graph_settings){
				filter, (unsigned)MAX(recorder->settings->events.kernel_depth, 1),
				recorder->settings->clock, recorder->kernel.perf.wanted_size,
				recorder->arena.header },
			tids);
	if (filter_has_tracepoints(filter))
		watch_tracepoints(&recorder->kernel, filter, tids);
}

void events_start(struct recorder *recorder, const pid_list *pids)
{
	pid_list tids = { 0 };
	struct rlimit limit;

	recorder->consumers.was_off = recorder->planner.settings.filter->starts_off;
	recorder->kernel.perf =
		(struct perf){ recorder->settings->clock, .wanted_size = buffer_size(recorder) };
	/* The program has its own limit by now. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	measure_runtime(recorder);
	FOR_EACH(pid, pids)
		list_threads(&tids, *pid);
	watch_scheduler(recorder, &tids);
	if (wants_kernel(recorder))
		watch_kernel(recorder, &tids);
	/* Last, since locked memory and descriptors may run out. */
	start_sampling(recorder, &tids);
	free(tids.items);
	events_prematch(recorder);
}

bool events_are_wanted(const struct recorder *recorder)
{
	const struct filter *filter = recorder->planner.settings.filter;

	return filter->may_match_zones || filter->events.count || wants_kernel(recorder);
}

void recorder_filter_anew(struct recorder *recorder)
{
	judge_pseudo_functions_again(&recorder->consumers.functions);
	judge_python_functions_again(&recorder->python);
	events_prematch(recorder);
	filter_settle(recorder->planner.settings.filter);
	recorder->planner.settings.filter->revision++;
	recorder->is_filtered = true;
	FOR_EACH(task, &recorder->tasks.all)
		(*task)->consumer.nest.record_filter.is_filtered = true;
}

void events_note_module(struct recorder *recorder, const struct module *module)
{
	if (!module->has_marks || !has_toggles(module->file))
		return;
	recorder->needs_runtime_toggle = true;
	ordering_end(recorder);
	if (recorder->arena.header->repatch_state)
		repatch_take_over(recorder);
	if (!recorder->is_filtered)
		recorder_filter_anew(recorder);
}

void events_begin_task(struct task *task)
{
	struct kernel *kernel = &task->recorder->kernel;

	/* The kernel knows a thread of another PID namespace by another number. */
	if (!kernel->perf.buffers.count || task->owner.foreign_ids)
		return;

	/* A thread that has not been swept yet may have had the same tid. */
	struct kernel_queue *kernel_queue = kernel_queue_of(&kernel->queues, task->owner.tid);
	if (kernel_queue && !kernel_queue->has_task) {
		kernel_queue->has_task = true;
		task->consumer.kernel_queue = kernel_queue;
	}
}

void events_end_task(struct task *task)
{
	struct recorder *recorder = task->recorder;
	uint64_t finish = recorder->arena.header->finish_ticks;

	counters_close(&task->counters);
	if (!task->consumer.kernel_queue)
		return;
	store_last_kernel_events(&task->consumer,
	                         finish ? clock_time_of(&recorder->clock, finish) : UINT64_MAX,
	                         task->process->end_time, task->has_execed);
}

static void tell_of_pattern(struct recorder *recorder, const struct event_pattern *pattern)
{
	diagnostics_tell(&recorder->diagnostics,
	                 "-E '%s' matched no %s; --list-event shows what there is", pattern->text,
	                 pattern->is_in_kernel ? "tracepoint"
	                                       : "SDT probe (a tracepoint needs @kernel)");
}

static void tell_of_variable(struct recorder *recorder, const struct watched_variable *variable)
{
	if (variable->size)
		diagnostics_tell(&recorder->diagnostics,
		                 "-W var:%s: it has %" PRIu64
		                 " bytes, and only up to 8 can be watched",
		                 variable->name, variable->size);
	else
		diagnostics_tell(&recorder->diagnostics,
		                 "-W var:%s: no module has a global variable of that name in its "
		                 "symbol table",
		                 variable->name);
}

static void tell_of_unread(struct recorder *recorder)
{
	FOR_EACH(function, &recorder->planner.functions) {
		if (function->pseudo_flags && (function->rule.actions & ACTION_READ)) {
			recorder->settings->tell(
				"read= works on functions only, and not on the zones, "
				"marks or system calls that it matched");
			return;
		}
	}
}

/* The recorder hears of these when the program has long gone on. */
static void warn_of_idle_switches(struct recorder *recorder)
{
	FOR_EACH(function, &recorder->planner.functions)
		if ((function->pseudo_flags & ~TRACE_ZONE) &&
		    (function->rule.actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH)))
			diagnostics_warn(
				&recorder->diagnostics,
				"trace_on, trace_off and finish did not act on the system calls, "
				"events or marks that they matched; give them to replay instead");
}

void events_conclude(struct recorder *recorder)
{
	const struct filter *filter = recorder->planner.settings.filter;
	const struct perf *perf = &recorder->kernel.perf;
	char count[32] = "some";

	if (!recorder->trace)
		return;
	warn_of_probes(&recorder->consumers);
	tell_of_unread(recorder);
	warn_of_idle_switches(recorder);
	if (recorder->consumers.news.has_tangled_zones)
		diagnostics_warn(
			&recorder->diagnostics,
			"some zones are cut short or have another's time, since they did not "
			"nest; in a coroutine, end a TRACERY_ZONE before a co_await or "
			"co_yield, and begin another after it");
	FOR_EACH(pattern, &filter->events)
		if (!pattern->match_count)
			tell_of_pattern(recorder, pattern);
	FOR_EACH(variable, &filter->variables)
		if (!variable->is_found)
			tell_of_variable(recorder, variable);
	if (perf->lost_count)
		snprintf(count, sizeof(count), "at least %" PRIu64, perf->lost_count);
	if (perf->lost_count || perf->lost_until || recorder->kernel.graph.has_lost_records)
		diagnostics_warn(
			&recorder->diagnostics,
			"%s of the kernel's records of context switches and events are missing, "
			"since they came too fast; raise --kernel-buffer, or try --rt-prio",
			count);
}
