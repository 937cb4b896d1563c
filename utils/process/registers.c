#include "process/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

bool get_registers(pid_t tid, struct user_regs_struct *regs)
{
	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ regs, sizeof(*regs) }) ==
	       0;
}

bool set_registers(pid_t tid, const struct user_regs_struct *regs)
{
	return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
	              &(struct iovec){ (void *)regs, sizeof(*regs) }) == 0;
}
