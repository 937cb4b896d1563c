/* A recording from its start to its end, whether the program was started or attached to. */
#include "record/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>

#include "base/futex.h"
#include "base/parallel.h"
#include "base/units.h"
#include "consume/drain.h"
#include "cpu.h"
#include "kernel/collect.h"
#include "process/proc.h"
#include "record/adoption.h"
#include "record/events/events.h"
#include "record/events/samples.h"
#include "record/facts.h"
#include "record/jit/jit.h"
#include "record/mailbox.h"
#include "record/ordering.h"
#include "record/resting.h"
#include "record/service/control_apply.h"
#include "record/service/snapshot.h"
#include "record/signals.h"
#include "record/trace_start.h"
#include "record/warnings.h"

#define SLOW_SYSTEM_CALL (10.0 * MICROSECOND)

enum {
	BUSY_THREAD_BYTES = 128 << 10 /* of its ring, in one turn */
};

void recorder_stop(struct recorder *recorder)
{
	if (recorder->phase != PHASE_RECORDING)
		return;
	adopt_new_rings(recorder);
	FOR_EACH(task, &recorder->tasks.all)
		drain_ring(&(*task)->consumer, UINT64_MAX);
	recorder->diagnostics.is_scribbled |= !arena_is_intact(&recorder->arena);
	recorder->phase = PHASE_STOPPED;
	arena_close(&recorder->arena);
	FOR_EACH(task, &recorder->tasks.all) {
		release_waiters(&(*task)->consumer.ring->mailbox.request);
		release_waiters(&(*task)->consumer.ring->waiting);
	}
	joinings_end(recorder);
	repatch_end(recorder);
	control_close(&recorder->control);
	/* What is written during a snapshot is beyond the size of --flight. */
	if (recorder->settings->store.flight_size)
		finish_tasks_without_open_calls(recorder);
	trace_writer_begin_snapshot(recorder->trace);
	finish_all_tasks(recorder);
	store_edge_counts(recorder);
	function_graph_stop(&recorder->kernel.graph);
	perf_close(&recorder->kernel.perf);
	samples_stop(&recorder->kernel.sampler);
	flush_samples(&recorder->samples, recorder->trace);
	jit_stop_sampling(recorder);
}

void end_recording_now(struct recorder *recorder, uint64_t now)
{
	if (recorder->phase != PHASE_RECORDING)
		return;
	adopt_new_rings(recorder);
	FOR_EACH(task, &recorder->tasks.all) {
		refresh_name(*task);
		(*task)->process->end_time = now;
		(*task)->consumer.nest.is_cut_off = true;
	}
	recorder_stop(recorder);
}

static void correct_clock(struct recorder *recorder)
{
	const struct tick_clock *clock = &recorder->clock;
	struct arena *header = recorder->arena.header;
	uint32_t turn = header->model_turn + 1;

	if (!clock_correct(&recorder->clock))
		return;
	header->models[turn & 1] =
		(struct counter_model){ clock->anchor.ticks, clock->anchor.time,
		                        (uint64_t)(0x1p32 / clock_length_of(clock, 1)) };
	header->slow_call_ticks = (uint32_t)(SLOW_SYSTEM_CALL / clock_length_of(clock, 1));
	__atomic_store_n(&header->model_turn, turn, __ATOMIC_RELEASE);
}

/* Acts on --duration, on `live -p`, on toggles and on a wish for a snapshot. */
static void serve_changes(struct recorder *recorder)
{
	struct repatch_state *repatch_state = &recorder->repatch_state;
	uint64_t now = clock_now(&recorder->clock);

	/* Hooking a large program takes seconds, which would leave nothing of the duration. */
	if (!repatch_state->end_time && recorder->settings->duration &&
	    recorder->arena.header->has_started)
		repatch_state->end_time = now + recorder->settings->duration;
	if (repatch_state->end_time && now >= repatch_state->end_time) {
		end_recording_now(recorder, now);
		return;
	}
	serve_control_request(recorder);
	descent_tend(recorder, now);
	tend_edge_counts(recorder, now);
	if (update_hooks(recorder, now))
		control_answer(&recorder->control, repatch_state->was_refused);
	if (__atomic_exchange_n(&recorder->arena.header->wants_snapshot, false, __ATOMIC_ACQUIRE))
		recorder->consumers.news.wants_snapshot = true;
	if (recorder->consumers.news.wants_snapshot)
		take_snapshot(recorder);
}

static void serve_program(struct recorder *recorder)
{
	correct_clock(recorder);

	/* After this, a fiber may have run on a thread that is not known yet. */
	uint64_t now = clock_now(&recorder->clock);

	kernel_collect(&recorder->kernel);
	adopt_new_rings(recorder);
	recorder->consumers.last_adoption.claims = &recorder->arena.header->claims;
	recorder->consumers.last_adoption.claims_seen = recorder->tasks.claims_seen;
	recorder->consumers.last_adoption.time = now;
	take_renames(recorder);
	collect_samples(recorder, now);
	kernel_queues_prune(&recorder->kernel.queues, now);
	let_quiet_tasks_rest(recorder);
	measure_load(recorder, now);
	recorder->has_busy_thread |= watch_rings(recorder, now);
	FOR_EACH(task, &recorder->tasks.stirring) {
		uint64_t tail = (*task)->consumer.tail;

		if (recorder->settings->budget && recorder->trace)
			budget_observe(*task);
		if (is_left_to_round(*task))
			continue;
		drain_ring_as_it_fills(&(*task)->consumer,
		                       (*task)->process->stacks.has_fibers ? now : UINT64_MAX);
		recorder->has_busy_thread |= (*task)->consumer.tail - tail >= BUSY_THREAD_BYTES ||
		                             (*task)->consumer.is_at_serial_event;
		answer_request(*task);
		arena_show_life(&recorder->arena);
	}
	if (recorder->phase != PHASE_RECORDING)
		return;
	sweep_tasks(recorder);
	if (recorder->diagnostics.is_out_of_memory)
		recorder->trace->error = ENOMEM;
	if (recorder->arena.header->finish_ticks || recorder->diagnostics.is_too_deep)
		recorder_stop(recorder);
	else
		serve_changes(recorder);
}

static void tend_tap(struct recorder *recorder)
{
	struct store_tap *tap = recorder->settings->store.tap;

	if (!tap || !recorder->trace || monotonic_time() < tap->due_time)
		return;
	FOR_EACH(task, &recorder->tasks.all)
		task_writer_flush(&(*task)->consumer.nest.record_filter.writer);
	tap->catch_up(tap);
}

/* A remote store has blocks to send even after the recording has stopped. */
static void tend_trace(struct recorder *recorder)
{
	const char *reason = recorder->trace ? trace_writer_tend(recorder->trace) : NULL;

	if (reason) {
		recorder->settings->tell(reason);
		recorder_stop(recorder);
	}
}

void recorder_serve(struct recorder *recorder)
{
	arena_stay_awake(&recorder->arena);
	recorder->has_busy_thread = false;
	if (recorder->phase <= PHASE_RECORDING)
		serve_program(recorder);
	tend_trace(recorder);
	tend_tap(recorder);
}

void recorder_sleep(struct recorder *recorder, uint64_t longest)
{
	uint64_t now = clock_now(&recorder->clock), end = recorder->repatch_state.end_time;

	if (recorder->consumers.news.wants_snapshot && recorder->phase == PHASE_RECORDING)
		return;
	if (end > now)
		longest = MIN(longest, end - now);
	if (recorder->draining.wants_round && recorder->phase == PHASE_RECORDING)
		drain_in_round(recorder, longest);
	else if (recorder->has_busy_thread)
		arena_doze(&recorder->arena);
	else
		arena_sleep(&recorder->arena, longest);
}

static enum patience usual_patience(const struct recorder *recorder)
{
	return is_attached(recorder) ? SOME_PATIENCE : ENDLESS_PATIENCE;
}

/* A program that stops with us may be continued a moment before we are, and must lose nothing. */
void recorder_suspend(struct recorder *recorder, int signal)
{
	uint32_t *patience = &recorder->arena.header->patience;

	__atomic_store_n(patience, is_attached(recorder) ? NO_PATIENCE : SOME_PATIENCE,
	                 __ATOMIC_SEQ_CST);
	recorder->was_suspended = true;
	stop_by_signal(signal);
	arena_stay_awake(&recorder->arena);
	__atomic_store_n(patience, usual_patience(recorder), __ATOMIC_SEQ_CST);
}

bool takes_as_snapshot(struct recorder *recorder, int signal)
{
	bool is_snapshot = signal == SNAPSHOT_SIGNAL && recorder->settings->store.flight_size;

	recorder->consumers.news.wants_snapshot |= is_snapshot;
	return is_snapshot;
}

void recorder_abandon(struct recorder *recorder)
{
	if (recorder->arena.header)
		recorder_stop(recorder);
	if (!recorder->trace)
		return;
	write_warning(recorder->trace, recorder->error->text);
	trace_writer_finish(recorder->trace);
}

int recorder_conclude(struct recorder *recorder)
{
	struct record_result *result = recorder->result;
	struct trace_writer *trace = recorder->trace;
	struct facts facts = { 0 };

	recorder_stop(recorder);
	finish_all_tasks(recorder);
	events_conclude(recorder);
	jit_conclude(recorder);
	report_warnings(recorder);
	tell_of_edge_counts(recorder);
	if (recorder->phase == PHASE_REFUSED)
		return -1;
	if (!trace) {
		recorder->settings->tell("nothing was recorded: the program ended, or its "
		                         "libraries failed to load, before the runtime started");
		return 0;
	}
	if (!recorder->planner.hooked_count && !recorder->planner.is_out_of_ids &&
	    !recorder->settings->plan.records_heap && !jit_has_frames(recorder) &&
	    !is_attached(recorder) && !filter_is_selective(recorder->settings->plan.filter))
		tell_of_nothing_hooked(recorder);
	add_end_facts(&facts, result);
	write_facts(recorder->trace, &facts);

	const char *failure = trace_writer_finish(trace);
	if (failure)
		recorder->settings->tell(failure);
	result->has_trace = true;
	result->call_count = trace->call_count;
	result->size = trace->total_size;
	return 0;
}

/* Every process on this kernel has the same vDSO, at an address of its own. */
static uint64_t vdso_clock_offset(void)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	char *function = vdso ? dlsym(vdso, VDSO_CLOCK_GETTIME) : NULL;

	return function ? (uintptr_t)function - getauxval(AT_SYSINFO_EHDR) : 0;
}

int recorder_open_arena(struct recorder *recorder, int descriptor)
{
	const struct record_settings *settings = recorder->settings;
	struct filter *filter = settings->plan.filter;
	struct arena_settings shared = {
		.ring_size = settings->ring_size,
		.use_cycle_counter = recorder->clock.uses_cycle_counter,
		.clock_id = settings->clock,
		.vdso_clock_offset = recorder->clock.uses_cycle_counter ? 0 : vdso_clock_offset(),
		.max_string = settings->max_string,
		.records_waits = settings->plan.records_waits,
		.names_descriptors = settings->events.has_system_calls,
		.never_waits = settings->store.flight_size != 0,
		.filters_on_entry = filter_acts_on_entry(filter),
		.names_ptracer = !is_attached(recorder) && yama_scope() == 1,
		.reads_only_faults = filter->sampled_counters == 1U << COUNTER_FAULTS,
		.has_spare_cpu = usable_cpus() > 1,
	};

	for (int number = 0; number <= MAX_SIGNAL; number++)
		recorder->needs_runtime_toggle |=
			(shared.signal_actions[number] = settings->signal_actions[number]) !=
			TOGGLE_NOTHING;
	shared.filters_on_entry |= recorder->needs_runtime_toggle;
	shared.sends_filtered_roots = filter->sends_filtered_roots =
		events_need_filtered_roots(recorder);
	recorder->is_filtered = shared.filters_on_entry || filter_is_selective(filter);
	shared.ordering = choose_ordering(recorder);
	shared.counters = settings->plan.line_patterns              ? COUNTERS_OF_EDGES
	                  : recorder->planner.settings.counts_calls ? COUNTERS_OF_CALLS
	                                                            : NO_COUNTERS;
	if (arena_create(&recorder->arena, &shared, descriptor, recorder->error) < 0)
		return -1;
	if (!known_names_init(&recorder->consumers.names, arena_names(&recorder->arena)))
		return fail(recorder->error, "out of memory");
	ordering_start(recorder);
	recorder->consumers.finish_ticks = &recorder->arena.header->finish_ticks;
	recorder->arena.header->models[0] =
		(struct counter_model){ recorder->clock.anchor.ticks, recorder->clock.anchor.time,
		                        0 };
	if (is_attached(recorder))
		correct_clock(recorder);
	recorder->arena.header->patience = usual_patience(recorder);
	recorder->arena.header->root = filter->root;
	recorder->arena.header->is_off = filter->starts_off;
	return 0;
}

void recorder_raise_priority(const struct record_settings *settings)
{
	if (settings->realtime_priority &&
	    sched_setscheduler(0, SCHED_FIFO,
	                       &(struct sched_param){ settings->realtime_priority }) < 0)
		settings->tell("--rt-prio needs CAP_SYS_NICE or a higher ulimit -r; "
		               "recording at normal priority");
}
