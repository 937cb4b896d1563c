/*
 * From glibc 2.41, a cancellation acts only if the thread is in __syscall_cancel_arch, after that
 * has tested for one. A breakpoint holds a reader just after the test, wherever that now lies.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern uint8_t __syscall_cancel_arch[];

static volatile int has_arrived, is_sent;
static int ends[2];
static uint8_t *breakpoint, displaced;

static void hold(int number, siginfo_t *info, void *context)
{
	*breakpoint = displaced;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)breakpoint;
	for (has_arrived = 1; !is_sent;)
		sched_yield();
}

static void set_breakpoint(void)
{
	/* A reference to its inside would be a reason of its own to leave the function alone. */
	uint8_t *volatile start = __syscall_cancel_arch, *code = start;
	int32_t distance;

	if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0)
		code += 4;
	memcpy(&distance, code + 1, sizeof(distance));
	if (*code == 0xe9)
		code += 5 + distance;
	breakpoint = (uint8_t *)memmem(code, 256, "\xf6\x07\x08", 3) + 3;
	mprotect(breakpoint - (uintptr_t)breakpoint % 4096, 1, PROT_READ | PROT_WRITE | PROT_EXEC);
	displaced = *breakpoint;
	*breakpoint = 0xcc;
}

static void *reader(void *unused)
{
	return (void *)read(ends[0], &unused, 1);
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = hold, .sa_flags = SA_SIGINFO };
	pthread_t thread;
	void *result;

	/* sigfillset() would leave out the signal that cancels. */
	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	set_breakpoint();
	if (sigaction(SIGTRAP, &action, NULL) || pipe(ends) ||
	    pthread_create(&thread, NULL, reader, NULL))
		return 2;
	while (!has_arrived)
		sched_yield();
	pthread_cancel(thread);
	is_sent = 1;
	if (pthread_timedjoin_np(thread, &result, &(struct timespec){ time(NULL) + 20 }))
		return 1;
	return result != PTHREAD_CANCELED;
}
