#include "process/inferior_call.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cpu.h"

long signal_of_stop(int wait_status)
{
	return wait_status >> 16 || WSTOPSIG(wait_status) == SYSCALL_STOP ? 0
	                                                                  : WSTOPSIG(wait_status);
}

bool wait_for_stop(pid_t tid, int *wait_status)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
	       info.si_code == CLD_TRAPPED && waitpid(tid, wait_status, __WALL) == tid;
}

bool run_to_syscall_stop(pid_t tid)
{
	int wait_status = 0;

	do {
		if (ptrace(PTRACE_SYSCALL, tid, NULL, signal_of_stop(wait_status)) < 0 ||
		    !wait_for_stop(tid, &wait_status))
			return false;
	} while (WSTOPSIG(wait_status) != SYSCALL_STOP);
	return true;
}

void run_to_interruption(pid_t tid)
{
	int wait_status = 0;

	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	while (ptrace(PTRACE_CONT, tid, NULL, signal_of_stop(wait_status)) == 0 &&
	       wait_for_stop(tid, &wait_status) && wait_status >> 16 != PTRACE_EVENT_STOP)
		continue;
}

void pass_stop_on(pid_t tid, int wait_status, int request)
{
	bool is_group_stop =
		wait_status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(wait_status) != SIGTRAP;

	ptrace(is_group_stop ? PTRACE_LISTEN : request, tid, NULL, signal_of_stop(wait_status));
}

long inferior_syscall(const struct inferior *inferior, long number, const uint64_t arguments[6])
{
	struct user_regs_struct regs = inferior->start;

	prepare_syscall(&regs, number, arguments);
	if (!set_registers(inferior->tid, &regs) || !run_to_syscall_stop(inferior->tid) ||
	    !run_to_syscall_stop(inferior->tid) || !get_registers(inferior->tid, &regs))
		return -1;

	long result = syscall_result(&regs);
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

static bool opens_faked_path(const struct inferior *inferior, const struct user_regs_struct *regs)
{
	AUTO_BUFFER struct buffer path = { 0 };
	uint64_t arguments[6];

	list_syscall_arguments(regs, arguments);
	return inferior->faked_path && entered_syscall(regs) == SYS_openat &&
	       append_memory(&path, inferior->tid, arguments[1],
	                     strlen(inferior->faked_path) + 1) &&
	       memcmp(path.data, inferior->faked_path, path.size) == 0;
}

/*
 * The called function returns to the system call instruction, where ptrace stops the thread. A
 * breakpoint would raise a signal, and the kernel would then change how the program handles that
 * signal.
 */
bool inferior_call(struct inferior *inferior, uint64_t function, const uint64_t arguments[3],
                   uint64_t *result)
{
	uint64_t way_back = instruction_pointer_of(&inferior->start), stack = inferior->scratch;
	struct user_regs_struct regs = inferior->start;

	prepare_call(&regs, function, arguments, stack, way_back);
	if (!write_memory(inferior->tid, stack - sizeof(way_back), &way_back, sizeof(way_back)) ||
	    !set_registers(inferior->tid, &regs))
		return false;
	for (;;) {
		if (!run_to_syscall_stop(inferior->tid) || !get_registers(inferior->tid, &regs))
			return false;

		bool has_returned =
			stack_pointer_of(&regs) == stack &&
			instruction_pointer_of(&regs) == way_back + SYSCALL_INSTRUCTION_SIZE;
		bool is_faked = !has_returned && opens_faked_path(inferior, &regs);
		*result = call_result_at_syscall(&regs);
		if (((has_returned || is_faked) &&
		     !replace_syscall(inferior->tid, &regs, SYS_getpid)) ||
		    !run_to_syscall_stop(inferior->tid))
			return false;
		if (has_returned)
			return true;
		if (is_faked) {
			set_syscall_result(&regs, inferior->faked_descriptor);
			set_registers(inferior->tid, &regs);
			inferior->faked_path = NULL;
		}
	}
}

uint64_t inferior_push(struct inferior *inferior, const void *data, size_t size)
{
	inferior->scratch = (inferior->scratch - size) & -(uint64_t)16;
	return write_memory(inferior->tid, inferior->scratch, data, size) ? inferior->scratch : 0;
}

static bool map_segment(const struct inferior *inferior, uint64_t base, long descriptor,
                        const GElf_Phdr *segment)
{
	static const char zeros[MAX_PAGE_SIZE];
	uint64_t page = (uint64_t)getpagesize();
	uint64_t start = base + segment->p_vaddr, skipped = start % page,
		 end = start + segment->p_filesz;
	uint64_t protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	                      (segment->p_flags & PF_X ? PROT_EXEC : 0);

	if (segment->p_filesz &&
	    REMOTE(inferior, SYS_mmap, start - skipped, segment->p_filesz + skipped, protection,
	           MAP_PRIVATE | MAP_FIXED, (uint64_t)descriptor, segment->p_offset - skipped) < 0)
		return false;
	return segment->p_memsz == segment->p_filesz ||
	       write_memory(inferior->tid, end, zeros, -end % page);
}

struct relocator {
	const struct inferior *inferior;
	uint64_t base;
};

/* The runtime needs no symbol: those that it mentions are weak, and stay 0. */
static bool relocate(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                     const char *name)
{
	const struct relocator *relocator = context;
	uint64_t value = relocator->base + (uint64_t)relocation->r_addend;

	(void)symbol;
	(void)name;
	return GELF_R_TYPE(relocation->r_info) != RELATIVE_RELOCATION ||
	       write_memory(relocator->inferior->tid, relocator->base + relocation->r_offset,
	                    &value, sizeof(value));
}

uint64_t inferior_map_runtime(const struct inferior *inferior, const struct elf_file *runtime,
                              long descriptor)
{
	long base = REMOTE(inferior, SYS_mmap, 0, runtime->highest_address, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1, 0);
	struct relocator relocator = { inferior, (uint64_t)base };
	bool is_mapped = base > 0;

	FOR_EACH(segment, &runtime->segments)
		is_mapped = is_mapped && map_segment(inferior, (uint64_t)base, descriptor, segment);
	return is_mapped && elf_file_visit_relocations(runtime, relocate, &relocator)
	               ? (uint64_t)base
	               : 0;
}
