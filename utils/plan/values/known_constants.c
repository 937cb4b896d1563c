#include "plan/values/known_constants.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

/* clang-format off */
#define FLAG(constant) { #constant, constant, 0, NULL }
#define LOW(constant, bits) { #constant, constant, bits, NULL } /* a value of the lowest bits */
#define ONE_OF(constant) { #constant, constant, 32, NULL }      /* never combined with others */
#define SET(members) { #members, members, COUNT_OF(members) }

static struct member open_flags[] = {
	LOW(O_RDONLY, 2), LOW(O_WRONLY, 2), LOW(O_RDWR, 2), FLAG(O_CREAT), FLAG(O_EXCL),
	FLAG(O_NOCTTY), FLAG(O_TRUNC), FLAG(O_APPEND), FLAG(O_NONBLOCK), FLAG(O_DSYNC),
	FLAG(O_SYNC), FLAG(O_ASYNC), FLAG(O_DIRECT), FLAG(O_DIRECTORY), FLAG(O_NOFOLLOW),
	FLAG(O_NOATIME), FLAG(O_CLOEXEC), FLAG(O_PATH), FLAG(O_TMPFILE),
};
static struct member descriptor_flags[] = {
	FLAG(O_NONBLOCK), FLAG(O_DIRECT), FLAG(O_CLOEXEC),
};
static struct member at_directory[] = {
	ONE_OF(AT_FDCWD),
};
static struct member at_flags[] = {
	FLAG(AT_SYMLINK_NOFOLLOW), FLAG(AT_REMOVEDIR), FLAG(AT_SYMLINK_FOLLOW),
	FLAG(AT_NO_AUTOMOUNT), FLAG(AT_EMPTY_PATH),
};
static struct member access_mode[] = {
	FLAG(F_OK), FLAG(R_OK), FLAG(W_OK), FLAG(X_OK),
};
static struct member seek_whence[] = {
	ONE_OF(SEEK_SET), ONE_OF(SEEK_CUR), ONE_OF(SEEK_END), ONE_OF(SEEK_DATA), ONE_OF(SEEK_HOLE),
};
static struct member fcntl_command[] = {
	ONE_OF(F_DUPFD), ONE_OF(F_GETFD), ONE_OF(F_SETFD), ONE_OF(F_GETFL), ONE_OF(F_SETFL),
	ONE_OF(F_GETLK), ONE_OF(F_SETLK), ONE_OF(F_SETLKW), ONE_OF(F_SETOWN), ONE_OF(F_GETOWN),
	ONE_OF(F_OFD_GETLK), ONE_OF(F_OFD_SETLK), ONE_OF(F_OFD_SETLKW), ONE_OF(F_DUPFD_CLOEXEC),
	ONE_OF(F_SETPIPE_SZ), ONE_OF(F_GETPIPE_SZ), ONE_OF(F_ADD_SEALS), ONE_OF(F_GET_SEALS),
};
static struct member lock_operation[] = {
	FLAG(LOCK_SH), FLAG(LOCK_EX), FLAG(LOCK_NB), FLAG(LOCK_UN),
};
static struct member mmap_protection[] = {
	FLAG(PROT_NONE), FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC), FLAG(PROT_GROWSDOWN),
	FLAG(PROT_GROWSUP),
};
static struct member mmap_flags[] = {
	LOW(MAP_SHARED, 2), LOW(MAP_PRIVATE, 2), LOW(MAP_SHARED_VALIDATE, 2), FLAG(MAP_FIXED),
	FLAG(MAP_ANONYMOUS), FLAG(MAP_GROWSDOWN), FLAG(MAP_DENYWRITE), FLAG(MAP_LOCKED),
	FLAG(MAP_NORESERVE), FLAG(MAP_POPULATE), FLAG(MAP_NONBLOCK), FLAG(MAP_STACK),
	FLAG(MAP_HUGETLB), FLAG(MAP_SYNC), FLAG(MAP_FIXED_NOREPLACE),
};
static struct member mremap_flags[] = {
	FLAG(MREMAP_MAYMOVE), FLAG(MREMAP_FIXED),
};
static struct member msync_flags[] = {
	FLAG(MS_ASYNC), FLAG(MS_INVALIDATE), FLAG(MS_SYNC),
};
static struct member madvise_advice[] = {
	ONE_OF(MADV_NORMAL), ONE_OF(MADV_RANDOM), ONE_OF(MADV_SEQUENTIAL), ONE_OF(MADV_WILLNEED),
	ONE_OF(MADV_DONTNEED), ONE_OF(MADV_FREE), ONE_OF(MADV_REMOVE), ONE_OF(MADV_DONTFORK),
	ONE_OF(MADV_DOFORK), ONE_OF(MADV_MERGEABLE), ONE_OF(MADV_UNMERGEABLE),
	ONE_OF(MADV_HUGEPAGE), ONE_OF(MADV_NOHUGEPAGE), ONE_OF(MADV_DONTDUMP), ONE_OF(MADV_DODUMP),
	ONE_OF(MADV_WIPEONFORK), ONE_OF(MADV_KEEPONFORK),
};
static struct member fadvise_advice[] = {
	ONE_OF(POSIX_FADV_NORMAL), ONE_OF(POSIX_FADV_RANDOM), ONE_OF(POSIX_FADV_SEQUENTIAL),
	ONE_OF(POSIX_FADV_WILLNEED), ONE_OF(POSIX_FADV_DONTNEED), ONE_OF(POSIX_FADV_NOREUSE),
};
static struct member signal_number[] = {
	ONE_OF(SIGHUP), ONE_OF(SIGINT), ONE_OF(SIGQUIT), ONE_OF(SIGILL), ONE_OF(SIGTRAP),
	ONE_OF(SIGABRT), ONE_OF(SIGBUS), ONE_OF(SIGFPE), ONE_OF(SIGKILL), ONE_OF(SIGUSR1),
	ONE_OF(SIGSEGV), ONE_OF(SIGUSR2), ONE_OF(SIGPIPE), ONE_OF(SIGALRM), ONE_OF(SIGTERM),
	ONE_OF(SIGSTKFLT), ONE_OF(SIGCHLD), ONE_OF(SIGCONT), ONE_OF(SIGSTOP), ONE_OF(SIGTSTP),
	ONE_OF(SIGTTIN), ONE_OF(SIGTTOU), ONE_OF(SIGURG), ONE_OF(SIGXCPU), ONE_OF(SIGXFSZ),
	ONE_OF(SIGVTALRM), ONE_OF(SIGPROF), ONE_OF(SIGWINCH), ONE_OF(SIGIO), ONE_OF(SIGPWR),
	ONE_OF(SIGSYS),
};
static struct member sigmask_how[] = {
	ONE_OF(SIG_BLOCK), ONE_OF(SIG_UNBLOCK), ONE_OF(SIG_SETMASK),
};
static struct member wait_options[] = {
	FLAG(WNOHANG), FLAG(WUNTRACED), FLAG(WEXITED), FLAG(WCONTINUED), FLAG(WNOWAIT),
};
static struct member socket_family[] = {
	ONE_OF(AF_UNSPEC), ONE_OF(AF_UNIX), ONE_OF(AF_INET), ONE_OF(AF_INET6), ONE_OF(AF_NETLINK),
	ONE_OF(AF_PACKET), ONE_OF(AF_CAN), ONE_OF(AF_BLUETOOTH), ONE_OF(AF_ALG), ONE_OF(AF_VSOCK),
};
static struct member socket_type[] = {
	LOW(SOCK_STREAM, 4), LOW(SOCK_DGRAM, 4), LOW(SOCK_RAW, 4), LOW(SOCK_RDM, 4),
	LOW(SOCK_SEQPACKET, 4), FLAG(SOCK_NONBLOCK), FLAG(SOCK_CLOEXEC),
};
static struct member socket_level[] = {
	ONE_OF(SOL_SOCKET), ONE_OF(IPPROTO_IP), ONE_OF(IPPROTO_TCP), ONE_OF(IPPROTO_UDP),
	ONE_OF(IPPROTO_IPV6),
};
static struct member message_flags[] = {
	FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_DONTROUTE), FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT),
	FLAG(MSG_EOR), FLAG(MSG_WAITALL), FLAG(MSG_ERRQUEUE), FLAG(MSG_NOSIGNAL), FLAG(MSG_MORE),
	FLAG(MSG_CMSG_CLOEXEC),
};
static struct member shutdown_how[] = {
	ONE_OF(SHUT_RD), ONE_OF(SHUT_WR), ONE_OF(SHUT_RDWR),
};
static struct member epoll_operation[] = {
	ONE_OF(EPOLL_CTL_ADD), ONE_OF(EPOLL_CTL_DEL), ONE_OF(EPOLL_CTL_MOD),
};
static struct member dlopen_flags[] = {
	LOW(RTLD_LAZY, 2), LOW(RTLD_NOW, 2), FLAG(RTLD_NOLOAD), FLAG(RTLD_DEEPBIND),
	FLAG(RTLD_GLOBAL), FLAG(RTLD_NODELETE),
};
static struct member clock_id[] = {
	ONE_OF(CLOCK_REALTIME), ONE_OF(CLOCK_MONOTONIC), ONE_OF(CLOCK_PROCESS_CPUTIME_ID),
	ONE_OF(CLOCK_THREAD_CPUTIME_ID), ONE_OF(CLOCK_MONOTONIC_RAW), ONE_OF(CLOCK_REALTIME_COARSE),
	ONE_OF(CLOCK_MONOTONIC_COARSE), ONE_OF(CLOCK_BOOTTIME), ONE_OF(CLOCK_TAI),
};
static struct member resource_limit[] = {
	ONE_OF(RLIMIT_CPU), ONE_OF(RLIMIT_FSIZE), ONE_OF(RLIMIT_DATA), ONE_OF(RLIMIT_STACK),
	ONE_OF(RLIMIT_CORE), ONE_OF(RLIMIT_RSS), ONE_OF(RLIMIT_NPROC), ONE_OF(RLIMIT_NOFILE),
	ONE_OF(RLIMIT_MEMLOCK), ONE_OF(RLIMIT_AS), ONE_OF(RLIMIT_LOCKS), ONE_OF(RLIMIT_SIGPENDING),
	ONE_OF(RLIMIT_MSGQUEUE), ONE_OF(RLIMIT_NICE), ONE_OF(RLIMIT_RTPRIO), ONE_OF(RLIMIT_RTTIME),
};
static struct member locale_category[] = {
	ONE_OF(LC_CTYPE), ONE_OF(LC_NUMERIC), ONE_OF(LC_TIME), ONE_OF(LC_COLLATE),
	ONE_OF(LC_MONETARY), ONE_OF(LC_MESSAGES), ONE_OF(LC_ALL),
};
static struct member buffer_mode[] = {
	ONE_OF(_IOFBF), ONE_OF(_IOLBF), ONE_OF(_IONBF),
};
static struct member sysconf_name[] = {
	ONE_OF(_SC_ARG_MAX), ONE_OF(_SC_CLK_TCK), ONE_OF(_SC_OPEN_MAX), ONE_OF(_SC_PAGESIZE),
	ONE_OF(_SC_NPROCESSORS_CONF), ONE_OF(_SC_NPROCESSORS_ONLN), ONE_OF(_SC_PHYS_PAGES),
	ONE_OF(_SC_AVPHYS_PAGES),
};
static struct member prctl_option[] = {
	ONE_OF(PR_SET_PDEATHSIG), ONE_OF(PR_GET_PDEATHSIG), ONE_OF(PR_GET_DUMPABLE),
	ONE_OF(PR_SET_DUMPABLE), ONE_OF(PR_SET_NAME), ONE_OF(PR_GET_NAME), ONE_OF(PR_SET_SECCOMP),
	ONE_OF(PR_SET_TIMERSLACK), ONE_OF(PR_SET_CHILD_SUBREAPER), ONE_OF(PR_SET_NO_NEW_PRIVS),
};

static const struct {
	const char *name;
	struct member *members;
	uint32_t count;
} sets[] = {
	SET(open_flags), SET(descriptor_flags), SET(at_directory), SET(at_flags), SET(access_mode),
	SET(seek_whence), SET(fcntl_command), SET(lock_operation), SET(mmap_protection),
	SET(mmap_flags), SET(mremap_flags), SET(msync_flags), SET(madvise_advice),
	SET(fadvise_advice), SET(signal_number), SET(sigmask_how), SET(wait_options),
	SET(socket_family), SET(socket_type), SET(socket_level), SET(message_flags),
	SET(shutdown_how), SET(epoll_operation), SET(dlopen_flags), SET(clock_id),
	SET(resource_limit), SET(locale_category), SET(buffer_mode), SET(sysconf_name),
	SET(prctl_option),
};
/* clang-format on */

bool find_known_constants(struct value_type *type)
{
	for (size_t i = 0; i < COUNT_OF(sets); i++) {
		if (equals(type->name, sets[i].name)) {
			type->members = sets[i].members;
			type->member_count = sets[i].count;
			return true;
		}
	}
	return false;
}
