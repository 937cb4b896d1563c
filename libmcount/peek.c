#include "peek.h"

#include <linux/uio.h>

#include "thread.h"

/* The mask is read before the nonsense that comes with it is refused. */
static bool is_readable(uintptr_t page)
{
	return page && SYSCALL(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) != -EFAULT;
}

static size_t read_page_by_page(void *to, uintptr_t from, size_t size)
{
	size_t readable = 0;

	while (readable < size && is_readable((from + readable) & -(uintptr_t)PAGE))
		readable += PAGE - (from + readable) % PAGE;
	readable = readable < size ? readable : size;
	memcpy(to, (const void *)from, readable);
	return readable;
}

size_t read_untrusted(void *to, uintptr_t from, size_t size)
{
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
