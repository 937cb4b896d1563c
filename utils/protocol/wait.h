/*
 * The system calls in which a thread waits, or ends the wait of another. Each has a hook before it
 * and one after it. The instruction itself stays in place, so a debugger, a core dump and a
 * cancellation find a sleeping thread where they would untraced.
 */
#pragma once

#include "protocol/syscalls.h"

/* What a system call does. Traces store these numbers. */
enum operation {
	OPERATION_NONE,
	OPERATION_FUTEX_WAIT, /* the value is the one that the futex was expected to have */
	OPERATION_FUTEX_LOCK, /* with priority inheritance */
	OPERATION_FUTEX_WAKE,
	OPERATION_READ,
	OPERATION_WRITE,
	OPERATION_CLOSE,
	OPERATION_SYNC,
	OPERATION_ACCEPT,
	OPERATION_CONNECT,
	OPERATION_OPEN,
	OPERATION_FILE_LOCK,
	OPERATION_POLL, /* the value is 1 if the first ready descriptor was ready only for writing
	                 */
	OPERATION_SLEEP,
	OPERATION_CHILD, /* the result is the child's pid */
	OPERATION_SIGNAL_WAIT,
	OPERATION_SIGNAL,
	OPERATION_OTHER, /* the value is the number of the system call */
	OPERATION_COUNT,

	/* These only change descriptors, and are not recorded. */
	OPERATION_REPLACE,
	OPERATION_CREATE,
	OPERATION_WATCH,
};

/* What an operation is about. Traces store these numbers too. */
enum object_kind {
	OBJECT_UNKNOWN,
	OBJECT_FUTEX,
	OBJECT_SHARED_FUTEX,
	OBJECT_FILE,
	OBJECT_PIPE,
	OBJECT_NETWORK_SOCKET,
	OBJECT_LOCAL_SOCKET,
	OBJECT_EVENTFD,
	OBJECT_TIMERFD,
	OBJECT_SIGNALS, /* of one process, or a signalfd */
	OBJECT_DEVICE,
	OBJECT_KERNEL_PLACE, /* only in a trace: where in the kernel a thread slept */
	OBJECT_KINDS,
};

/* Takes the result of successor_of_call(). A futex call has its own operations, by its second
 * argument. */
static inline enum operation operation_of(long number)
{
	switch (number) {
	case SYS_futex:
		return OPERATION_FUTEX_WAIT;
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
		return OPERATION_READ;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return OPERATION_WRITE;
	case SYS_close:
	case SYS_shutdown:
		return OPERATION_CLOSE;
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_syncfs:
	case SYS_sync_file_range:
		return OPERATION_SYNC;
	case SYS_accept:
	case SYS_accept4:
		return OPERATION_ACCEPT;
	case SYS_connect:
		return OPERATION_CONNECT;
	case SYS_openat:
		return OPERATION_OPEN;
	case SYS_flock:
	case SYS_fcntl:
		return OPERATION_FILE_LOCK;
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_epoll_pwait:
	case SYSCALL_EPOLL_PWAIT2:
		return OPERATION_POLL;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return OPERATION_SLEEP;
	case SYS_wait4:
	case SYS_waitid:
		return OPERATION_CHILD;
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return OPERATION_SIGNAL_WAIT;
	case SYS_kill:
	case SYS_tgkill:
		return OPERATION_SIGNAL;
	case SYS_msync:
	case SYS_splice:
	case SYS_copy_file_range:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
	case SYS_io_getevents:
	case SYSCALL_IO_URING_ENTER:
	case SYSCALL_FUTEX_WAITV:
		return OPERATION_OTHER;
	case SYS_dup3:
	case SYSCALL_CLOSE_RANGE:
		return OPERATION_REPLACE;
	case SYS_eventfd2:
	case SYS_socketpair:
		return OPERATION_CREATE;
	case SYS_epoll_ctl:
		return OPERATION_WATCH;
	default:
		return OPERATION_NONE;
	}
}

/* The parts of a futex call's second argument. */
enum {
	FUTEX_IS_PRIVATE = 128,
	FUTEX_COMMAND = 127,
};

static inline enum operation futex_operation(uint64_t command)
{
	static const uint8_t operations[] = {
		[0] = OPERATION_FUTEX_WAIT,  [1] = OPERATION_FUTEX_WAKE,
		[3] = OPERATION_FUTEX_WAKE,  [4] = OPERATION_FUTEX_WAKE,
		[5] = OPERATION_FUTEX_WAKE,  [6] = OPERATION_FUTEX_LOCK,
		[7] = OPERATION_FUTEX_WAKE,  [9] = OPERATION_FUTEX_WAIT,
		[10] = OPERATION_FUTEX_WAKE, [11] = OPERATION_FUTEX_WAIT,
		[12] = OPERATION_FUTEX_WAKE, [13] = OPERATION_FUTEX_LOCK,
	};

	command &= FUTEX_COMMAND;
	return command < sizeof(operations) ? operations[command] : OPERATION_NONE;
}

static inline enum object_kind futex_kind(uint64_t command)
{
	return command & FUTEX_IS_PRIVATE ? OBJECT_FUTEX : OBJECT_SHARED_FUTEX;
}

/* What the runtime has found out about a descriptor. */
struct descriptor_facts {
	uint8_t kind;             /* enum object_kind */
	uint16_t port, peer_port; /* of a network socket, in the network's byte order */
	union {
		struct {
			uint64_t identity; /* such as the inode */
			uint64_t device;
			uint64_t peer_identity; /* of a pair of sockets, or 0 */
			int32_t peer_pid;       /* of a local socket, or 0 */
		};
		struct {
			uint8_t address[16], peer_address[16]; /* IPv4 is mapped into IPv6 */
		};
	};
};

/*
 * The words of NOTE_CALL_BEGINS and NOTE_CALL_ENDS. The facts may be left out. At the end they are
 * those of a descriptor that was not known before, such as the one that a poll has found ready.
 */
struct call_words {
	uint8_t operation, object_kind;
	uint32_t value;
	uint64_t
		subject; /* at the start an address, a descriptor or a pid; at the end the result */
	struct descriptor_facts facts;
};

enum {
	MAX_FILE_NAME = 248 /* bytes of NOTE_FILE_NAME */
};
