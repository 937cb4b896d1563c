#include "memory_lock.h"

#include <linux/mman.h>
#include <sys/resource.h>

#include "mailbox.h"
#include "modules.h"

extern const char __ehdr_start[], _end[];

/* The runtime's own memory, besides the arena, is in so many ranges. Some are empty. */
static size_t own_range_count(void)
{
	return 1 + MAX_LARGE_MAPPINGS + resident.header.module_count;
}

static struct address_range own_range(size_t index)
{
	if (index-- == 0)
		return (struct address_range){ (uintptr_t)__ehdr_start,
			                       round_to_page((uintptr_t)_end) };
	if (index < MAX_LARGE_MAPPINGS) {
		struct large_mapping mapping = large_mappings[index];

		return (struct address_range){ mapping.start,
			                       mapping.start ? mapping.start + mapping.size : 0 };
	}

	const struct module *module = module_at(resident.modules[index - MAX_LARGE_MAPPINGS].start);
	return module ? (struct address_range){ module->sites_start & -page_size,
		                                round_to_page(module->trampoline_area_end) }
	              : (struct address_range){ 0 };
}

/* Cuts the first part that is the program's off `rest`. The kernel merges ours with neighbours. */
static struct address_range take_programs_part(struct address_range *rest)
{
	struct address_range part = *rest;

	rest->start = rest->end;
	for (size_t i = 0; i < own_range_count(); i++) {
		struct address_range own = own_range(i);

		if (own.start < own.end && own.end > part.start && own.start < part.end) {
			part.end = own.start > part.start ? own.start : part.start;
			rest->start = own.end;
		}
	}
	return part;
}

/* Returns their size. They are locked with these flags of mlock2(), unless those are negative. */
static uint64_t lock_programs_parts(const struct address_range *ranges, size_t count, int flags)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++) {
		for (struct address_range rest = ranges[i]; rest.start < rest.end;) {
			struct address_range part = take_programs_part(&rest);

			total += part.end - part.start;
			if (flags >= 0)
				SYSCALL(SYS_mlock2, part.start, part.end - part.start, flags);
		}
	}
	return total;
}

/*
 * The kernel refuses if the whole address space exceeds the limit. So the program's own mappings
 * are locked one by one, if they do not. Only the recorder is sure to be able to list them.
 */
static long lock_piecemeal(int flags, uint64_t limit)
{
	struct conversation talk;

	conversation_begin(&talk);

	size_t count = ask(&talk, REQUEST_MAPPINGS, 0, 0, NULL);
	const void *ranges = count && count <= MAX_RANGES ? talk.mailbox->data : NULL;
	bool fits = ranges && lock_programs_parts(ranges, count, -1) <= limit;
	if (fits) {
		SYSCALL(SYS_munlockall);
		lock_programs_parts(ranges, count, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	}
	conversation_end(&talk);
	if (!fits)
		return -ENOMEM;
	return flags & MCL_FUTURE ? SYSCALL(SYS_mlockall, flags & ~MCL_CURRENT) : 0;
}

static void unlock_own_memory(void)
{
	for (size_t i = 0; i < own_range_count(); i++) {
		struct address_range own = own_range(i);

		if (own.start < own.end)
			SYSCALL(SYS_munlock, own.start, own.end - own.start);
	}
	session_unlock();
}

long lock_all_memory(int flags)
{
	struct rlimit limit = { 0 };
	long result = SYSCALL(SYS_mlockall, flags);

	SYSCALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
	if (result == -ENOMEM)
		result = lock_piecemeal(flags, limit.rlim_cur);
	else if (result == 0 && limit.rlim_cur != RLIM_INFINITY)
		unlock_own_memory();
	if (result == 0)
		are_new_mappings_locked = flags & MCL_FUTURE;
	return result;
}
