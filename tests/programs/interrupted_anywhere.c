/*
 * Calls work() again and again, step by step. In round N a handler makes calls of its own after the
 * Nth instruction: one, or more than a ring of 64 KB holds. Prints how often both were called.
 *
 * With an argument it steps through the return of hidden() instead, and then calls shown() from the
 * same place.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

static volatile long steps_left, noises, leaves, burst;

__attribute__((noipa)) void noise(void)
{
	noises++;
}

__attribute__((noipa)) long work(long a, long b, long c, long d, long e, long f)
{
	return a * 0 + f + (b + e - c - d);
}

static void on_step(int number, siginfo_t *info, void *context)
{
	ucontext_t *interrupted = context;
	greg_t *registers = interrupted->uc_mcontext.gregs;
	const unsigned char *next = (const unsigned char *)registers[REG_RIP];

	/* The system call may block this signal, and the next step would then be fatal. */
	if (next[0] == 0x0f && next[1] == 0x05) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		steps_left = 0;
	} else if (--steps_left == 0) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		for (long i = 0; i < burst; i++)
			noise();
	}
}

static void set_flags(long set, long kept)
{
	__builtin_ia32_writeeflags_u64((__builtin_ia32_readeflags_u64() & kept) | set);
}

/* Not inlined, since the hooks beside code that reads the flags take another path. */
static __attribute__((noipa)) void set_stepping(long flag)
{
	set_flags(flag, ~TRAP_FLAG);
}

__attribute__((noipa)) void leaf(void)
{
	leaves++;
}

__attribute__((noipa)) void hidden(void)
{
	leaf();
	set_stepping(TRAP_FLAG);
}

__attribute__((noipa)) void shown(void)
{
	leaf();
}

static __attribute__((noipa)) void visit(void (*function)(void))
{
	function();
	set_stepping(0);
}

static long step_through_returns(void)
{
	long round = 0;

	burst = 1;
	/* A restartable sequence never ends while it is stepped through. */
	while (steps_left <= 0 && round < 500) {
		steps_left = ++round;
		visit(hidden);
		visit(shown);
	}
	return round;
}

int main(int argc, char **argv)
{
	/* The second brings the head round to where it was. */
	static const long bursts[] = { 1, 2048 };
	long round = 0;

	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
	          NULL);
	if (argc > 1)
		return printf("%ld\n", step_through_returns()) < 0;
	work(0, 1, 2, 3, 4, 5);
	for (int i = 0; i < 2; i++) {
		burst = bursts[i];
		steps_left = 0;
		for (long step = 1; steps_left <= 0; step++) {
			long first = ++round;

			steps_left = step;
			set_flags(TRAP_FLAG, -1);
			work(first, first + 1, first + 2, first + 3, first + 4, first + 5);
			set_flags(0, ~TRAP_FLAG);
		}
	}
	printf("%ld %ld\n", round + 1, noises);
	return 0;
}
