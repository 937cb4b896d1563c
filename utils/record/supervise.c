#include "record/supervise.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "consume/drain.h"
#include "process/descriptors.h"
#include "process/inject_static.h"
#include "process/proc.h"
#include "record/adoption.h"
#include "record/ending.h"
#include "record/events/samples.h"
#include "record/kept_pid.h"
#include "record/recorder.h"

#define SLEEP_AFTER_PROGRAM (2 * MILLISECOND)
#define PATIENCE SECOND
#define STDERR_INTERVAL (50 * MILLISECOND)

struct supervision {
	struct recorder *recorder;
	struct relay relay;
	struct ending_watch watch; /* under --keep-pid */
	int stderr_place;          /* see let_go_of_stderr() */
	uint64_t next_stderr_check;
	bool was_stderr_unshared;
};

/* A program that exits does so in one of its calls. One that is killed may have been quiet for
 * long. */
static void note_program_end(struct recorder *recorder, bool was_killed)
{
	uint64_t now = clock_now(&recorder->clock);

	if (recorder->phase != PHASE_RECORDING)
		return;
	adopt_new_rings(recorder);
	collect_samples(recorder, now);
	FOR_EACH(entry, &recorder->tasks.all) {
		struct task *task = *entry;

		if (task->owner.pid != recorder->result->pid || task->has_execed)
			continue;
		refresh_name(task);
		drain_ring(&task->consumer, UINT64_MAX);
		task->process->last_seen = MAX(task->process->last_seen, task->consumer.nest.time);
		task->process->end_time = was_killed ? now : task->process->last_seen;
	}
}

/* The shell waits for the recorder, which therefore stops whenever the program does. */
static void stop_with_program(struct supervision *supervision, int signal)
{
	relay_watch_program(&supervision->relay, true);
	recorder_suspend(supervision->recorder, signal);
	relay_watch_program(&supervision->relay, false);
}

static void take_stop(struct supervision *supervision, const siginfo_t *info, int status)
{
	struct recorder *recorder = supervision->recorder;
	struct error error;

	if (info->si_code == CLD_STOPPED) {
		if (info->si_pid == recorder->result->pid)
			stop_with_program(supervision, WSTOPSIG(status));
	} else if (handle_seized_stop(info->si_pid, status, recorder->settings->runtime_path,
	                              recorder->arena.variable, &error) < 0) {
		diagnostics_warn(&recorder->diagnostics, "%s", error.text);
	}
}

static int snapshot_signal(const struct recorder *recorder)
{
	return recorder->settings->store.flight_size ? SNAPSHOT_SIGNAL : 0;
}

/* Besides the program and the relay, there may be static programs that stop at their exec. */
static void reap_children(struct supervision *supervision)
{
	struct recorder *recorder = supervision->recorder;
	struct record_result *result = recorder->result;
	siginfo_t info;

	while (info.si_pid = 0,
	       waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	               info.si_pid) {
		bool is_stop = info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED;
		bool is_end = !is_stop && info.si_pid == result->pid;
		struct rusage usage;
		int status;

		if (is_end) {
			note_program_end(recorder, info.si_code != CLD_EXITED);
			admit_signals(NULL, snapshot_signal(recorder));
			relay_end(&supervision->relay);
		}
		if (is_stop) {
			/* It may have been continued since, and even have ended. */
			if (waitid(P_PID, (id_t)info.si_pid, &info, WSTOPPED | WNOHANG | __WALL) ==
			            0 &&
			    info.si_pid)
				take_stop(supervision, &info, W_STOPCODE(info.si_status));
		} else if (wait4(info.si_pid, &status, __WALL, &usage) < 0) {
			break;
		} else if (is_end) {
			result->has_ended = result->has_status = result->has_usage = true;
			result->wait_status = status;
			result->usage = usage;
		} else if (info.si_pid == supervision->relay.pid) {
			supervision->relay.pid = -1;
		}
	}
}

/* Under --keep-pid the program is not our child. */
static void watch_program(struct supervision *supervision)
{
	struct recorder *recorder = supervision->recorder;
	struct record_result *result = recorder->result;

	if (result->has_ended || !has_ended(&supervision->watch))
		return;
	result->has_ended = true;
	result->has_status = read_wait_status(&supervision->watch, &result->wait_status);
	note_program_end(recorder, WIFSIGNALED(result->wait_status));
}

static bool is_traced(const struct recorder *recorder, pid_t pid)
{
	FOR_EACH(task, &recorder->tasks.all)
		if ((*task)->owner.pid == pid)
			return true;
	return pid == recorder->result->pid;
}

/* Until the program has ended, they are for it. The relay has seen to that. */
static void heed_signals(struct recorder *recorder)
{
	struct caught_signal caught;

	while (next_caught_signal(&caught)) {
		if (takes_as_snapshot(recorder, caught.number) || !recorder->result->has_ended ||
		    (caught.sender && is_traced(recorder, caught.sender)))
			continue;
		if (is_stop_signal(caught.number)) {
			recorder_suspend(recorder, caught.number);
		} else if (is_ending_signal(caught.number)) {
			diagnostics_warn(&recorder->diagnostics,
			                 "the recording was ended while processes that the "
			                 "program had started still ran");
			recorder_stop(recorder);
		}
	}
}

static bool does_anyone_share_stderr(const struct recorder *recorder)
{
	pid_t checked = recorder->result->pid;

	if (!recorder->result->has_ended && shares_stderr(living_thread_of(checked)))
		return true;
	FOR_EACH(task, &recorder->tasks.all) {
		const struct ring_owner *owner = &(*task)->owner;

		if (owner->foreign_ids)
			return true;
		if (owner->pid == checked || !is_living(owner->tid))
			continue;
		checked = owner->pid;
		if (shares_stderr(owner->tid))
			return true;
	}
	return false;
}

/* Many programs close it just before they exit, so it must be found closed twice. */
static void tend_stderr(struct supervision *supervision, uint64_t now)
{
	if (now < supervision->next_stderr_check)
		return;

	bool is_unshared = !does_anyone_share_stderr(supervision->recorder);
	supervision->next_stderr_check = now + STDERR_INTERVAL;
	if (is_unshared && supervision->was_stderr_unshared) {
		supervision->stderr_place = let_go_of_stderr();
		supervision->next_stderr_check = UINT64_MAX;
	}
	supervision->was_stderr_unshared = is_unshared;
}

static bool has_live_descendants(struct recorder *recorder)
{
	if (recorder->phase != PHASE_RECORDING)
		return false;
	/* In this order: a process announces its exec before it lets go of the arena. */
	if (arena_is_in_use(&recorder->arena))
		return true;
	FOR_EACH(exec, &recorder->tasks.execs)
		if (is_living(exec->pid))
			return true;
	return false;
}

static bool has_audience(const struct recorder *recorder)
{
	return !recorder->settings->keeps_pid && isatty(STDERR_FILENO);
}

/* So that the trace can be read, or moved, while the program runs on. */
static void conclude_early(struct recorder *recorder)
{
	recorder_conclude(recorder);
	trace_writer_free(recorder->trace);
	recorder->planner.trace = recorder->trace = NULL;
	if (has_audience(recorder))
		recorder->settings->tell("the recording has ended; the program runs on");
}

/* Returns whether to go on waiting for the program's descendants. */
static bool linger(struct recorder *recorder, uint64_t *patience_ends, uint64_t now)
{
	if (!has_live_descendants(recorder))
		return false;
	if (now > *patience_ends) {
		if (has_audience(recorder))
			recorder->settings->tell("the program has ended, but processes that it "
			                         "started still run; Ctrl-C ends the recording");
		unmark_pending_end(recorder->end_mark);
		*patience_ends = UINT64_MAX;
	}
	return true;
}

static void run(struct supervision *supervision)
{
	struct recorder *recorder = supervision->recorder;
	struct record_result *result = recorder->result;
	uint64_t start = monotonic_time(), patience_ends = 0;

	supervision->next_stderr_check =
		is_stderr_a_channel() ? start + STDERR_INTERVAL : UINT64_MAX;
	for (;;) {
		recorder_serve(recorder);
		if (recorder->phase == PHASE_STOPPED && recorder->settings->duration &&
		    recorder->trace) {
			result->elapsed = monotonic_time() - start;
			conclude_early(recorder);
		}
		heed_signals(recorder);
		relay_follow_program(&supervision->relay);
		reap_children(supervision);
		if (recorder->settings->keeps_pid) {
			if (recorder->phase == PHASE_REFUSED)
				return;
			watch_program(supervision);
		}

		uint64_t now = monotonic_time();
		if (result->has_ended && !patience_ends) {
			result->elapsed = now - start;
			patience_ends = now + PATIENCE;
		}
		if (result->has_ended && !linger(recorder, &patience_ends, now))
			return;
		tend_stderr(supervision, now);
		recorder_sleep(recorder, result->has_ended ? SLEEP_AFTER_PROGRAM : MAX_SLEEP);
	}
}

/* LD_PRELOAD has no way to quote a space or a colon. Returns a descriptor to keep open, or -1. */
static int choose_runtime_path(struct recorder *recorder)
{
	const char *path = recorder->settings->runtime_path;
	int descriptor = strpbrk(path, " :$") ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (descriptor >= 0)
		buffer_printf(&recorder->runtime_path, "/proc/%d/fd/%d", getpid(), descriptor);
	else
		buffer_put_text(&recorder->runtime_path, path);
	return descriptor;
}

/* `channel` leads to the process that is to become the program, or is -1. */
static int launch(struct supervision *supervision, const struct launch *launch, int channel)
{
	struct recorder *recorder = supervision->recorder;
	const struct record_settings *settings = recorder->settings;
	pid_t *pid = &recorder->result->pid;

	if (channel >= 0) {
		supervision->watch = ending_watch_open(*pid);
		admit_signals(NULL, snapshot_signal(recorder));
		return launch_in_place(launch, *pid, channel, recorder->error);
	}
	if ((*pid = launch_program(launch, settings, recorder->error)) < 0)
		return -1;
	relay_start(&supervision->relay, *pid, settings->argv);
	admit_signals(&supervision->relay, snapshot_signal(recorder));
	return 0;
}

static int launch_and_record(struct recorder *recorder, struct launch plan, int channel)
{
	const struct record_settings *settings = recorder->settings;
	AUTO_CLOSE int runtime = choose_runtime_path(recorder);
	struct supervision supervision = { recorder, .relay = NO_RELAY, .watch.descriptor = -1,
		                           .stderr_place = -1 };
	struct saved_signals signals;
	int status = -1;

	(void)runtime;
	plan.runtime_path = buffer_text(&recorder->runtime_path);
	plan.arena_variable = recorder->arena.variable;
	plan.signals = &signals;
	catch_signals(&signals, &recorder->arena.header->doorbell);
	if (launch(&supervision, &plan, channel) == 0) {
		/* A script may write to any of them. */
		let_go_of_inherited(settings->keeps_stdout, settings->store.tap);
		recorder_raise_priority(settings);
		control_listen(&recorder->control, getpid());
		run(&supervision);
		if (supervision.stderr_place >= 0)
			take_back_stderr(supervision.stderr_place);
		status = recorder->result->has_trace ? 0 : recorder_conclude(recorder);
	}
	admit_signals(NULL, 0);
	relay_end(&supervision.relay);
	ending_watch_close(&supervision.watch);
	restore_signals(&signals);
	return status;
}

int start_and_record(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	AUTO_FREE char *path = find_program(settings->argv[0], recorder->error);
	struct program program;
	struct launch plan = { .path = path, .program = &program };
	int channel = -1;

	if (!path || inspect_program(path, settings->argv[0], &program, recorder->error) < 0)
		return -1;
	if (program.is_script)
		note_script(&recorder->planner.settings.patched_programs);
	if (settings->keeps_addresses && !can_keep_addresses())
		diagnostics_warn(&recorder->diagnostics,
		                 "--no-randomize-addr had no effect: this system refuses the "
		                 "personality system call; in Docker, give --security-opt "
		                 "seccomp=unconfined");
	if (settings->keeps_pid) {
		recorder->result->pid = getpid();
		if ((channel = step_aside(&plan, settings, recorder->error)) < 0)
			return -1;
	}
	/* It gets ready on another core meanwhile. */
	if (!settings->events.omits_defaults)
		perf_warm_up();
	if (recorder_open_arena(recorder, -1) < 0)
		return -1;
	return launch_and_record(recorder, plan, channel);
}
