#include "process/loan.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
	STACK_SIZE = 1 << 20, /* its own may be a fiber's, with no room for the loader */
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

static bool save_vectors(struct loan *loan)
{
	static const int sets[] = { VECTOR_REGISTER_SETS };

	for (size_t i = 0; i < COUNT_OF(sets) && buffer_reserve(&loan->vectors, MAX_VECTOR_SET);
	     i++) {
		struct iovec place = { loan->vectors.data, MAX_VECTOR_SET };

		if (ptrace(PTRACE_GETREGSET, loan->thread.tid, sets[i], &place) == 0) {
			loan->vector_set = sets[i];
			loan->vectors.size = place.iov_len;
			return true;
		}
	}
	return false;
}

bool loan_begin(struct loan *loan, const struct target *target)
{
	uint64_t syscall = find_syscall_instruction(target), all = UINT64_MAX;
	uint64_t find_errno =
		target->is_static ? 0 : target_libc_symbol(target, "__errno_location");
	struct remote *remote = &loan->remote;

	*loan = (struct loan){ .remote = { .tid = loan->thread.tid, .start = loan->thread.regs },
		               .thread = loan->thread };
	set_instruction_pointer(&remote->start, syscall);
	errno = ENOEXEC;
	if (!syscall ||
	    ptrace(PTRACE_GETSIGMASK, remote->tid, sizeof(all), &loan->signal_mask) < 0 ||
	    !save_vectors(loan) || ptrace(PTRACE_SETSIGMASK, remote->tid, sizeof(all), &all) < 0)
		return false;

	long stack = REMOTE(remote, SYS_mmap, 0, STACK_SIZE, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0);
	if (stack < 0)
		return false;
	loan->stack = (uint64_t)stack;
	remote->scratch = loan->stack + STACK_SIZE;
	return !find_errno ||
	       (remote_call(remote, find_errno, (uint64_t[3]){ 0 }, &loan->errno_address) &&
	        read_memory(remote->tid, loan->errno_address, &loan->errno_value, sizeof(int)));
}

/* Only on its way out of such a stop does the kernel start an interrupted system call again. */
static void return_to_interruption(struct loan *loan)
{
	pid_t tid = loan->thread.tid;
	int wait_status = 0;

	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	while (ptrace(PTRACE_CONT, tid, NULL, signal_of_stop(wait_status)) == 0 &&
	       wait_for_stop(tid, &wait_status) && wait_status >> 16 != PTRACE_EVENT_STOP)
		continue;
}

bool loan_end(struct loan *loan)
{
	pid_t tid = loan->thread.tid;
	/* After an exec, its id may be that of another program. */
	bool is_alive = get_registers(tid, &(struct user_regs_struct){ 0 });

	if (loan->errno_address && is_alive)
		write_memory(tid, loan->errno_address, &loan->errno_value, sizeof(int));
	if (loan->stack)
		REMOTE(&loan->remote, SYS_munmap, loan->stack, STACK_SIZE);
	if (loan->vectors.size) {
		return_to_interruption(loan);
		set_registers(tid, &loan->thread.regs);
		ptrace(PTRACE_SETREGSET, tid, loan->vector_set,
		       &(struct iovec){ loan->vectors.data, loan->vectors.size });
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(loan->signal_mask), &loan->signal_mask);
	}
	resume_thread(&loan->thread);
	buffer_free(&loan->vectors);
	return is_alive;
}
