#include "record/service/repatch.h"

#include <stdio.h>

#include "base/futex.h"
#include "base/units.h"
#include "consume/drain.h"
#include "process/helper_process.h"
#include "process/refusal.h"
#include "record/recorder.h"

#define RETRY_AFTER (2 * MILLISECOND)
#define PATIENCE_AT_THE_END (10 * SECOND)

enum {
	RULES_OF_THE_RUNTIME =
		ACTION_CONDITION | ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH,
	MAX_ROUNDS_FOR_A_WAITER = 20,
};

static void revise(void *context, struct plan_function *function)
{
	const struct recorder *recorder = ((const struct task *)context)->recorder;
	const struct repatch_state *repatch_state = &recorder->repatch_state;

	if (function->id >= recorder->planner.functions.count)
		return;

	const struct traced_function *traced = &recorder->planner.functions.items[function->id];
	bool is_suspended = repatch_state->has_ended || traced->descent ||
	                    (repatch_state->are_hooks_out && !traced->stays_hooked);
	if (repatch_state->rules_revision)
		function->rule = traced->rule;
	function->flags = (uint8_t)((function->flags & ~FUNCTION_SUSPENDED) |
	                            (is_suspended ? FUNCTION_SUSPENDED : 0) |
	                            (traced->may_lose_exit ? FUNCTION_ENDS_AT_CALLER : 0));
	/* Only a timed entry awaits the end of its call. */
	function->may_be_ordered &= !traced->may_lose_exit;
	function->descent =
		traced->descent && repatch_state->has_ended ? DOWN_TO_UNHOOKED : traced->descent;
}

static const struct plan *find_plan(void *context, uint64_t address)
{
	const struct task *task = context;
	const struct loaded_module *load = image_module_at(task->consumer.image, address);

	return load ? (const struct plan *)load->plan.next : NULL;
}

/* The job is for the task's process, or for a child that it has forked. */
static enum outcome rehook_for(const struct task *task, struct rehook *job)
{
	struct recorder *recorder = task->recorder;
	bool leaves = is_attached(recorder) && recorder->repatch_state.has_ended;

	job->seal = recorder->arena.seal;
	job->change = (struct change_request){ leaves ? CHANGE_REMOVE : CHANGE_REVISE,
		                               recorder->repatch_state.has_ended,
		                               leaves ? NULL : revise, find_plan, (void *)task };

	uint64_t start = monotonic_time(), *longest = &recorder->repatch_state.longest_change;
	enum outcome outcome =
		is_attached(recorder)
			? rehook_in_helper(
				  job, control_listener_for(&recorder->control, job->pids.items[0]))
			: rehook(job);
	*longest = MAX(*longest, monotonic_time() - start);
	recorder->result->longest_stop = MAX(recorder->result->longest_stop, job->longest_stop);
	if (job->skipped_modules)
		diagnostics_warn(&recorder->diagnostics,
		                 "the hooks of some modules could not be changed, since "
		                 "something else has changed their code");
	return outcome;
}

static bool shares_memory(const struct task *left, const struct task *right)
{
	return left->owner.process == right->owner.process && !right->has_execed &&
	       !right->owner.foreign_ids;
}

/* Returns whether there is no more to do for it. */
static bool rehook_process_of(const struct task *task, uint64_t now)
{
	struct recorder *recorder = task->recorder;
	struct repatch_state *repatch_state = &recorder->repatch_state;
	struct rehook job = { .resident = task->owner.resident,
		              .has_new_repatch_state =
		                      task->process->revision < repatch_state->rules_revision &&
		                      !repatch_state->has_ended };

	FOR_EACH(other, &recorder->tasks.all)
		if (shares_memory(task, *other) && !is_listed(&job.pids, (*other)->owner.pid) &&
		    living_thread_of((*other)->owner.pid))
			recorder->diagnostics.is_out_of_memory |=
				!ARRAY_PUSH(&job.pids, (*other)->owner.pid);

	enum outcome outcome = job.pids.count ? rehook_for(task, &job) : OUTCOME_GONE;
	struct error cause;
	FOR_EACH(other, &recorder->tasks.all) {
		if (*other != task && !shares_memory(task, *other))
			continue;
		(*other)->process->rehook_time = now + RETRY_AFTER;
		if (outcome != OUTCOME_BUSY)
			(*other)->process->revision = repatch_state->revision;
	}
	if (outcome == OUTCOME_REFUSED) {
		repatch_state->was_refused = true;
		fail_ptrace(job.pids.items[0], &cause);
		diagnostics_warn(&recorder->diagnostics,
		                 "the hooks could not be changed while the program ran: %s",
		                 cause.text);
	}
	free(job.pids.items);
	return outcome != OUTCOME_BUSY;
}

/* Returns whether all have the present revision. */
static bool rehook_all(struct recorder *recorder, uint64_t now, bool is_urgent)
{
	bool are_done = true;

	FOR_EACH(task, &recorder->tasks.all) {
		const struct process *process = (*task)->process;

		if (process->revision == recorder->repatch_state.revision || (*task)->has_execed)
			continue;
		if ((!is_urgent && now < process->rehook_time) ||
		    is_held_by_helper(&recorder->attachment, (*task)->owner.pid))
			are_done = false;
		else if (!rehook_process_of(*task, now))
			return false;
	}
	return are_done;
}

void repatch_note_load(struct task *task)
{
	task->recorder->repatch_state.next_choice = 0;
	task->process->revision = 0;
	task->process->rehook_time = clock_now(&task->recorder->clock) + WORTH_A_STOP;
}

void repatch_take_over(struct recorder *recorder)
{
	const struct filter *filter = recorder->planner.settings.filter;
	bool needs_rules = (filter->actions & RULES_OF_THE_RUNTIME) ||
	                   recorder->arena.header->is_off || recorder->needs_runtime_toggle;

	__atomic_store_n(&recorder->arena.header->repatch_state,
	                 needs_rules ? REPATCHED_BY_RULES : REPATCHED_PLAINLY, __ATOMIC_SEQ_CST);
}

/*
 * While tracing is off, the functions with rules stay hooked, and so do those of the calls that are
 * open, whose exits are yet to come. Fewer will do as those end, so this is repeated ever more
 * rarely.
 */
static void choose_what_stays(struct recorder *recorder, uint64_t now)
{
	struct repatch_state *repatch_state = &recorder->repatch_state;
	size_t count = 0;

	FOR_EACH(task, &recorder->tasks.all)
		drain_ring(&(*task)->consumer, UINT64_MAX);
	FOR_EACH(function, &recorder->planner.functions)
		function->stays_hooked = function->rule.actions & ACTIONS_ON_OTHERS;
	FOR_EACH(task, &recorder->tasks.all)
		if ((*task)->consumer.nest.space)
			nest_keep_hooks(&(*task)->consumer.nest);
	planner_follow_tail_calls(&recorder->planner);
	FOR_EACH(function, &recorder->planner.functions)
		count += function->stays_hooked;
	repatch_state->revision += count != repatch_state->staying_count;
	repatch_state->staying_count = count;
	repatch_state->next_choice = now + MAX(now - repatch_state->hooks_out_since, WORTH_A_STOP);
}

/* Returns whether a thread is waiting for the hooks to come back. */
static bool follow_switch(struct recorder *recorder, uint64_t now)
{
	struct repatch_state *repatch_state = &recorder->repatch_state;
	uint32_t *state = &recorder->arena.header->is_off;

	if (*state != TRACING_OFF || !repatch_state->off_since)
		repatch_state->off_since = *state == TRACING_OFF ? now : 0;
	if (*state == TRACING_OFF &&
	    (now - repatch_state->off_since >= WORTH_A_STOP || recorder->control.client >= 0))
		__sync_bool_compare_and_swap(state, TRACING_OFF, TRACING_UNHOOKED);

	uint32_t seen = __atomic_load_n(state, __ATOMIC_SEQ_CST);
	if (repatch_state->are_hooks_out != (seen == TRACING_UNHOOKED)) {
		repatch_state->are_hooks_out = seen == TRACING_UNHOOKED;
		repatch_state->revision++;
		repatch_state->hooks_out_since = repatch_state->next_choice = now;
	}
	if (repatch_state->are_hooks_out &&
	    (now >= repatch_state->next_choice || recorder->control.client >= 0))
		choose_what_stays(recorder, now);
	return seen == TRACING_WANTED;
}

/* A vfork child's wait could never end, since its parent cannot be stopped before that. */
static void release_overdue_waiters(struct recorder *recorder)
{
	if (++recorder->repatch_state.rounds_waited < MAX_ROUNDS_FOR_A_WAITER)
		return;
	diagnostics_warn(&recorder->diagnostics,
	                 "some calls after a trace_on are missing: the hooks came back late, since "
	                 "a thread could not be stopped, as happens during a vfork");
	release_waiters(&recorder->arena.header->is_off);
}

bool update_hooks(struct recorder *recorder, uint64_t now)
{
	bool is_wanted = follow_switch(recorder, now);
	bool is_done = rehook_all(recorder, now, is_wanted || recorder->control.client >= 0);

	if (is_wanted && is_done)
		release_waiters(&recorder->arena.header->is_off);
	else if (is_wanted)
		release_overdue_waiters(recorder);
	if (recorder->arena.header->is_off != TRACING_WANTED)
		recorder->repatch_state.rounds_waited = 0;
	return is_done;
}

static void rehook_alone(const struct task *task, pid_t pid)
{
	rehook_for(task, &(struct rehook){ { &pid, 1, 1 }, .resident = task->owner.resident });
}

/* One that was forked in the last moment has the hooks, and no ring yet. */
static void rehook_children_of(const struct task *task)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char name[48];

	snprintf(name, sizeof(name), "task/%d/children", task->owner.tid);
	read_proc_file(&text, task->owner.pid, name);

	char *rest = (char *)buffer_text(&text);
	for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10));)
		rehook_alone(task, child);
}

void repatch_end(struct recorder *recorder)
{
	uint64_t deadline = monotonic_time() + PATIENCE_AT_THE_END;

	recorder->repatch_state.has_ended = true;
	recorder->repatch_state.revision++;
	release_waiters(&recorder->arena.header->is_off);
	while (!rehook_all(recorder, 0, true)) {
		if (monotonic_time() > deadline) {
			diagnostics_warn(
				&recorder->diagnostics,
				"the program's threads could not all be stopped, so it keeps its "
				"hooks and is somewhat slower; attach again to remove them");
			return;
		}
		usleep(RETRY_AFTER / MICROSECOND);
	}
	FOR_EACH(task, &recorder->tasks.all) {
		if (!is_attached(recorder) || (*task)->owner.foreign_ids)
			continue;
		/* Its exec may have failed. */
		if ((*task)->has_execed)
			rehook_alone(*task, (*task)->owner.pid);
		rehook_children_of(*task);
	}
}
