#include "process/safe_point.h"

#include "base/units.h"
#include "process/allocator.h"
#include "process/refusal.h"

#define PATIENCE (5 * SECOND)

enum {
	MICROSECONDS_BETWEEN_LOOKS = 500,
	MAX_LEAF_FRAME = 8
};

/* What a frame is part of. */
enum region {
	REGION_PLAIN,
	REGION_LOCKED, /* the code may hold a lock that dlopen needs */
	REGION_MAYBE_LOCKED,
	REGION_LOCK_WAIT,    /* it waits for an internal lock of libc, which another thread holds */
	REGION_HOUSEKEEPING, /* a background thread of an allocator */
};

/* A higher value is safer. */
enum safety {
	HOLDS_A_LOCK, /* it sleeps in the loader or the allocator, so dlopen would wait for it */
	UNSAFE,
	SAFE_AND_RUNNING,
	SAFE_AND_WAITING,
	/* The thread is in a partial transfer, which only the runtime can finish. */
	SAFE_AND_URGENT,
};

struct search {
	const struct target *target;
	struct walker *walker;
	struct map allocator_functions;
	frame_list frames;
	pid_t lock_holder, refused;
	bool has_execed;
};

/* fork holds all of the allocator's locks. */
static enum region region_in_libc(const char *name)
{
	static const char *const forks[] = { "fork", "__fork", "__libc_fork" };

	if (starts_with(name, "__lll_lock_wait_private"))
		return REGION_LOCK_WAIT;
	return strstr(name, "dl_iterate_phdr") || is_one_of(name, forks, COUNT_OF(forks))
	               ? REGION_LOCKED
	               : REGION_PLAIN;
}

static enum region region_at(const struct search *search, uint64_t address)
{
	const struct target_module *entry = target_module_at(search->target, address);

	if (entry && starts_with(file_name(entry->module->file->path), "ld-"))
		return REGION_LOCKED;
	if (!entry || !has_allocator(entry))
		return REGION_PLAIN;

	const struct symbol *function = symbol_at(
		&module_symbols(entry->module->file, false)->functions, address - entry->bias);
	uint64_t part =
		function ? map_get(&search->allocator_functions, entry->bias + function->address)
			 : 0;
	if (part)
		return part == ALLOCATOR_BY_NAME ? REGION_LOCKED : REGION_MAYBE_LOCKED;
	if (is_allocator_housekeeping(entry, function))
		return REGION_HOUSEKEEPING;
	return entry->module->file->is_libc && function && !(function->flags & SYMBOL_UNNAMED)
	               ? region_in_libc(function->name)
	               : REGION_PLAIN;
}

/*
 * A thread inside libc, or inside a library with its own allocator, may be in the middle of
 * anything. It counts as safe only in a leaf function there.
 */
static bool is_in_plain_code(const struct target *target, const frame_list *frames,
                             const struct walked_frame *top)
{
	const struct target_module *entry = target_module_at(target, top->pc);
	const struct mapping *mapping = mapping_at(&target->mappings, top->pc);

	if (!entry)
		return mapping && mapping->start == target->vdso;
	return entry->module->is_executable || !has_allocator(entry) ||
	       (top != &ARRAY_LAST(frames) && target_module_at(target, top[1].pc) != entry &&
	        top[1].sp - top->sp <= MAX_LEAF_FRAME);
}

/*
 * A handler may never return: PostgreSQL forks its workers in one. The code below it must then be
 * as safe as a thread that stands there: in plain code, or before or after a system call.
 */
static bool was_safe_to_interrupt(const struct search *search, const struct walked_frame *frame)
{
	const long instruction = SYSCALL_INSTRUCTION;
	uint8_t around[2][SYSCALL_INSTRUCTION_SIZE];

	/* The trampoline that a handler returns to counts as interrupted too. */
	if (frame != &ARRAY_LAST(&search->frames) && frame[1].was_interrupted)
		return true;
	if (frame == &ARRAY_LAST(&search->frames) || !target_module_at(search->target, frame->pc))
		return false;
	return is_in_plain_code(search->target, &search->frames, frame) ||
	       (read_memory(search->target->tid, frame->pc - sizeof(*around), around,
	                    sizeof(around)) &&
	        (memcmp(around[0], &instruction, sizeof(*around)) == 0 ||
	         memcmp(around[1], &instruction, sizeof(*around)) == 0));
}

static enum safety safety_of_frames(const struct search *search, bool is_waiting)
{
	const frame_list *frames = &search->frames;
	bool is_unfit = false, is_below_handler = false;

	FOR_EACH(frame, frames) {
		enum region region = region_at(search, frame->pc);
		bool is_top = frame == frames->items;

		is_below_handler |= frame->was_interrupted && !is_top;
		if (region == REGION_LOCK_WAIT)
			return UNSAFE;
		/*
		 * If the loader was run as a command, its frame stays below main, and does not
		 * count.
		 */
		if (region == REGION_LOCKED && (is_top || frame != &ARRAY_LAST(frames)))
			return is_waiting ? HOLDS_A_LOCK : UNSAFE;
		is_unfit |= region == REGION_HOUSEKEEPING ||
		            (region == REGION_MAYBE_LOCKED && (!is_waiting || is_below_handler)) ||
		            (frame->was_interrupted && !is_top &&
		             !was_safe_to_interrupt(search, frame));
	}
	if (is_unfit || !frames->count)
		return UNSAFE;
	if (is_waiting && target_module_at(search->target, frames->items->pc))
		return SAFE_AND_WAITING;
	return is_in_plain_code(search->target, frames, frames->items) ? SAFE_AND_RUNNING : UNSAFE;
}

static enum safety safety_of(struct search *search, const struct stopped_thread *thread)
{
	const struct target *target = search->target;
	bool is_waiting =
		thread->partial_io.done || is_waiting_in_syscall(thread->tid, &thread->regs);
	enum safety safety = is_waiting ? SAFE_AND_WAITING : SAFE_AND_RUNNING;

	search->has_execed |= target_has_execed(target, thread->tid);
	if (thread->signal || thread->is_suspended || search->has_execed)
		return UNSAFE;
	/* In a static program, no function of libc is called to load the runtime. */
	if (!target->is_static) {
		walk_stack(search->walker, thread, &search->frames);
		safety = safety_of_frames(search, is_waiting);
	} else if (!target_module_at(target, instruction_pointer_of(&thread->regs))) {
		safety = UNSAFE;
	}
	return safety > UNSAFE && thread->partial_io.done && !thread->finisher ? SAFE_AND_URGENT
	                                                                       : safety;
}

/* Stops the thread, and leaves it stopped if its safety is at least `enough`. */
static enum safety look_at(struct search *search, struct stopped_thread *thread, pid_t tid,
                           enum safety enough)
{
	enum outcome outcome = stop_thread(thread, tid, search->target->resident.finisher);
	enum safety safety = outcome == OUTCOME_DONE ? safety_of(search, thread) : UNSAFE;

	search->refused = outcome == OUTCOME_REFUSED ? tid : 0;
	search->lock_holder = safety == HOLDS_A_LOCK ? tid : 0;
	if (outcome == OUTCOME_DONE && safety < enough)
		resume_thread(thread);
	return safety;
}

/*
 * Stops one thread at a time, so that the others keep running. If the last thread is the best, it
 * is kept without being resumed first.
 */
static bool try_once(struct search *search, struct stopped_thread *thread, const pid_list *tids)
{
	enum safety best = UNSAFE;
	pid_t chosen = 0;

	FOR_EACH(tid, tids) {
		enum safety enough =
			tid == &ARRAY_LAST(tids) ? MAX(best, SAFE_AND_RUNNING) : SAFE_AND_URGENT;
		enum safety safety = look_at(search, thread, *tid, enough);

		if (safety >= enough || search->lock_holder || search->refused)
			return safety >= enough;
		chosen = safety > best ? *tid : chosen;
		best = MAX(best, safety);
	}
	return chosen && look_at(search, thread, chosen, SAFE_AND_RUNNING) >= SAFE_AND_RUNNING;
}

static int fail_search(const struct search *search, struct error *error)
{
	pid_t pid = search->target->pid;

	if (!living_thread_of(pid))
		return fail(error, "process %d has ended", pid);
	if (search->has_execed)
		return fail(error, "process %d has become another program", pid);
	if (search->refused)
		return fail_ptrace(search->refused, error);
	if (search->lock_holder)
		return fail(error,
		            "thread %d sleeps inside the loader or the allocator, so the runtime "
		            "cannot be loaded; try again when it has left",
		            search->lock_holder);
	return fail(error,
	            "no thread of process %d came out of the allocator, the loader and its signal "
	            "handlers, so the runtime cannot be loaded; try again",
	            pid);
}

static int keep_trying(struct search *search, struct stopped_thread *thread, struct error *error)
{
	uint64_t deadline = monotonic_time() + PATIENCE;

	for (;;) {
		pid_list tids = { 0 };

		list_threads(&tids, search->target->pid);

		bool is_found = try_once(search, thread, &tids);
		free(tids.items);
		if (is_found)
			return 0;
		if (search->refused || search->has_execed || monotonic_time() > deadline ||
		    !living_thread_of(search->target->pid))
			return fail_search(search, error);
		usleep(MICROSECONDS_BETWEEN_LOOKS);
	}
}

int stop_at_safe_point(const struct target *target, struct walker *walker,
                       struct stopped_thread *thread, struct error *error)
{
	struct search search = { .target = target, .walker = walker };
	int result = find_allocator_functions(target, &search.allocator_functions)
	                     ? keep_trying(&search, thread, error)
	                     : fail_memory(error);

	map_free(&search.allocator_functions);
	free(search.frames.items);
	return result;
}
