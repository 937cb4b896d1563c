#include "record/service/safe_point.h"

#include "base/units.h"

#define PATIENCE (5 * SECOND)

enum {
	MICROSECONDS_BETWEEN_LOOKS = 500,
	LARGEST_LEAF_FRAME = 8
};

/* The better, the higher. */
enum safety {
	HOLDS_A_LOCK, /* it sleeps in the loader or the allocator, so dlopen would wait for it */
	UNSAFE,
	SAFE_AND_RUNNING,
	SAFE_AND_WAITING,
};

struct search {
	const struct target *target;
	struct walker *walker;
	frame_list frames;
	pid_t lock_holder;
	bool was_refused;
};

static bool is_loader(const struct module_file *file)
{
	return starts_with(file_name(file->path), "ld-");
}

static bool has_allocator(const struct module_file *file)
{
	return elf_file_export(file->elf, "malloc") != 0;
}

static bool names_allocator(const char *name)
{
	static const char *const parts[] = { "malloc",   "calloc", "realloc",
		                             "memalign", "allocx", "aligned_alloc" };
	static const char *const starts[] = { "_Znw", "_Zna", "_Zdl", "_Zda" };
	static const char *const frees[] = { "free",         "cfree",           "__libc_free",
		                             "free_default", "je_free_default", "tc_free",
		                             "mi_free" };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return is_one_of(name, frees, COUNT_OF(frees));
}

static const char *function_name(const struct target_module *entry, uint64_t address)
{
	const struct symbol_table *symbols = module_symbols(entry->module->file, false);
	const struct symbol *function =
		symbols ? symbol_at(&symbols->functions, address - entry->bias) : NULL;

	return function && !(function->flags & SYMBOL_UNNAMED) ? function->name : "";
}

static bool may_hold_lock(const struct target *target, uint64_t address)
{
	const struct target_module *entry = target_module_at(target, address);

	if (!entry || is_loader(entry->module->file))
		return entry != NULL;
	return has_allocator(entry->module->file) &&
	       (names_allocator(function_name(entry, address)) ||
	        strstr(function_name(entry, address), "dl_iterate_phdr"));
}

/* As the threads are that an allocator starts for itself. */
static bool is_inside_allocator(const struct target *target, uint64_t address)
{
	const struct target_module *entry = target_module_at(target, address);
	const char *name =
		entry && !entry->module->file->is_libc && has_allocator(entry->module->file)
			? function_name(entry, address)
			: NULL;

	return name && (starts_with(name, "je_") || starts_with(name, "background_thread") ||
	                (!*name && strstr(file_name(entry->module->file->path), "malloc")));
}

/* Nothing tells what libc or an allocator of its own is in the middle of, unless it is a leaf. */
static bool is_in_plain_code(const struct target *target, const frame_list *frames)
{
	const struct walked_frame *top = frames->items;
	const struct target_module *entry = target_module_at(target, top->pc);
	const struct mapping *mapping = mapping_at(&target->mappings, top->pc);

	if (!entry)
		return mapping && mapping->start == target->vdso;
	return entry->module->is_executable || !has_allocator(entry->module->file) ||
	       (frames->count > 1 && target_module_at(target, top[1].pc) != entry &&
	        top[1].sp - top->sp <= LARGEST_LEAF_FRAME);
}

static enum safety safety_of(struct search *search, const struct halted_thread *thread)
{
	const struct target *target = search->target;
	bool is_waiting = is_waiting_in_syscall(thread->tid, &thread->regs), is_unfit = false;

	if (thread->signal || thread->is_suspended)
		return UNSAFE;
	/* In a static program, nothing of libc's is called. */
	if (target->is_static)
		return target_module_at(target, instruction_pointer_of(&thread->regs))
		               ? SAFE_AND_RUNNING + is_waiting
		               : UNSAFE;
	walk_stack(search->walker, thread, &search->frames);
	if (!search->frames.count)
		return UNSAFE;

	const struct target_module *top = target_module_at(target, search->frames.items[0].pc);
	if (top && top->module->file->is_libc &&
	    starts_with(function_name(top, search->frames.items[0].pc), "__lll_lock_wait_private"))
		return UNSAFE;
	FOR_EACH(frame, &search->frames) {
		/* A loader that was run by hand stays below main. */
		if (may_hold_lock(target, frame->pc) &&
		    (frame != &ARRAY_LAST(&search->frames) || frame == search->frames.items))
			return is_waiting ? HOLDS_A_LOCK : UNSAFE;
		is_unfit |= (frame->was_interrupted && frame != search->frames.items) ||
		            is_inside_allocator(target, frame->pc);
	}
	if (is_unfit || !top)
		return !is_unfit && is_in_plain_code(target, &search->frames) ? SAFE_AND_RUNNING
		                                                              : UNSAFE;
	if (is_waiting)
		return SAFE_AND_WAITING;
	return is_in_plain_code(target, &search->frames) ? SAFE_AND_RUNNING : UNSAFE;
}

/* Leaves it halted if it is at least so safe. */
static enum safety look_at(struct search *search, struct halted_thread *thread, pid_t tid,
                           enum safety enough)
{
	enum outcome outcome = halt_thread(thread, tid);
	enum safety safety = outcome == OUTCOME_DONE ? safety_of(search, thread) : UNSAFE;

	search->was_refused |= outcome == OUTCOME_REFUSED;
	if (outcome == OUTCOME_DONE && safety < enough)
		resume_thread(thread);
	return safety;
}

/* One thread at a time, so that the others go on serving. The last one need not be let go first. */
static bool try_once(struct search *search, struct halted_thread *thread, const pid_list *tids)
{
	enum safety best = UNSAFE;
	pid_t chosen = 0;

	FOR_EACH(tid, tids) {
		enum safety enough = tid == &ARRAY_LAST(tids) ? MAX(best, SAFE_AND_RUNNING)
		                                              : SAFE_AND_WAITING + 1;
		enum safety safety = look_at(search, thread, *tid, enough);

		search->lock_holder = safety == HOLDS_A_LOCK ? *tid : 0;
		if (search->was_refused)
			search->lock_holder = *tid;
		if (safety >= enough || search->lock_holder)
			return safety >= enough;
		chosen = safety > best ? *tid : chosen;
		best = MAX(best, safety);
	}
	return chosen && look_at(search, thread, chosen, SAFE_AND_RUNNING) >= SAFE_AND_RUNNING;
}

int halt_at_safe_point(const struct target *target, struct walker *walker,
                       struct halted_thread *thread, struct error *error)
{
	struct search search = { target, walker, .lock_holder = 0 };
	uint64_t deadline = monotonic_time() + PATIENCE;
	pid_list tids = { 0 };
	bool is_found;

	/* No thread should wait for this. */
	FOR_EACH(entry, &target->modules)
		if (entry->module && has_allocator(entry->module->file))
			module_symbols(entry->module->file, false);
	do {
		tids.count = 0;
		list_threads(&tids, target->pid);
	} while (!(is_found = try_once(&search, thread, &tids)) && !search.was_refused &&
	         living_thread_of(target->pid) && monotonic_time() < deadline &&
	         usleep(MICROSECONDS_BETWEEN_LOOKS) == 0);
	free(tids.items);
	free(search.frames.items);
	if (is_found)
		return 0;
	if (search.was_refused)
		return fail_ptrace(search.lock_holder, error);
	if (!living_thread_of(target->pid))
		return fail(error, "process %d has ended", target->pid);
	if (search.lock_holder)
		return fail(error,
		            "thread %d sleeps inside the loader or the allocator, so the runtime "
		            "cannot be loaded; try again when it has left",
		            search.lock_holder);
	return fail(error,
	            "no thread of process %d came out of the allocator, the loader and its signal "
	            "handlers, so the runtime cannot be loaded; try again",
	            target->pid);
}
