#include "memory_lock.h"

#include <linux/mman.h>
#include <linux/resource.h>

#include "mailbox.h"

extern const char __ehdr_start[], _end[];

/*
 * The kernel refuses if the whole address space exceeds the limit. So the program's own mappings
 * are locked one by one, if they do not. Only the recorder is sure to be able to list them.
 */
static long lock_piecemeal(int flags, uint64_t limit)
{
	struct conversation talk;
	uint64_t total = 0;

	conversation_begin(&talk);

	uint64_t count = ask(&talk, REQUEST_MAPPINGS, (uintptr_t)__ehdr_start,
	                     round_to_page((uintptr_t)_end), NULL);
	const struct address_range *ranges =
		count && count <= MOST_RANGES ? (void *)talk.mailbox->data : NULL;
	for (uint64_t i = 0; ranges && i < count; i++)
		total += ranges[i].end - ranges[i].start;

	bool fits = ranges && total <= limit;
	if (fits)
		SYSCALL(SYS_munlockall);
	for (uint64_t i = 0; fits && i < count; i++)
		SYSCALL(SYS_mlock2, ranges[i].start, ranges[i].end - ranges[i].start,
		        flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	conversation_end(&talk);
	return !fits                ? -ENOMEM
	       : flags & MCL_FUTURE ? SYSCALL(SYS_mlockall, flags & ~MCL_CURRENT)
	                            : 0;
}

long lock_all_memory(int flags)
{
	struct rlimit64 limit = { 0 };
	long result = SYSCALL(SYS_mlockall, flags);

	SYSCALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
	if (result == -ENOMEM) {
		result = lock_piecemeal(flags, limit.rlim_cur);
	} else if (result == 0 && limit.rlim_cur != RLIM64_INFINITY) {
		SYSCALL(SYS_munlock, __ehdr_start, (uintptr_t)_end - (uintptr_t)__ehdr_start);
		session_unlock();
	}
	if (result == 0)
		are_new_mappings_locked = flags & MCL_FUTURE;
	return result;
}
