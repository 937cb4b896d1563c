/* pretend SYSTEM PROGRAM...: runs a program whose system calls fail as they do on another system.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

enum {
	ALWAYS = -1,
	PIDFD_OPEN = 434,
	CLONE3 = 435,
	CLOSE_RANGE = 436,
};

static const struct refusal {
	const char *system;
	unsigned call, error;
	int argument; /* which must have this value, or ALWAYS */
	unsigned value;
} refusals[] = {
	{ "gvisor", SYS_madvise, EINVAL, 2, MADV_WIPEONFORK },
	{ "gvisor", SYS_madvise, ENOSYS, 2, MADV_REMOVE },
	{ "gvisor", SYS_rseq, ENOSYS, ALWAYS },
	{ "gvisor", SYS_perf_event_open, ENODEV, ALWAYS },
	{ "docker", SYS_perf_event_open, EPERM, ALWAYS },
	{ "docker", CLONE3, ENOSYS, ALWAYS },
	{ "docker", SYS_personality, EPERM, 0, ADDR_NO_RANDOMIZE },
	{ "linux4.19", PIDFD_OPEN, ENOSYS, ALWAYS },
	{ "linux4.19", CLONE3, ENOSYS, ALWAYS },
	{ "linux4.19", CLOSE_RANGE, ENOSYS, ALWAYS },
	{ "linux5.4", CLOSE_RANGE, ENOSYS, ALWAYS },
	{ "paranoid4", SYS_perf_event_open, EACCES, ALWAYS },
	{ "no-rseq", SYS_rseq, ENOSYS, ALWAYS },
	{ "no-sysvipc", SYS_shmget, ENOSYS, ALWAYS },
};

/* Filters add up, so each refusal has its own. */
static int refuse(const struct refusal *refusal)
{
	int is_always = refusal->argument == ALWAYS;
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->call, is_always ? 2 : 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) +
		                                           (is_always ? 0 : 8 * refusal->argument)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal->error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	             &(struct sock_fprog){ COUNT_OF(code), code });
}

int main(int argc, char **argv)
{
	int count = 0, failures = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0;

	for (size_t i = 0; argc > 2 && i < COUNT_OF(refusals); i++) {
		if (strcmp(refusals[i].system, argv[1]) == 0) {
			failures += refuse(&refusals[i]) != 0;
			count++;
		}
	}
	if (count && !failures)
		execvp(argv[2], argv + 2);
	perror("pretend");
	return 127;
}
