/*
 * sandboxed work|thread|refused|exec|sleep|strict|forbidden: installs a seccomp filter that kills
 * for any system call but those that this case makes, and then goes on with the case.
 */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ALLOW(name)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
#define KILL(name)                                                                                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
#define INSTALL(otherwise, ...)                                                                    \
	do {                                                                                       \
		struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS,                  \
			                                offsetof(struct seccomp_data, nr)),        \
			                       __VA_ARGS__, BPF_STMT(BPF_RET, otherwise) };        \
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,                                         \
		      &(struct sock_fprog){ sizeof(steps) / sizeof(*steps), steps });              \
	} while (0)

static volatile long sum;

__attribute__((noipa)) void step(const char *text)
{
	sum += *text;
}

static void *work(void *text)
{
	for (int i = 0; i < 300000; i++)
		step(text);
	return NULL;
}

static void *work_in_a_sandbox(void *text)
{
	INSTALL(SECCOMP_RET_ALLOW, KILL(gettid), KILL(mremap));
	return work(text);
}

static void run_thread(void *(*start)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, start, "thread");
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	const char *name = argv[argc - 1];

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	step(name);
	if (strcmp(name, "thread") == 0) {
		run_thread(work_in_a_sandbox);
		run_thread(work);
		INSTALL(SECCOMP_RET_ALLOW, KILL(gettid));
		run_thread(work);
	} else if (strcmp(name, "refused") == 0) {
		INSTALL(SECCOMP_RET_ALLOW, KILL(ptrace));
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 0 });
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
		run_thread(work);
	} else if (strcmp(name, "exec") == 0) {
		INSTALL(SECCOMP_RET_ALLOW, KILL(shmat));
		execl(argv[0], argv[0], "work", NULL);
	} else if (strcmp(name, "sleep") == 0) {
		INSTALL(SECCOMP_RET_ALLOW, KILL(ptrace));
		usleep(30000);
	} else if (strcmp(name, "strict") == 0) {
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
		work(argv[0]);
	} else {
		INSTALL(SECCOMP_RET_KILL_PROCESS, ALLOW(write), ALLOW(exit));
		work(argv[0]);
		if (strcmp(name, "forbidden") == 0)
			execl(argv[0], argv[0], "work", NULL);
	}
	return (int)syscall(SYS_exit, write(1, "done\n", 5) != 5);
}
