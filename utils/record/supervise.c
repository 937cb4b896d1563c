/* Recording a program that the recorder starts, until it and its descendants have ended. */
#include <fcntl.h>
#include <sys/wait.h>

#include "record/inject.h"
#include "record/launch.h"
#include "record/proc.h"
#include "record/recorder.h"

#define SLEEP_AFTER_PROGRAM (2 * MILLISECOND)
#define PATIENCE SECOND

/* A program that exits does so in one of its calls. One that is killed may have been quiet for
 * long. */
static void note_program_end(struct recorder *recorder, bool was_killed)
{
	uint64_t now = clock_now(&recorder->clock);

	if (recorder->phase != PHASE_RECORDING)
		return;
	adopt_new_rings(recorder);
	FOR_EACH(entry, &recorder->tasks) {
		struct task *task = *entry;

		if (task->owner.pid != recorder->result->pid || task->has_execed)
			continue;
		refresh_name(task);
		drain_task(task, UINT64_MAX);
		task->process->end_time =
			was_killed ? now : MAX(task->process->end_time, task->nest.time);
	}
}

/* Besides the program, there may be static programs that stop at their exec. */
static void reap_children(struct recorder *recorder)
{
	struct record_result *result = recorder->result;
	siginfo_t info;

	while (info.si_pid = 0,
	       waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && info.si_pid) {
		struct rusage usage;
		struct error error;
		int status;

		if (info.si_pid == result->pid && info.si_code != CLD_TRAPPED)
			note_program_end(recorder, info.si_code != CLD_EXITED);
		if (wait4(info.si_pid, &status, __WALL, &usage) < 0)
			break;
		if (WIFSTOPPED(status)) {
			if (handle_seized_stop(info.si_pid, status,
			                       recorder->settings->runtime_path,
			                       recorder->arena.variable, &error) < 0)
				recorder_warn(recorder, "%s", error.text);
		} else if (info.si_pid == result->pid) {
			result->has_run = true;
			result->wait_status = status;
			result->usage = usage;
		}
	}
}

static bool is_traced(const struct recorder *recorder, pid_t pid)
{
	FOR_EACH(task, &recorder->tasks)
		if ((*task)->owner.pid == pid)
			return true;
	return pid == recorder->result->pid;
}

/* The terminal, and a program that signals its own group, reach the program without our help. */
static void pass_on_signals(struct recorder *recorder)
{
	struct caught_signal caught;

	while (next_caught_signal(&caught)) {
		if (takes_as_snapshot(recorder, caught.number) ||
		    (caught.sender && is_traced(recorder, caught.sender)))
			continue;
		if (recorder->result->has_run) {
			recorder_warn(recorder, "the recording was ended while processes that the "
			                        "program had started still ran");
			recorder_stop(recorder);
		} else if (caught.sender) {
			kill(recorder->result->pid, caught.number);
		}
	}
}

static bool has_live_descendants(struct recorder *recorder)
{
	if (recorder->phase != PHASE_RECORDING)
		return false;
	/* In this order: a process announces its exec before it lets go of the arena. */
	if (arena_is_in_use(&recorder->arena))
		return true;
	FOR_EACH(exec, &recorder->execs)
		if (is_living(exec->pid))
			return true;
	return false;
}

/* So that the trace can be read, or moved, while the program runs on. */
static void conclude_early(struct recorder *recorder)
{
	recorder_conclude(recorder);
	trace_writer_free(recorder->trace);
	recorder->planner.trace = recorder->trace = NULL;
	if (isatty(STDERR_FILENO))
		recorder->settings->tell("the recording has ended; the program runs on");
}

static void run(struct recorder *recorder)
{
	uint64_t start = monotonic_time(), patience_ends = 0;

	for (;;) {
		recorder_serve(recorder);
		if (recorder->phase == PHASE_STOPPED && recorder->settings->duration &&
		    recorder->trace) {
			recorder->result->elapsed = monotonic_time() - start;
			conclude_early(recorder);
		}
		pass_on_signals(recorder);
		reap_children(recorder);
		if (recorder->result->has_run) {
			uint64_t now = monotonic_time();

			if (!patience_ends) {
				recorder->result->elapsed = now - start;
				patience_ends = now + PATIENCE;
			}
			if (!has_live_descendants(recorder))
				return;
			if (now > patience_ends && isatty(STDERR_FILENO)) {
				recorder->settings->tell(
					"the program has ended, but processes that it started "
					"still run; Ctrl-C ends the recording");
				patience_ends = UINT64_MAX;
			}
		}
		recorder_sleep(recorder,
		               recorder->result->has_run ? SLEEP_AFTER_PROGRAM : LONGEST_SLEEP);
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

static int launch_and_record(struct recorder *recorder, const char *path,
                             const struct program *program)
{
	const struct record_settings *settings = recorder->settings;
	AUTO_CLOSE int runtime = choose_runtime_path(recorder);
	struct saved_signals signals;
	struct launch launch = { path, program, buffer_text(&recorder->runtime_path),
		                 recorder->arena.variable, &signals };
	int status = -1;

	(void)runtime;
	catch_signals(&signals, &recorder->arena.header->doorbell);
	recorder->result->pid = launch_program(&launch, settings, recorder->error);
	if (recorder->result->pid > 0) {
		recorder_raise_priority(settings);
		control_listen(recorder, getpid());
		run(recorder);
		status = recorder->result->has_trace ? 0 : recorder_conclude(recorder);
	}
	restore_signals(&signals);
	return status;
}

int start_and_record(struct recorder *recorder)
{
	const char *name = recorder->settings->argv[0];
	AUTO_FREE char *path = find_program(name, recorder->error);
	struct program program;

	/* These get ready on another core meanwhile. No thread can start while capstone loads. */
	if (path && !recorder->settings->events.omits_defaults)
		perf_warm_up();
	if (path && !(recorder->planner.disassembler = disassembler_create()))
		return fail_memory(recorder->error);
	if (!path || inspect_program(path, name, &program, recorder->error) < 0 ||
	    recorder_open_arena(recorder, -1) < 0)
		return -1;
	return launch_and_record(recorder, path, &program);
}
