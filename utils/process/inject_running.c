#include "process/inject_running.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/output.h"
#include "base/units.h"
#include "cpu.h"
#include "process/borrowed_thread.h"
#include "process/descriptor_passing.h"
#include "process/exec_hold.h"
#include "process/refusal.h"
#include "process/rehook.h"
#include "process/safe_point.h"
#include "process/seccomp.h"
#include "protocol/arena.h"

#define PATIENCE (10 * SECOND)
#define MAX_MAIN_STACK (1ULL << 30)

enum {
	MICROSECONDS_BETWEEN_TRIES = 500,
	TRIES_WHILE_BORROWED = 20,
	MAX_WAIT_WHILE_BORROWED = 2000, /* milliseconds */
};

struct job {
	struct target *target;
	struct walker *walker;
	int channel, arena;
	const struct announced_exec *exec; /* or NULL */
	struct attach_request request;
	bool has_joined;
	enum outcome outcome; /* of putting the hooks in */
	stopped_list threads; /* as they were when the hooks went in */
	enum attach_result borrowing_result;
	uint64_t longest_stop;
	struct error error;
};

static void send_message(const struct job *job, enum message_kind kind, uint64_t value,
                         const struct buffer *body)
{
	struct message message = { kind, value, body ? body->size : 0 };

	write_all(job->channel, &message, sizeof(message));
	write_all(job->channel, body ? body->data : NULL, message.size);
}

/* Returns the recorder's answer, or 0 if the recorder has given up. */
static uint64_t ask(const struct job *job, enum message_kind kind, uint64_t value)
{
	uint64_t answer = 0;

	send_message(job, kind, value, NULL);
	/*
	 * A thread is borrowed while the arena is asked for, so a stopped recorder must not block
	 * this for long.
	 */
	if (kind == MESSAGE_ARENA && !is_readable(job->channel, MAX_WAIT_WHILE_BORROWED))
		return 0;
	return recv(job->channel, &answer, sizeof(answer), MSG_WAITALL) == sizeof(answer) ? answer
	                                                                                  : 0;
}

static struct rehook rehook_for(struct job *job, enum change_kind kind, uint64_t seal)
{
	return (struct rehook){ .pids = { &job->target->pid, 1, 1 },
		                .resident = target_runtime_symbol(job->target, RESIDENT_SYMBOL),
		                .seal = seal,
		                .change = { .kind = kind,
		                            .disconnects_data_sites = kind == CHANGE_REMOVE,
		                            .context = job } };
}

static int fail_outcome(struct job *job, enum outcome outcome)
{
	pid_t pid = job->target->pid;

	if (outcome == OUTCOME_REFUSED)
		return fail(&job->error,
		            "cannot change the code of process %d: another tracer has come, or a "
		            "security policy forbids it",
		            pid);
	return fail(&job->error,
	            outcome == OUTCOME_GONE ? "process %d has ended, or has become another program"
	                                    : "the threads of process %d could not all be stopped "
	                                      "at a good moment; try again",
	            pid);
}

/* An earlier recorder may have been killed with its hooks in. */
static int clean_up(struct job *job, uint64_t deadline)
{
	struct rehook removal = rehook_for(job, CHANGE_REMOVE, job->target->resident.seal);
	enum outcome outcome;

	while ((outcome = rehook(&removal)) == OUTCOME_BUSY && monotonic_time() < deadline)
		usleep(MICROSECONDS_BETWEEN_TRIES);
	if (outcome != OUTCOME_DONE)
		return fail_outcome(job, outcome);
	removal.deactivates = true;
	job->request.is_left_alone = rehook(&removal) == OUTCOME_DONE;
	job->longest_stop = removal.longest_stop;
	return 0;
}

static long create_memory_file(struct inferior *inferior, const char *name)
{
	return REMOTE(inferior, SYS_memfd_create, inferior_push_text(inferior, name), MFD_CLOEXEC);
}

static bool copy_runtime(const struct target *target, pid_t tid, long descriptor)
{
	const GElf_Phdr *last = &ARRAY_LAST(&target->runtime->segments);
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%ld", tid, descriptor);

	AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);
	return file >= 0 && write_all(file, target->runtime->contents.next,
	                              last->p_offset + last->p_filesz) == 0;
}

/*
 * When the loader opens the runtime's name, it gets the descriptor of our copy. So no file of ours
 * has to exist in the target's root.
 */
static uint64_t load_with_dlopen(const struct target *target, struct inferior *inferior,
                                 long descriptor)
{
	uint64_t function = target_libc_symbol(target, "dlopen"), handle = 0, base = 0;

	inferior->faked_path = target->runtime_name;
	inferior->faked_descriptor = descriptor;
	if (inferior_call(
		    inferior,
		    function ? function : target_libc_symbol(target, "__libc_dlopen_mode"),
		    (uint64_t[3]){ inferior_push_text(inferior, target->runtime_name), RTLD_NOW },
		    &handle) &&
	    handle)
		read_memory(inferior->tid, handle, &base,
		            sizeof(base)); /* a handle is a struct link_map */
	errno = ELIBBAD;
	return base;
}

static int load_runtime(struct job *job, struct inferior *inferior)
{
	struct target *target = job->target;
	long descriptor = create_memory_file(inferior, file_name(target->runtime_path));
	bool is_copied = descriptor >= 0 && copy_runtime(target, inferior->tid, descriptor);

	if (is_copied)
		target->runtime_base =
			target->is_static
				? inferior_map_runtime(inferior, target->runtime, descriptor)
				: load_with_dlopen(target, inferior, descriptor);
	if (!target->runtime_base)
		fail_errno(&job->error,
		           "cannot load the runtime into process %d (it needs a free descriptor, "
		           "and leave to map code from a memfd)",
		           target->pid);
	if (descriptor >= 0 && (!is_copied || target->is_static || inferior->faked_path))
		REMOTE(inferior, SYS_close, (uint64_t)descriptor);
	inferior->faked_path = NULL;
	return target->runtime_base ? 0 : -1;
}

/*
 * Calls the runtime through dl_iterate_phdr, which locks the loader's list while the runtime walks
 * it.
 */
static enum attach_result call_runtime(struct job *job, struct inferior *inferior)
{
	const struct target *target = job->target;
	uint64_t entry = target_runtime_symbol(target, ATTACH_SYMBOL),
		 result = ATTACH_LOADER_IS_BUSY;
	uint64_t request = inferior_push(inferior, &job->request, sizeof(job->request));

	for (int tries = 0; (int)result == ATTACH_LOADER_IS_BUSY && tries < TRIES_WHILE_BORROWED;
	     tries++)
		if (!(target->is_static
		              ? inferior_call(inferior, entry, (uint64_t[3]){ 0, 0, request },
		                              &result)
		              : inferior_call(inferior,
		                              target_libc_symbol(target, "dl_iterate_phdr"),
		                              (uint64_t[3]){ entry, request }, &result)))
			return ATTACH_FAILED;
	return (enum attach_result)(int)result;
}

/*
 * The first target creates the arena's file itself, which works in any sandbox that lets it have
 * the runtime. Returns the descriptor in the target, or -1.
 */
static long share_arena(struct job *job, struct inferior *inferior)
{
	long arena = job->arena < 0 ? create_memory_file(inferior, ARENA_FILE_NAME)
	                            : pass_descriptor(inferior, job->arena);

	if (arena < 0)
		return fail_errno(&job->error, "process %d cannot share memory with the recorder",
		                  job->target->pid);
	if (job->arena >= 0 || (job->request.seal = ask(job, MESSAGE_ARENA, (uint64_t)arena)))
		return arena;
	REMOTE(inferior, SYS_close, (uint64_t)arena);
	return fail(&job->error, "the recorder was stopped or stuck while it attached; try again");
}

static enum attach_result join(struct job *job, struct inferior *inferior)
{
	long arena = -1;

	if ((!job->target->runtime_base && load_runtime(job, inferior) < 0) ||
	    (!job->has_joined && (arena = share_arena(job, inferior)) < 0))
		return ATTACH_FAILED;
	job->request.arena = (int32_t)arena;
	job->has_joined = true;
	fail(&job->error, "the runtime could not start in process %d", job->target->pid);

	enum attach_result result = call_runtime(job, inferior);
	if (arena >= 0)
		REMOTE(inferior, SYS_close, (uint64_t)arena);
	return result;
}

/* The thread is stopped, and stays so. */
static void join_by_thread(struct job *job, struct stopped_thread *thread)
{
	struct target *target = job->target;
	struct borrowed_thread borrowed = { .thread = *thread };

	if (borrow_thread(&borrowed, target))
		job->borrowing_result = join(job, &borrowed.inferior);
	else
		fail_errno(&job->error, "cannot make calls in process %d", target->pid);
	if (target->runtime_base)
		read_memory(thread->tid,
		            target_runtime_symbol(target, RESIDENT_SYMBOL) +
		                    offsetof(struct resident_header, finisher),
		            &target->resident.finisher, sizeof(target->resident.finisher));
	thread->finisher = target->resident.finisher;
	if (!restore_thread(&borrowed)) {
		job->borrowing_result = ATTACH_FAILED;
		fail_outcome(job, OUTCOME_GONE);
	}
}

static void *borrow_and_join(void *context)
{
	struct job *job = context;
	struct stopped_thread thread;

	if (stop_at_safe_point(job->target, job->walker, &thread, &job->error) < 0)
		return NULL;

	uint64_t start = monotonic_time();
	join_by_thread(job, &thread);
	resume_thread(&thread);
	job->longest_stop = MAX(job->longest_stop, monotonic_time() - start);
	return NULL;
}

/*
 * Refuses if a library has been loaded meanwhile, since it would be patched later, while its code
 * runs.
 */
static bool approve(void *context, stopped_list *threads, const struct resident_header *header)
{
	struct job *job = context;

	if (target_list_digest(job->target) != header->list_digest ||
	    !ARRAY_RESERVE(&job->threads, threads->count))
		return false;
	write_memory(threads->items->tid,
	             target_runtime_symbol(job->target, RESIDENT_SYMBOL) +
	                     offsetof(struct resident_header, has_hooks),
	             &(uint32_t){ true }, sizeof(uint32_t));
	FOR_EACH(thread, threads) {
		job->threads.items[job->threads.count++] = *thread;
		thread->stack = (struct buffer){ 0 };
	}
	return true;
}

/*
 * glibc keeps a thread's descriptor at the top of its stack, and the kernel knows an address in the
 * descriptor: that of the robust list.
 */
static struct stack_bounds stack_of(const struct target *target,
                                    const struct stopped_thread *thread)
{
	uint64_t sp = stack_pointer_of(&thread->regs);
	pid_t tid = thread->tid;
	struct rlimit limit = { MAX_MAIN_STACK, 0 };
	uint64_t robust_list = 0;

	prlimit(target->pid, RLIMIT_STACK, NULL, &limit);
	FOR_EACH(mapping, &target->mappings.list)
		if (tid == target->pid && equals(mapping->name, "[stack]"))
			return (struct stack_bounds){ MIN(mapping->start,
				                          mapping->end - MIN(limit.rlim_cur,
				                                             MAX_MAIN_STACK)),
				                      mapping->end };
	syscall(SYS_get_robust_list, tid, &robust_list, &(size_t){ 0 });

	const struct mapping *mapping = mapping_at(&target->mappings, robust_list);
	if (mapping)
		return (struct stack_bounds){ mapping->start, robust_list };
	/* The thread had only just started, or has ended since. */
	mapping = mapping_at(&target->mappings, sp);
	return mapping ? (struct stack_bounds){ mapping->start, mapping->end }
	               : (struct stack_bounds){ sp, sp + 1 };
}

static void describe_threads(struct job *job)
{
	AUTO_BUFFER struct buffer body = { 0 };
	frame_list frames = { 0 };
	struct mappings newer = { 0 };

	/* The process may have ended by now. */
	if (mappings_read(&newer, job->target->tid) && newer.list.count) {
		mappings_free(&job->target->mappings);
		job->target->mappings = newer;
	} else {
		mappings_free(&newer);
	}
	FOR_EACH(thread, &job->threads) {
		struct thread_state state = {
			stack_of(job->target, thread), stack_pointer_of(&thread->regs),
			.system_call = is_waiting_in_syscall(thread->tid, &thread->regs)
			                       ? interrupted_syscall(&thread->regs)
			                       : -1
		};

		list_syscall_arguments(&thread->regs, state.arguments);
		walk_stack(job->walker, thread, &frames);
		body.size = 0;
		buffer_put(&body, &state, sizeof(state));
		buffer_put(&body, frames.items, frames.count * sizeof(*frames.items));
		if (!body.failed)
			send_message(job, MESSAGE_THREAD, (uint64_t)thread->tid, &body);
	}
	free(frames.items);
}

/* Follows a try to join. `held` is as in struct rehook, and is resumed in any case. */
static int install(struct job *job, struct stopped_thread *held)
{
	struct rehook installation = rehook_for(job, CHANGE_INSTALL, job->request.seal);
	bool is_ready = job->borrowing_result == ATTACH_DONE &&
	                ask(job, MESSAGE_JOINED, installation.resident);

	installation.approve = approve;
	installation.held = held;
	if (is_ready && (job->outcome = rehook(&installation)) == OUTCOME_BUSY)
		send_message(job, MESSAGE_AGAIN, 0, NULL);
	if (installation.held)
		resume_thread(held);
	job->longest_stop = MAX(job->longest_stop, installation.longest_stop);
	return is_ready || job->borrowing_result == ATTACH_LOADER_IS_BUSY ? 0 : -1;
}

static int put_hooks_in(struct job *job)
{
	uint64_t deadline = monotonic_time() + PATIENCE;

	if (job->target->resident.seal && clean_up(job, deadline) < 0)
		return -1;
	while (job->outcome == OUTCOME_BUSY && monotonic_time() < deadline) {
		job->borrowing_result = ATTACH_FAILED;
		if (!run_as_tracer(borrow_and_join, job, &(pid_list){ &job->target->pid, 1, 1 }))
			return fail_memory(&job->error);
		if (install(job, NULL) < 0)
			return -1;
	}
	return job->outcome == OUTCOME_DONE ? 0 : fail_outcome(job, job->outcome);
}

static struct job job_for(struct target *target, const struct invitation *invitation)
{
	return (struct job){ target,
		             .channel = invitation->channel,
		             .arena = invitation->arena,
		             .request = { .seal = invitation->seal, .image = invitation->image },
		             .outcome = OUTCOME_BUSY,
		             .borrowing_result = ATTACH_FAILED };
}

/* The target is open now. */
static int begin_job(struct job *job)
{
	const struct target *target = job->target;

	job->request.loader = target->loader;
	job->request.program_bias = target->program_bias;
	job->request.vdso = target->vdso;
	job->request.thread_storage_size = target->thread_storage_size;
	job->request.rseq_feature_size = target->rseq_feature_size;
	if (target->is_static && !SPARE_TCB_OFFSET)
		return fail(&job->error,
		            "process %d is linked statically, and on this CPU has no room for the "
		            "runtime's state; start it under tracery",
		            target->pid);
	return (job->walker = walker_create(target)) ? 0 : fail_memory(&job->error);
}

static void end_job(struct job *job, int result)
{
	if (result == 0) {
		describe_threads(job);
		send_message(job, MESSAGE_DONE, job->longest_stop, NULL);
	} else {
		send_message(job, MESSAGE_FAILED, target_is_between_programs(job->target),
		             &(struct buffer){ (uint8_t *)job->error.text, strlen(job->error.text),
		                               0, false });
	}
	FOR_EACH(thread, &job->threads)
		buffer_free(&thread->stack);
	free(job->threads.items);
	walker_free(job->walker);
}

void inject_running(struct target *target, const struct invitation *invitation)
{
	struct job job = job_for(target, invitation);

	if (job.arena >= 0)
		enter_network_of(target->tid);
	end_job(&job, begin_job(&job) < 0 ? -1 : put_hooks_in(&job));
}

static int check_filters(struct job *job, pid_t held_tid)
{
	return check_seccomp(&(struct seccomp_check){ job->exec->pid, held_tid,
	                                              .is_static = job->target->is_static,
	                                              .receives_arena = true,
	                                              .is_forced = job->exec->takes_risks },
	                     &job->error);
}

/* The recorder hears of a module that cannot be read when the runtime asks for it. */
static void ignore_module(void *context, const char *sentence)
{
	(void)context;
	(void)sentence;
}

static int open_new_program(struct job *job, pid_t tid, struct image *image)
{
	const struct announced_exec *exec = job->exec;

	/* Through the arena, the processes without that privilege could control it. */
	if (auxiliary_value(tid, AT_SECURE))
		return fail(&job->error,
		            "process %d has gained privileges by its exec; attach to it alone",
		            tid);
	if (target_open(job->target, tid, true, exec->runtime_path, &job->error) < 0 ||
	    check_filters(job, tid) < 0 ||
	    target_open_modules(job->target, exec->planner, image, ignore_module, NULL,
	                        &job->error) < 0)
		return -1;
	return begin_job(job);
}

/* Leaves the outcome OUTCOME_REFUSED after a failure, and OUTCOME_GONE if nothing has started. */
static void *follow_exec(void *context)
{
	struct job *job = context;
	struct stopped_thread thread;
	struct image image = { 0 };

	job->outcome = OUTCOME_REFUSED;
	if (!seize_before_exec(job->exec->tid)) {
		fail_ptrace(job->exec->tid, &job->error);
		return NULL;
	}
	if (check_filters(job, job->exec->tid) < 0)
		return NULL;
	send_message(job, MESSAGE_SEIZED, 0, NULL);
	if (!hold_after_exec(&thread, job->exec->tid, job->channel)) {
		job->outcome = OUTCOME_GONE;
	} else if (open_new_program(job, thread.tid, &image) == 0) {
		job->outcome = OUTCOME_BUSY;
		join_by_thread(job, &thread);
		if (install(job, &thread) < 0)
			job->outcome = OUTCOME_REFUSED;
		else if (job->outcome == OUTCOME_REFUSED)
			fail_outcome(job, job->outcome);
	}
	return NULL;
}

void inject_after_exec(const struct announced_exec *exec, const struct invitation *invitation)
{
	struct target target = { 0 };
	struct job job = job_for(&target, invitation);
	pid_t pid = exec->pid;

	job.exec = exec;
	enter_network_of(exec->tid);
	if (!run_as_tracer(follow_exec, &job, &(pid_list){ &pid, 1, 1 }))
		end_job(&job, fail_memory(&job.error));
	else if (job.outcome == OUTCOME_BUSY)
		end_job(&job, put_hooks_in(&job));
	else
		end_job(&job, job.outcome == OUTCOME_REFUSED ? -1 : 0);
}
