/* Linked into a program, this interrupts it every 50 microseconds with a handler that is traced.
 */
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static __attribute__((noinline)) void rearm(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 }, NULL);
}

static void gust(int number)
{
	rearm();
	__asm__("");
}

static __attribute__((constructor)) void begin_storm(void)
{
	signal(SIGALRM, gust);
	raise(SIGALRM);
}
