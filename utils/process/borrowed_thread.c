#include "process/borrowed_thread.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
	/* The thread's own stack may be a fiber's, with no room for the loader. */
	STACK_SIZE = 1 << 20,
	MAX_VECTOR_SET = 64 << 10,
};

static uint64_t find_syscall_instruction(const struct target *target)
{
	const long instruction = SYSCALL_INSTRUCTION;

	FOR_EACH(entry, &target->modules) {
		const struct module_file *file = entry->module ? entry->module->file : NULL;

		for (size_t i = 0; file && file->is_libc && i < file->elf->segments.count; i++) {
			struct code code = module_code(file, &file->elf->segments.items[i]);

			for (uint32_t at = code.start; at + SYSCALL_INSTRUCTION_SIZE <= code.end;
			     at += INSTRUCTION_ALIGNMENT)
				if (memcmp(code_at(&code, at), &instruction,
				           SYSCALL_INSTRUCTION_SIZE) == 0)
					return entry->bias + file->elf->lowest_address + at;
		}
	}
	return 0;
}

static bool save_vectors(struct borrowed_thread *borrowed)
{
	static const int sets[] = { VECTOR_REGISTER_SETS };

	for (size_t i = 0; i < COUNT_OF(sets) && buffer_reserve(&borrowed->vectors, MAX_VECTOR_SET);
	     i++) {
		struct iovec place = { borrowed->vectors.data, MAX_VECTOR_SET };

		if (ptrace(PTRACE_GETREGSET, borrowed->thread.tid, sets[i], &place) == 0) {
			borrowed->vector_set = sets[i];
			borrowed->vectors.size = place.iov_len;
			return true;
		}
	}
	return false;
}

bool borrow_thread(struct borrowed_thread *borrowed, const struct target *target)
{
	uint64_t syscall = find_syscall_instruction(target), all = UINT64_MAX;
	uint64_t find_errno =
		target->is_static ? 0 : target_libc_symbol(target, "__errno_location");
	struct inferior *inferior = &borrowed->inferior;

	*borrowed = (struct borrowed_thread){ .inferior = { .tid = borrowed->thread.tid,
		                                            .start = borrowed->thread.regs },
		                              .thread = borrowed->thread };
	set_instruction_pointer(&inferior->start, syscall);
	errno = ENOEXEC;
	if (!syscall ||
	    ptrace(PTRACE_GETSIGMASK, inferior->tid, sizeof(all), &borrowed->signal_mask) < 0 ||
	    !save_vectors(borrowed) ||
	    ptrace(PTRACE_SETSIGMASK, inferior->tid, sizeof(all), &all) < 0)
		return false;

	long stack = REMOTE(inferior, SYS_mmap, 0, STACK_SIZE, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0);
	if (stack < 0)
		return false;
	borrowed->stack = (uint64_t)stack;
	inferior->scratch = borrowed->stack + STACK_SIZE;
	return !find_errno ||
	       (inferior_call(inferior, find_errno, (uint64_t[3]){ 0 }, &borrowed->errno_address) &&
	        read_memory(inferior->tid, borrowed->errno_address, &borrowed->errno_value,
	                    sizeof(int)));
}

bool restore_thread(struct borrowed_thread *borrowed)
{
	pid_t tid = borrowed->thread.tid;
	/* After an exec, the thread's id may belong to another program. */
	bool is_alive = get_registers(tid, &(struct user_regs_struct){ 0 });

	if (borrowed->errno_address && is_alive)
		write_memory(tid, borrowed->errno_address, &borrowed->errno_value, sizeof(int));
	if (borrowed->stack)
		REMOTE(&borrowed->inferior, SYS_munmap, borrowed->stack, STACK_SIZE);
	if (borrowed->vectors.size) {
		run_to_interruption(tid);
		set_registers(tid, &borrowed->thread.regs);
		ptrace(PTRACE_SETREGSET, tid, borrowed->vector_set,
		       &(struct iovec){ borrowed->vectors.data, borrowed->vectors.size });
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(borrowed->signal_mask),
		       &borrowed->signal_mask);
	}
	buffer_free(&borrowed->vectors);
	return is_alive;
}
