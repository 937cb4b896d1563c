#include "record/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "symbols/elf_file.h"
#include "tracee.h"

enum {
	PAGE = 4096,
	SYSCALL_STOP = SIGTRAP | 0x80
};

struct tracee {
	pid_t pid;
	struct user_regs_struct start; /* at the program's first instruction */
	uint64_t scratch;              /* the lowest address in use below its stack */
};

int seize_for_exec(pid_t tid)
{
	return (int)ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
}

/* The signal to pass on when it continues. */
static long signal_of_stop(int wait_status)
{
	return wait_status >> 16 || WSTOPSIG(wait_status) == SYSCALL_STOP ? 0
	                                                                  : WSTOPSIG(wait_status);
}

/* Leaves a death for the caller's own wait to find. */
static bool wait_for_stop(pid_t pid, int *wait_status)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
	       info.si_code == CLD_TRAPPED && waitpid(pid, wait_status, __WALL) == pid;
}

void release_seized(pid_t tid)
{
	int wait_status;

	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && wait_for_stop(tid, &wait_status))
		ptrace(PTRACE_DETACH, tid, NULL, signal_of_stop(wait_status));
}

static bool run_to_syscall_stop(pid_t pid)
{
	int wait_status = 0;

	do {
		if (ptrace(PTRACE_SYSCALL, pid, NULL, signal_of_stop(wait_status)) < 0 ||
		    !wait_for_stop(pid, &wait_status))
			return false;
	} while (WSTOPSIG(wait_status) != SYSCALL_STOP);
	return true;
}

static bool move_registers(pid_t pid, enum __ptrace_request request, struct user_regs_struct *regs)
{
	return ptrace(request, pid, NT_PRSTATUS, &(struct iovec){ regs, sizeof(*regs) }) == 0;
}

/* Returns -1 with errno set. The program's first instruction is a system call meanwhile. */
static long remote_syscall(const struct tracee *tracee, long number, const uint64_t arguments[6])
{
	struct user_regs_struct regs = tracee->start;

	prepare_syscall(&regs, number, arguments);
	if (!move_registers(tracee->pid, PTRACE_SETREGSET, &regs) ||
	    !run_to_syscall_stop(tracee->pid) || !run_to_syscall_stop(tracee->pid) ||
	    !move_registers(tracee->pid, PTRACE_GETREGSET, &regs))
		return -1;

	long result = syscall_result(&regs);
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

#define REMOTE(tracee, number, ...) remote_syscall(tracee, number, (uint64_t[6]){ __VA_ARGS__ })

static bool write_memory(const struct tracee *tracee, uint64_t address, const void *data,
                         size_t size)
{
	return process_vm_writev(tracee->pid, &(struct iovec){ (void *)data, size }, 1,
	                         &(struct iovec){ (void *)address, size }, 1, 0) == (ssize_t)size;
}

/* Returns where it went, or 0. */
static uint64_t push_string(struct tracee *tracee, const char *text)
{
	tracee->scratch = (tracee->scratch - strlen(text) - 1) & -(uint64_t)16;
	return write_memory(tracee, tracee->scratch, text, strlen(text) + 1) ? tracee->scratch : 0;
}

static bool map_segment(const struct tracee *tracee, uint64_t base, long descriptor,
                        const GElf_Phdr *segment)
{
	static const char zeros[PAGE];
	uint64_t start = base + segment->p_vaddr, skipped = start % PAGE,
		 end = start + segment->p_filesz;
	uint64_t protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	                      (segment->p_flags & PF_X ? PROT_EXEC : 0);

	if (segment->p_filesz &&
	    REMOTE(tracee, SYS_mmap, start - skipped, segment->p_filesz + skipped, protection,
	           MAP_PRIVATE | MAP_FIXED, (uint64_t)descriptor, segment->p_offset - skipped) < 0)
		return false;
	return segment->p_memsz == segment->p_filesz ||
	       write_memory(tracee, end, zeros, -end % PAGE);
}

struct relocator {
	const struct tracee *tracee;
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
	       write_memory(relocator->tracee, relocator->base + relocation->r_offset, &value,
	                    sizeof(value));
}

/* Returns its load address, or 0. */
static uint64_t load_runtime(struct tracee *tracee, const struct elf_file *runtime,
                             const char *path)
{
	long descriptor =
		REMOTE(tracee, SYS_openat, (uint64_t)AT_FDCWD, push_string(tracee, path), O_RDONLY);
	long base = descriptor < 0
	                    ? -1
	                    : REMOTE(tracee, SYS_mmap, 0, runtime->highest_address,
	                             PROT_READ | PROT_WRITE,
	                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1, 0);
	struct relocator relocator = { tracee, (uint64_t)base };
	bool is_mapped = base > 0;

	FOR_EACH(segment, &runtime->segments)
		is_mapped = is_mapped && map_segment(tracee, (uint64_t)base, descriptor, segment);
	if (descriptor >= 0)
		REMOTE(tracee, SYS_close, (uint64_t)descriptor);
	return is_mapped && elf_file_visit_relocations(runtime, relocate, &relocator)
	               ? (uint64_t)base
	               : 0;
}

static bool inject(pid_t pid, const struct elf_file *runtime, const char *runtime_path,
                   const char *arena_variable)
{
	struct tracee tracee = { .pid = pid };

	if (!run_to_syscall_stop(pid) || !move_registers(pid, PTRACE_GETREGSET, &tracee.start))
		return false;
	tracee.scratch = stack_pointer_of(&tracee.start);

	uint64_t entry = instruction_pointer_of(&tracee.start);
	long first_word = ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
	if (ptrace(PTRACE_POKETEXT, pid, entry, SYSCALL_INSTRUCTION) < 0)
		return false;

	uint64_t base = load_runtime(&tracee, runtime, runtime_path);
	uint64_t variable = base ? push_string(&tracee, arena_variable) : 0;
	int cause = errno;
	if (variable)
		prepare_runtime_start(&tracee.start, base + runtime->header.e_entry, tracee.scratch,
		                      variable);
	ptrace(PTRACE_POKETEXT, pid, entry, first_word);
	move_registers(pid, PTRACE_SETREGSET, &tracee.start);
	errno = cause;
	return variable != 0;
}

int handle_seized_stop(pid_t pid, int wait_status, const char *runtime_path,
                       const char *arena_variable, struct error *error)
{
	if (wait_status >> 16 != PTRACE_EVENT_EXEC) {
		bool is_group_stop =
			wait_status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(wait_status) != SIGTRAP;

		ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, pid, NULL,
		       signal_of_stop(wait_status));
		return 0;
	}

	struct elf_file *runtime = elf_file_open(runtime_path, error);
	int result = !runtime ? -1
	             : inject(pid, runtime, runtime_path, arena_variable)
	                     ? 0
	                     : fail_errno(error, "cannot put the runtime into the static program");
	elf_file_close(runtime);
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	return result;
}
