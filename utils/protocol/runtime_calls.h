/*
 * The system calls that the runtime may make. A runtime that arrives after a seccomp filter cannot
 * read it, so the filter is first tried with these. The includer provides the constants, from
 * libc's headers or from the kernel's.
 */
#pragma once

#include <stdint.h>

enum call_purpose {
	FOR_RUNNING,
	FOR_STARTING, /* in a new program */
	FOR_ATTACHING,
	FOR_RECEIVING,  /* the arena, through a socket */
	FOR_RSEQ,       /* where glibc has registered none */
	FOR_DESCRIBING, /* a descriptor; the runtime can do without */
};

#define RUNTIME_CALL(purpose, name, ...)                                                           \
	{                                                                                          \
		purpose, #name, SYS_##name,                                                        \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static const struct runtime_call {
	enum call_purpose purpose;
	const char *name;
	int number;
	uint64_t arguments[6];
} runtime_calls[] = {
	RUNTIME_CALL(FOR_ATTACHING, memfd_create, 0, 1 /* MFD_CLOEXEC */),
	RUNTIME_CALL(FOR_RUNNING, mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS),
	RUNTIME_CALL(FOR_ATTACHING, mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED),
	RUNTIME_CALL(FOR_RUNNING, mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED),
	RUNTIME_CALL(FOR_RUNNING, mprotect, 0, 0, PROT_READ | PROT_EXEC),
	RUNTIME_CALL(FOR_RUNNING, mprotect, 0, 0, PROT_READ | PROT_WRITE | PROT_EXEC),
	RUNTIME_CALL(FOR_RUNNING, mremap, 0, 0, 0, MREMAP_MAYMOVE),
	RUNTIME_CALL(FOR_RUNNING, munmap, 0),
	RUNTIME_CALL(FOR_RUNNING, madvise, 0, 0, MADV_WIPEONFORK),
	RUNTIME_CALL(FOR_RUNNING, madvise, 0, 0, MADV_DONTDUMP),
	RUNTIME_CALL(FOR_RUNNING, brk, 0),
	RUNTIME_CALL(FOR_ATTACHING, read, 0),
	RUNTIME_CALL(FOR_ATTACHING, newfstatat, 0),
	RUNTIME_CALL(FOR_RUNNING, fstat, 0),
	RUNTIME_CALL(FOR_ATTACHING, close, 0),
	RUNTIME_CALL(FOR_RUNNING, getpid, 0),
	RUNTIME_CALL(FOR_RUNNING, getppid, 0),
	RUNTIME_CALL(FOR_RUNNING, gettid, 0),
	RUNTIME_CALL(FOR_RUNNING, prctl, PR_GET_NAME),
	RUNTIME_CALL(FOR_RUNNING, prctl, PR_GET_TSC),
	RUNTIME_CALL(FOR_RUNNING, futex, 0, FUTEX_WAIT),
	RUNTIME_CALL(FOR_RUNNING, futex, 0, FUTEX_WAKE),
	RUNTIME_CALL(FOR_RUNNING, rt_sigprocmask, 0),
	RUNTIME_CALL(FOR_RUNNING, sigaltstack, 0),
	RUNTIME_CALL(FOR_RUNNING, process_vm_readv, 0),
	RUNTIME_CALL(FOR_RUNNING, restart_syscall, 0),
	RUNTIME_CALL(FOR_STARTING, shmctl, 0),
	RUNTIME_CALL(FOR_STARTING, shmat, 0),
	RUNTIME_CALL(FOR_STARTING, set_robust_list, 0),
	RUNTIME_CALL(FOR_STARTING, prlimit64, 0),
	RUNTIME_CALL(FOR_STARTING, faccessat, 0),
	RUNTIME_CALL(FOR_RECEIVING, socket, 1 /* AF_UNIX */, 2 /* SOCK_DGRAM */ | O_CLOEXEC),
	RUNTIME_CALL(FOR_RECEIVING, bind, 0),
	RUNTIME_CALL(FOR_RECEIVING, recvmsg, 0),
	RUNTIME_CALL(FOR_RSEQ, rseq, 0),
	RUNTIME_CALL(FOR_RSEQ, rseq, 0, 0, RSEQ_FLAG_UNREGISTER),
	RUNTIME_CALL(FOR_DESCRIBING, readlinkat, 0),
	RUNTIME_CALL(FOR_DESCRIBING, getsockname, 0),
	RUNTIME_CALL(FOR_DESCRIBING, getpeername, 0),
	RUNTIME_CALL(FOR_DESCRIBING, getsockopt, 0, 1 /* SOL_SOCKET */, 17 /* SO_PEERCRED */),
};

enum {
	RUNTIME_CALL_COUNT = sizeof(runtime_calls) / sizeof(*runtime_calls)
};
