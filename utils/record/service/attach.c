#include "record/service/attach.h"

#include <sys/wait.h>

#include "base/parallel.h"
#include "base/units.h"
#include "record/ending.h"
#include "record/ordering.h"
#include "record/recorder.h"
#include "record/service/injection.h"
#include "record/signals.h"

#define ENDING_INTERVAL (2 * MILLISECOND)

struct watch_list {
	ARRAY(struct ending_watch) named; /* the processes of -p that have not ended */
	uint64_t next_look;
};

static void choose_first_processes(struct recorder *recorder, struct watch_list *watches)
{
	const struct record_settings *settings = recorder->settings;
	pid_list *pids = &recorder->attachment.first_pids;

	FOR_EACH(given, &settings->pids) {
		pid_t pid = process_of(*given);

		if (!is_listed(pids, pid))
			recorder->diagnostics.is_out_of_memory |=
				!ARRAY_PUSH(pids, pid) ||
				!ARRAY_PUSH(&watches->named, ending_watch_open(pid));
	}
	if (settings->takes_children)
		add_descendants(pids);
	FOR_EACH(pid, pids)
		joining_add(recorder, *pid);
}

static bool is_any_joining(const struct attachment *attachment, bool counts_execs)
{
	FOR_EACH(joining, &attachment->joinings)
		if ((*joining)->stage != JOINING_IS_OVER &&
		    (counts_execs || !(*joining)->follows_exec))
			return true;
	return false;
}

static bool is_traced(struct recorder *recorder, pid_t pid)
{
	const struct task *task = task_with_ids(recorder, pid, 0);

	/* One that was forked too early may have sent marks, but has inherited no calls. */
	return task && (task->has_execed || task->owner.fork_token ||
	                task->consumer.image->record.pid == pid);
}

/* A process passes its hooks on to a child only from the moment that it has them. */
static void choose_late_children(struct recorder *recorder)
{
	struct attachment *attachment = &recorder->attachment;
	pid_list *pids = &attachment->newcomers;
	size_t parent_count = pids->count;

	if (!parent_count || is_any_joining(attachment, false))
		return;
	if (recorder->settings->takes_children)
		add_descendants(pids);
	for (size_t i = parent_count; i < pids->count; i++)
		if (!is_listed(&attachment->first_pids, pids->items[i]) &&
		    !is_traced(recorder, pids->items[i]))
			joining_add(recorder, pids->items[i]);
	pids->count = 0;
}

/* All that are known are prepared before any starts, since a recorder that plans drains no ring. */
static void tend_joinings(struct recorder *recorder)
{
	struct attachment *attachment = &recorder->attachment;
	size_t running = 0;

	/* By position, since a failure may add another try. */
	for (size_t i = 0; i < attachment->joinings.count && recorder->phase <= PHASE_RECORDING;
	     i++) {
		struct joining *joining = attachment->joinings.items[i];

		if (joining->stage == JOINING_IS_DUE && monotonic_time() >= joining->not_before)
			prepare_joining(recorder, joining);
		follow_joining(recorder, joining);
		running += has_helper(joining) && !joining->follows_exec;
	}
	for (size_t i = 0; i < attachment->joinings.count && recorder->phase == PHASE_RECORDING;
	     i++) {
		/* The first process creates the arena. */
		if (attachment->joinings.items[i]->stage == JOINING_IS_PREPARED &&
		    running++ < (recorder->arena.header ? usable_cpus() : 1))
			joining_start(recorder, attachment->joinings.items[i]);
	}
	choose_late_children(recorder);
	joinings_sweep(attachment);
}

static bool is_told_to_stop(struct recorder *recorder)
{
	struct caught_signal caught;
	bool stops = false;

	while (next_caught_signal(&caught)) {
		if (is_stop_signal(caught.number))
			recorder_suspend(recorder, caught.number);
		stops |= !takes_as_snapshot(recorder, caught.number) &&
		         is_ending_signal(caught.number) && caught.number != SIGUSR1 &&
		         caught.number != SIGUSR2;
	}
	return stops;
}

static void note_end(struct recorder *recorder, const struct ending_watch *watch)
{
	struct record_result *result = recorder->result;
	int wait_status = 0;
	bool has_status = read_wait_status(watch, &wait_status);

	/* The result is about one process, and a crash matters most. */
	if (!result->has_ended || (WIFSIGNALED(wait_status) && !WIFSIGNALED(result->wait_status))) {
		result->pid = watch->pid;
		result->has_ended = true;
		result->has_status = has_status;
		result->wait_status = wait_status;
	}
	if (!has_status)
		diagnostics_tell(
			&recorder->diagnostics,
			"process %d has ended, or crashed: before Linux 6.15 only its parent "
			"can tell which",
			watch->pid);
	else if (WIFSIGNALED(wait_status))
		diagnostics_tell(&recorder->diagnostics, "process %d has ended, by signal %d (%s)",
		                 watch->pid, WTERMSIG(wait_status),
		                 strsignal(WTERMSIG(wait_status)));
	else
		diagnostics_tell(&recorder->diagnostics, "process %d has ended", watch->pid);
}

/* Returns whether any is left. The last stays in the list, since its calls are still open. */
static bool note_ends(struct recorder *recorder, struct watch_list *watches)
{
	uint64_t now = monotonic_time();
	bool is_any_left = false;

	if (now < watches->next_look)
		return true;
	watches->next_look = now + ENDING_INTERVAL;
	for (size_t i = watches->named.count; i-- > 0;) {
		struct ending_watch *watch = &watches->named.items[i];

		if (!has_ended(watch)) {
			is_any_left = true;
		} else if (watches->named.count > 1 || recorder->settings->takes_children) {
			if (watch->descriptor >= 0 || !recorder->attachment.has_failure)
				note_end(recorder, watch);
			control_drop_name(&recorder->control, watch->pid);
			ending_watch_close(watch);
			*watch = watches->named.items[--watches->named.count];
		}
	}
	return is_any_left ||
	       (recorder->settings->takes_children &&
	        (recorder->tasks.all.count || is_any_joining(&recorder->attachment, true)));
}

static void tell_of_children(struct recorder *recorder)
{
	const pid_list *named = &recorder->attachment.first_pids;
	AUTO_BUFFER struct buffer line = { 0 };
	pid_list pids = { 0 };
	size_t count = 0;

	FOR_EACH(pid, named)
		(void)ARRAY_PUSH(&pids, *pid);
	add_descendants(&pids);
	for (size_t i = named->count; i < pids.count; i++) {
		count +=
			!is_traced(recorder, pids.items[i]) && is_left_out(recorder, pids.items[i]);
		arena_show_life(&recorder->arena);
	}
	free(pids.items);
	if (!count)
		return;
	buffer_printf(&line,
	              "%zu child process%s already running, and %s not traced; add --children",
	              count, count > 1 ? "es were" : " was", count > 1 ? "are" : "is");
	recorder->settings->tell(buffer_text(&line));
	write_warning(recorder->trace, buffer_text(&line));
}

static void tell_of_start(struct recorder *recorder)
{
	const struct attachment *attachment = &recorder->attachment;
	size_t others = attachment->joined_count - 1;
	AUTO_BUFFER struct buffer line = { 0 };
	pid_t first = 0;

	FOR_EACH(task, &recorder->tasks.all)
		if (!first || (*task)->owner.pid == attachment->first_pids.items[0])
			first = (*task)->owner.pid;
	buffer_printf(&line, "attached to process %d", first ? first : recorder->result->pid);
	if (others)
		buffer_printf(&line, " and %zu other%s", others, others > 1 ? "s" : "");
	diagnostics_tell(&recorder->diagnostics, "%s%s", buffer_text(&line),
	                 recorder->settings->duration ? "" : "; Ctrl-C detaches");
	if (!recorder->settings->takes_children)
		tell_of_children(recorder);
}

/* Returns whether any process has got its hooks. */
static bool await_first_process(struct recorder *recorder)
{
	const struct attachment *attachment = &recorder->attachment;

	for (;;) {
		if (recorder->arena.header)
			recorder_serve(recorder);
		tend_joinings(recorder);
		if (attachment->joined_count || recorder->phase > PHASE_RECORDING ||
		    !is_any_joining(attachment, false))
			return attachment->joined_count;
		if (recorder->arena.header)
			arena_sleep(&recorder->arena, MILLISECOND);
		else
			usleep(MILLISECOND / MICROSECOND);
	}
}

static void record_until_end(struct recorder *recorder, struct watch_list *watches)
{
	uint64_t start = monotonic_time();
	bool has_started = false;

	if (recorder->attachment.has_failure)
		diagnostics_warn(&recorder->diagnostics, "process %d is not traced: %s",
		                 recorder->result->pid, recorder->error->text);
	recorder->result->pid = recorder->attachment.first_pids.items[0];
	control_listen(&recorder->control, getpid());
	for (;;) {
		bool is_joining = is_any_joining(&recorder->attachment, false);

		if (!has_started && !is_joining) {
			recorder->arena.header->has_started = has_started = true;
			tell_of_start(recorder);
		}
		recorder_serve(recorder);
		tend_joinings(recorder);
		if (recorder->phase != PHASE_RECORDING || is_told_to_stop(recorder) ||
		    (has_started && !note_ends(recorder, watches)))
			break;
		recorder_sleep(recorder, is_joining ? MILLISECOND : MAX_SLEEP);
	}
	recorder->result->elapsed = monotonic_time() - start;
	end_recording_now(recorder, clock_now(&recorder->clock));
}

int attach_and_record(struct recorder *recorder)
{
	struct watch_list watches = { 0 };
	struct saved_signals signals;
	uint32_t no_bell;

	recorder->planner.settings.is_attached = true;
	plan_for_ordering(recorder, choose_ordering(recorder));
	choose_first_processes(recorder, &watches);
	catch_signals(&signals, &no_bell);
	admit_signals(NULL, 0);
	fail(recorder->error, "the recording ended before any process had its hooks");

	bool has_joined = await_first_process(recorder);
	if (has_joined)
		record_until_end(recorder, &watches);
	/* Only now, since taking the hooks out may be what one has died of. */
	FOR_EACH(watch, &watches.named) {
		if (recorder->trace && is_ending(watch))
			note_end(recorder, watch);
		ending_watch_close(watch);
	}
	free(watches.named.items);
	if (!has_joined)
		recorder_abandon(recorder);

	int result = has_joined ? recorder_conclude(recorder) : -1;
	restore_signals(&signals);
	return result;
}
