#include "record/service/attach.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/output.h"
#include "base/units.h"
#include "cpu.h"
#include "instruction.h"
#include "process/helper_process.h"
#include "process/inject_running.h"
#include "process/seccomp.h"
#include "record/adoption.h"
#include "record/ending.h"
#include "record/mailbox.h"
#include "record/ordering.h"
#include "record/recorder.h"
#include "record/signals.h"
#include "record/trace_start.h"

#define PATIENCE (30 * SECOND)
#define POLL_INTERVAL (100 * MICROSECOND)

struct attachment {
	struct recorder *recorder;
	struct target target;
	int channel;
	struct ending_watch watch;
	struct saved_signals signals;
	struct ring_owner model; /* of the ring that the borrowed thread has claimed */
	uint64_t start;          /* of the calls that are open */
};

static void warn_of_module(void *context, const char *sentence)
{
	struct recorder *recorder = context;

	diagnostics_warn(&recorder->diagnostics, "a module is not traced: %s", sentence);
}

/* Everything slow is done first, so that no thread of the target waits for it. */
static int prepare(struct attachment *attachment)
{
	struct recorder *recorder = attachment->recorder;
	struct target *target = &attachment->target;
	struct image *image = recorder->prepared_image = calloc(1, sizeof(*image));

	if (!image)
		return fail_memory(recorder->error);
	if (target->is_static && !SPARE_TCB_OFFSET)
		return fail(recorder->error,
		            "process %d is linked statically, and on this CPU has no room for the "
		            "runtime's state; start it under tracery",
		            target->pid);
	recorder->planner.settings.ignores_compiled_hooks = true;
	plan_for_ordering(recorder, choose_ordering(recorder));
	if (target_open_modules(target, &recorder->planner, image, warn_of_module, recorder,
	                        recorder->error) < 0)
		return -1;
	recorder_begin_trace(recorder, image);

	struct neighbours neighbours = image_neighbours(image, &recorder->planner);
	FOR_EACH(load, &image->loads)
		if (recorder->trace &&
		    !planner_plan(&recorder->planner, load->module, &neighbours).next)
			return fail_memory(recorder->error);
	return recorder->trace ? 0 : -1;
}

static int fail_killed(const struct attachment *attachment)
{
	return fail(attachment->recorder->error, "the process that attaches to %d was killed",
	            attachment->target.pid);
}

static int answer(const struct attachment *attachment, uint64_t value)
{
	return write_all(attachment->channel, &value, sizeof(value)) < 0 ? fail_killed(attachment)
	                                                                 : 0;
}

static int share_arena(struct attachment *attachment, uint64_t number)
{
	struct recorder *recorder = attachment->recorder;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", attachment->target.tid, (int)number);

	AUTO_CLOSE int descriptor = open(path, O_RDWR | O_CLOEXEC);
	if (descriptor < 0)
		return fail_errno(recorder->error, "cannot share memory with process %d",
		                  attachment->target.pid);
	if (recorder_open_arena(recorder, descriptor) < 0)
		return -1;
	ring_on_signals(&recorder->arena.header->doorbell);
	return answer(attachment, recorder->arena.seal);
}

static int note_joined(struct attachment *attachment)
{
	struct recorder *recorder = attachment->recorder;

	/* Marks are live already. They stay in the rings until each thread's stack is known. */
	adopt_new_rings(recorder);
	if (!recorder->tasks.all.count)
		return fail(recorder->error, "the runtime in process %d could not get a buffer",
		            attachment->target.pid);
	attachment->model = recorder->tasks.all.items[0]->owner;
	attachment->start = clock_now(&recorder->clock);
	repatch_take_over(recorder);
	return answer(attachment, attachment->start);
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
static void enter_open_calls(const struct attachment *attachment, struct task *task,
                             const struct walked_frame *frames, size_t count)
{
	for (size_t caller = count; caller-- > 1;) {
		uint32_t function = hooked_function_at(task->consumer.image, &frames[caller - 1]);

		if (function)
			nest_enter(&task->consumer.nest, frames[caller].sp - sizeof(uint64_t),
			           event_tag(&attachment->recorder->consumers, function,
			                     attachment->start) |
			                   TAG_NO_EXIT |
			                   kind_of_caller(task, frames + caller, count - caller),
			           attachment->start, NULL);
	}
}

static void adopt_thread(const struct attachment *attachment, pid_t tid, const struct buffer *body)
{
	const struct stack_bounds *bounds = (const struct stack_bounds *)body->data;
	struct ring_owner owner = attachment->model;
	AUTO_BUFFER struct buffer name = { 0 };

	owner.tid = tid;
	owner.parent_tid = tid == owner.pid ? 0 : owner.pid;
	read_proc_file(&name, tid, "comm");
	snprintf(owner.name, sizeof(owner.name), "%.*s", (int)MAX(name.size, 1) - 1,
	         buffer_text(&name));
	owner.stack_low = bounds->low;
	owner.stack_high = bounds->high;

	struct task *task = adopt_running_thread(attachment->recorder, &owner);
	if (task)
		enter_open_calls(attachment, task, (const struct walked_frame *)(bounds + 1),
		                 (body->size - sizeof(*bounds)) / sizeof(struct walked_frame));
}

/* The runtime asks for plans meanwhile, unless the hooks are going in. */
static int await_message(struct attachment *attachment, bool serves, struct message *message,
                         struct buffer *body)
{
	struct recorder *recorder = attachment->recorder;
	uint64_t deadline = monotonic_time() + PATIENCE;

	while (!is_readable(attachment->channel, serves ? 0 : (int)(MAX_SLEEP / MILLISECOND))) {
		if (monotonic_time() > deadline)
			return fail(recorder->error,
			            "process %d does not finish loading the runtime: one of its "
			            "threads holds a lock of the loader or the allocator; "
			            "the thread that was borrowed goes back to its work once that "
			            "is free",
			            attachment->target.pid);
		if (!serves)
			continue;
		arena_stay_awake(&recorder->arena);
		adopt_new_rings(recorder);
		FOR_EACH(task, &recorder->tasks.all)
			answer_request(*task);
		arena_sleep(&recorder->arena, POLL_INTERVAL);
	}
	body->size = 0;
	if (recv(attachment->channel, message, sizeof(*message), MSG_WAITALL) != sizeof(*message) ||
	    !buffer_reserve(body, message->size) ||
	    (message->size && recv(attachment->channel, body->data, message->size, MSG_WAITALL) !=
	                              (ssize_t)message->size))
		return fail_killed(attachment);
	body->size = message->size;
	return 0;
}

static int follow_injection(struct attachment *attachment)
{
	struct recorder *recorder = attachment->recorder;
	AUTO_BUFFER struct buffer body = { 0 };
	struct message message = { .kind = MESSAGE_JOINED };

	while (await_message(attachment,
	                     message.kind == MESSAGE_ARENA || message.kind == MESSAGE_AGAIN,
	                     &message, &body) == 0) {
		if (message.kind == MESSAGE_FAILED)
			return fail(recorder->error, "%s", buffer_text(&body));
		if ((message.kind == MESSAGE_ARENA && share_arena(attachment, message.value) < 0) ||
		    (message.kind == MESSAGE_JOINED && note_joined(attachment) < 0))
			return -1;
		if (message.kind == MESSAGE_THREAD)
			adopt_thread(attachment, (pid_t)message.value, &body);
		if (message.kind == MESSAGE_DONE) {
			recorder->result->longest_stop = message.value;
			return 0;
		}
	}
	return -1;
}

static int put_hooks_in(struct attachment *attachment)
{
	struct recorder *recorder = attachment->recorder;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(recorder->error, "cannot attach");

	pid_t child = fork_helper(recorder->control.listener, ends[1]);
	if (child == 0) {
		inject_running(&attachment->target, ends[1]);
		_exit(0);
	}
	close(ends[1]);
	attachment->channel = ends[0];
	recorder->is_attaching = true;

	int result = child < 0 ? fail_errno(recorder->error, "cannot attach")
	                       : follow_injection(attachment);
	recorder->is_attaching = false;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, result == 0 ? 0 : WNOHANG);
	return result;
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

	result->has_ended = true;
	result->has_status = read_wait_status(watch, &result->wait_status);
	if (!result->has_status)
		diagnostics_tell(
			&recorder->diagnostics,
			"process %d has ended, or crashed: before Linux 6.15 only its parent "
			"can tell which",
			watch->pid);
	else if (WIFSIGNALED(result->wait_status))
		diagnostics_tell(&recorder->diagnostics, "process %d has ended, by signal %d (%s)",
		                 watch->pid, WTERMSIG(result->wait_status),
		                 strsignal(WTERMSIG(result->wait_status)));
	else
		diagnostics_tell(&recorder->diagnostics, "process %d has ended", watch->pid);
}

static void record_until_end(struct attachment *attachment)
{
	struct recorder *recorder = attachment->recorder;
	uint64_t start = monotonic_time();

	diagnostics_tell(&recorder->diagnostics, "attached to process %d%s", attachment->target.pid,
	                 recorder->settings->duration ? "" : "; Ctrl-C detaches");
	for (;;) {
		recorder_serve(recorder);
		if (recorder->phase != PHASE_RECORDING || is_told_to_stop(recorder) ||
		    has_ended(&attachment->watch))
			break;
		recorder_sleep(recorder, MAX_SLEEP);
	}
	recorder->result->elapsed = monotonic_time() - start;
	end_recording_now(recorder, clock_now(&recorder->clock));
	/* Only now, since taking the hooks out may be what it died of. */
	if (is_ending(&attachment->watch))
		note_end(recorder, &attachment->watch);
}

int attach_and_record(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct attachment attachment = { .recorder = recorder };
	uint32_t no_bell;
	bool is_alone = control_listen(&recorder->control, process_of((pid_t)settings->pid));
	int result = target_open(&attachment.target, (pid_t)settings->pid, settings->runtime_path,
	                         recorder->error);

	recorder->target = &attachment.target;
	recorder->result->pid = attachment.target.pid;
	if (result == 0 && !is_alone)
		result = fail(recorder->error,
		              "another tracery is attaching to process %d; end that one first",
		              attachment.target.pid);
	attachment.watch = ending_watch_open(attachment.target.pid);
	catch_signals(&attachment.signals, &no_bell);
	admit_signals(NULL, 0);
	if (result < 0 ||
	    check_seccomp(&attachment.target, settings->takes_risks, recorder->error) < 0 ||
	    prepare(&attachment) < 0 || put_hooks_in(&attachment) < 0) {
		result = target_has_execed(&attachment.target, attachment.target.tid)
		                 ? fail(recorder->error,
		                        "process %d has become another program; try again",
		                        attachment.target.pid)
		                 : -1;
		if (is_ending(&attachment.watch))
			note_end(recorder, &attachment.watch);
		recorder_abandon(recorder);
	} else {
		record_until_end(&attachment);
		result = recorder_conclude(recorder);
	}
	restore_signals(&attachment.signals);
	ending_watch_close(&attachment.watch);
	recorder->target = NULL;
	target_close(&attachment.target);
	return result;
}
