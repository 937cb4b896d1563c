#include "peek.h"

#include <linux/uio.h>

#include "bind.h"
#include "modules.h"
#include "thread.h"

/* An address that is further than this above the heap is not worth a look at whether it has grown.
 */
#define MAX_HEAP_GROWTH (1ULL << 32)

static bool is_alone;
static uintptr_t heap_start, heap_end; /* the end is as it was last seen */

/* Where the hooks cannot be bound, libc cannot be patched to show us its new threads. */
void peek_start_alone(void)
{
	long start = SYSCALL(SYS_brk, 0);

	is_alone = are_hooks_bound && start > 0;
	heap_start = heap_end = (uintptr_t)start;
}

void peek_expect_threads(void)
{
	STORE(is_alone, false);
}

static bool is_in_heap(uintptr_t from, uintptr_t end)
{
	if (from < heap_start)
		return false;
	if (end > heap_end && end - heap_end < MAX_HEAP_GROWTH) {
		long now = SYSCALL(SYS_brk, 0);

		heap_end = now > 0 ? (uintptr_t)now : heap_start;
	}
	return end <= heap_end;
}

static bool is_in_module(uintptr_t from, uintptr_t end)
{
	const struct module *module = module_at(from);

	return module && from >= module->start && end <= module->end;
}

/*
 * Whether whatever is readable in this range will still be so when the hook has read it. Other
 * mappings may be of a file that shrinks, or be protected by a signal handler.
 */
static bool is_steady(uintptr_t from, size_t size)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0), end = from + size;

	if (end < from || is_emulated)
		return false;
	if (from >= here && is_on_own_stack(here) && is_on_own_stack(end))
		return true;
	return LOAD(is_alone) && (is_in_heap(from, end) || is_in_module(from, end));
}

/* The mask is read before the nonsense that comes with it is refused. */
static bool is_readable(uintptr_t page)
{
	if (page == ((uintptr_t)__builtin_frame_address(0) & -(uintptr_t)PAGE))
		return true;
	return page && SYSCALL(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EINVAL;
}

static size_t read_page_by_page(void *to, uintptr_t from, size_t size)
{
	size_t readable = 0;

	while (readable < size && is_readable((from + readable) & -(uintptr_t)PAGE))
		readable += PAGE - (from + readable) % PAGE;
	readable = lesser(readable, size);
	memcpy(to, (const void *)from, readable);
	return readable;
}

size_t read_untrusted(void *to, uintptr_t from, size_t size)
{
	if (is_steady(from, size))
		return read_page_by_page(to, from, size);

	struct iovec local = { to, size };
	struct iovec remote = { (void *)from, size };
	const struct thread *thread = this_thread();
	long tid = owns_current_ring(thread) && !thread->guests ? thread->own.tid
	                                                        : SYSCALL(SYS_gettid);
	long copied = SYSCALL(SYS_process_vm_readv, tid, &local, 1, &remote, 1, 0);

	if (copied == -ENOSYS)
		return read_page_by_page(to, from, size);
	return copied < 0 ? 0 : (size_t)copied;
}
