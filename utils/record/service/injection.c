#include "record/service/injection.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/output.h"
#include "instruction.h"
#include "process/seccomp.h"
#include "record/adoption.h"
#include "record/events/waits.h"
#include "record/recorder.h"
#include "record/signals.h"
#include "record/trace_start.h"

#define PATIENCE (30 * SECOND)

static void warn_of_module(void *context, const char *sentence)
{
	struct recorder *recorder = context;

	diagnostics_warn(&recorder->diagnostics, "a module is not traced: %s", sentence);
}

/* A child that was forked before its parent had the hooks has joined, but lacks them. */
static bool is_followed(const struct recorder *recorder, const struct target *target)
{
	return target->is_recorded && target->resident.seal == recorder->arena.seal &&
	       target->resident.has_hooks;
}

bool is_left_out(const struct recorder *recorder, pid_t pid)
{
	struct target target;
	struct error ignored;

	target_open(&target, pid, false, recorder->settings->runtime_path, &ignored);

	bool is_out = !is_followed(recorder, &target) && !target_is_between_programs(&target) &&
	              living_thread_of(pid);
	target_close(&target);
	return is_out;
}

static int check_target(struct recorder *recorder, const struct target *target, bool is_alone,
                        struct error *error)
{
	struct attachment *attachment = &recorder->attachment;

	if (target->is_recorded && target->resident.seal != recorder->arena.seal)
		return fail(error,
		            "process %d is being recorded already; end that recording, or change "
		            "it with 'tracery live -p %d'",
		            target->pid, target->pid);
	if (!is_alone)
		return fail(error, "another tracery is attaching to process %d; end that one first",
		            target->pid);
	return check_seccomp(
		&(struct seccomp_check){ target->pid, .finisher = target->resident.finisher,
	                                 .is_static = target->is_static,
	                                 .receives_arena = attachment->arena_file >= 0 ||
	                                                   attachment->first_pids.count > 1,
	                                 .is_forced = recorder->settings->takes_risks,
	                                 .forbids_describing = &attachment->may_be_sandboxed },
		error);
}

static int plan_modules(struct recorder *recorder, struct joining *joining, struct error *error)
{
	struct image *image = joining->image = calloc(1, sizeof(*image));

	if (!image)
		return fail_memory(error);
	if (target_open_modules(&joining->target, &recorder->planner, image, warn_of_module,
	                        recorder, error) < 0)
		return -1;
	if (recorder->phase == PHASE_STARTING)
		recorder_begin_trace(recorder, image);

	FOR_EACH(load, &image->loads)
		if (recorder->trace && !image_plan(image, &recorder->planner, load->module).next)
			return fail_memory(error);
	return 0;
}

void prepare_joining(struct recorder *recorder, struct joining *joining)
{
	struct target *target = &joining->target;
	bool is_alone = control_listen(&recorder->control, joining->pid);
	struct error error;
	int result =
		target_open(target, joining->pid, false, recorder->settings->runtime_path, &error);

	if ((result == 0 && is_followed(recorder, target)) ||
	    is_held_by_helper(&recorder->attachment, joining->pid))
		joining_finish(joining);
	else if (result < 0 || check_target(recorder, target, is_alone, &error) < 0 ||
	         plan_modules(recorder, joining, &error) < 0)
		joining_fail(recorder, joining, error.text, target_is_between_programs(target));
	else
		joining->stage = JOINING_IS_PREPARED;
}

static int answer(const struct joining *joining, uint64_t value, struct error *error)
{
	return write_all(joining->channel, &value, sizeof(value)) < 0
	               ? fail(error, HELPER_WAS_KILLED, joining->pid)
	               : 0;
}

static int share_arena(struct recorder *recorder, const struct joining *joining, uint64_t number,
                       struct error *error)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", joining->target.tid, (int)number);

	int descriptor = open(path, O_RDWR | O_CLOEXEC);
	if (descriptor < 0)
		return fail_errno(error, "cannot share memory with process %d", joining->pid);
	recorder->attachment.arena_file = descriptor;
	if (recorder_open_arena(recorder, descriptor) < 0) {
		recorder->phase = PHASE_REFUSED;
		*error = *recorder->error;
		return -1;
	}
	ring_on_signals(&recorder->arena.header->doorbell);
	return answer(joining, recorder->arena.seal, error);
}

/* The task of the borrowed thread, or of one that has sent a mark. */
static const struct task *first_task(const struct recorder *recorder, const struct joining *joining)
{
	FOR_EACH(task, &recorder->tasks.all)
		if ((*task)->consumer.image == joining->image && (*task)->owner.pid == joining->pid)
			return *task;
	return NULL;
}

static int note_joined(struct recorder *recorder, struct joining *joining, struct error *error)
{
	adopt_new_rings(recorder);
	if (!first_task(recorder, joining))
		return fail(error, "the runtime in process %d could not get a buffer",
		            joining->pid);
	if (!recorder->arena.header->repatch_state)
		repatch_take_over(recorder);
	if (recorder->attachment.may_be_sandboxed)
		__atomic_store_n(&recorder->arena.header->may_be_sandboxed, true, __ATOMIC_RELAXED);
	joining->start = clock_now(&recorder->clock);
	joining->stage = JOINING_GETS_HOOKS;
	return answer(joining, joining->start, error);
}

static uint32_t hooked_function_at(const struct image *image, const struct walked_frame *frame)
{
	const struct loaded_module *load = image_module_at(image, frame->pc);
	const struct plan *plan = load ? (const struct plan *)load->plan.next : NULL;
	uint64_t offset = plan ? frame->pc - load->bias - plan->lowest_address : 0;
	const struct plan_function *function = plan ? plan_function_at(plan, offset) : NULL;

	/* One that has not begun will call its hook. */
	return function && !(frame->was_interrupted && offset <= function->entry) ? function->id
	                                                                          : 0;
}

/* `frames` go outwards from the caller, which is the trampoline if a signal has made the call. */
static uint32_t kind_of_caller(const struct task *task, const struct walked_frame *frames,
                               size_t count)
{
	if (frames[0].was_interrupted || (count > 1 && frames[1].was_interrupted))
		return CALLER_SIGNAL;
	return stack_depth(task->consumer.nest.stack) ? CALLER_HOOKED : CALLER_UNHOOKED;
}

/* One may already have jumped to code whose end is not awaited, so none is sure to have an exit. */
static void enter_open_calls(const struct joining *joining, struct task *task,
                             const struct walked_frame *frames, size_t count)
{
	for (size_t caller = count; caller-- > 1;) {
		uint32_t function = hooked_function_at(task->consumer.image, &frames[caller - 1]);

		if (function)
			nest_enter(&task->consumer.nest, frames[caller].sp - sizeof(uint64_t),
			           event_tag(&task->recorder->consumers, function, joining->start) |
			                   TAG_NO_EXIT |
			                   kind_of_caller(task, frames + caller, count - caller),
			           joining->start, NULL);
	}
}

static void adopt_thread(struct recorder *recorder, const struct joining *joining, pid_t tid,
                         const struct buffer *body)
{
	const struct thread_state *state = (const struct thread_state *)body->data;
	const struct task *model = first_task(recorder, joining);
	AUTO_BUFFER struct buffer name = { 0 };

	if (!model)
		return;

	struct ring_owner owner = model->owner;
	owner.tid = tid;
	owner.parent_tid = tid == owner.pid ? 0 : owner.pid;
	read_proc_file(&name, tid, "comm");
	snprintf(owner.name, sizeof(owner.name), "%.*s", (int)MAX(name.size, 1) - 1,
	         buffer_text(&name));
	owner.stack_low = state->stack.low;
	owner.stack_high = state->stack.high;
	recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(
		&attached_image(&recorder->attachment, joining->token)->stacks, state->stack);

	struct task *task = adopt_running_thread(recorder, &owner);
	if (!task)
		return;
	enter_open_calls(joining, task, (const struct walked_frame *)(state + 1),
	                 (body->size - sizeof(*state)) / sizeof(struct walked_frame));
	note_earlier_wait(task, state, joining->start);
}

static void note_done(struct recorder *recorder, struct joining *joining, uint64_t longest_stop)
{
	struct attachment *attachment = &recorder->attachment;

	if (!joining->follows_exec) {
		attachment->joined_count++;
		recorder->result->longest_stop = MAX(recorder->result->longest_stop, longest_stop);
		recorder->diagnostics.is_out_of_memory |=
			!ARRAY_PUSH(&attachment->newcomers, joining->pid);
	}
	joining_finish(joining);
}

static void take_message(struct recorder *recorder, struct joining *joining)
{
	AUTO_BUFFER struct buffer body = { 0 };
	struct message message = joining_receive(joining, &body);
	struct error error;

	joining->deadline = 0;
	if ((message.kind == MESSAGE_ARENA &&
	     share_arena(recorder, joining, message.value, &error) < 0) ||
	    (message.kind == MESSAGE_JOINED && note_joined(recorder, joining, &error) < 0))
		joining_fail(recorder, joining, error.text,
		             target_is_between_programs(&joining->target));
	else if (message.kind == MESSAGE_FAILED)
		joining_fail(recorder, joining, buffer_text(&body), message.value);
	else if (message.kind == MESSAGE_AGAIN)
		joining->stage = JOINING_GETS_RUNTIME;
	else if (message.kind == MESSAGE_THREAD)
		adopt_thread(recorder, joining, (pid_t)message.value, &body);
	else if (message.kind == MESSAGE_DONE)
		note_done(recorder, joining, message.value);
}

/* The constructors of a new program may take any time. */
void follow_joining(struct recorder *recorder, struct joining *joining)
{
	struct error error;

	while (has_helper(joining) && is_readable(joining->channel, 0))
		take_message(recorder, joining);
	if (!has_helper(joining) || joining->follows_exec)
		return;
	if (!joining->deadline)
		joining->deadline = monotonic_time() + PATIENCE;
	if (monotonic_time() < joining->deadline)
		return;
	fail(&error,
	     "process %d does not finish loading the runtime: one of its threads holds a lock of "
	     "the "
	     "loader or the allocator; the thread that was borrowed goes back to its work once "
	     "that "
	     "is free",
	     joining->pid);
	joining_fail(recorder, joining, error.text, false);
}
