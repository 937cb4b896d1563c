#include "bind.h"

#include <linux/mman.h>

#include "protocol/hook_state.h"

extern const struct thread_access thread_accesses[], thread_accesses_end[];

bool are_hooks_bound;

static uintptr_t place_of(const struct thread_access *access)
{
	return (uintptr_t)access + (uintptr_t)access->distance;
}

static bool protect_hooks(int protection)
{
	size_t count = (size_t)(thread_accesses_end - thread_accesses);

	if (!count)
		return true;

	uintptr_t start = place_of(&thread_accesses[0]) & -page_size;
	uintptr_t end = place_of(&thread_accesses[count - 1]) + sizeof(int32_t);
	return SYSCALL(SYS_mprotect, start, end - start, protection) == 0;
}

bool bind_hooks(intptr_t thread_offset, intptr_t rseq_pointer_offset)
{
	if (!protect_hooks(PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	for (const struct thread_access *access = thread_accesses; access < thread_accesses_end;
	     access++) {
		int32_t offset = (int32_t)(thread_offset + access->field);

		if (access->field == THREAD_RSEQ_POINTER)
			offset = (int32_t)rseq_pointer_offset;
		else if (access->field == THREAD_RSEQ_CPU)
			offset = (int32_t)rseq_pointer_offset - RSEQ_CPU_BELOW_POINTER;
		memcpy((void *)place_of(access), &offset, sizeof(offset));
	}
	protect_hooks(PROT_READ | PROT_EXEC);
	are_hooks_bound = true;
	return true;
}
