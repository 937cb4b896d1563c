#include "record/signals.h"

#include <errno.h>
#include <sys/syscall.h>

#include "protocol/arena.h"

/* For the handler. */
static uint32_t *volatile bell;
static const struct relay *volatile current_relay;
static volatile int kept_signal;
static const struct saved_signals *volatile inherited;
static volatile pid_t senders[NSIG]; /* plus 1 */

/* The kernel raises these for what the recorder itself has done. */
static bool is_own_fault(const siginfo_t *info)
{
	int number = info->si_signo;

	return info->si_code > 0 &&
	       (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
	        number == SIGTRAP || number == SIGSYS || number == SIGXCPU);
}

/* A failed write gives SIGPIPE or SIGXFSZ as if the writer had sent it. */
static bool is_from_outside(const siginfo_t *info, const struct relay *relay)
{
	if (info->si_code > 0 || info->si_code == SI_SIGIO)
		return info->si_signo != SIGCHLD;
	return info->si_pid != getpid() &&
	       !(relay && (info->si_pid == relay->pid || info->si_pid == relay->program));
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	const struct relay *relay = current_relay;
	int interrupted_errno = errno;

	(void)context;
	if (is_own_fault(info)) {
		sigaction(number, &inherited->actions[number], NULL);
		syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info);
	} else if (number == kept_signal || is_from_outside(info, relay)) {
		senders[number] = 1 + (info->si_code <= 0 ? MAX(info->si_pid, 0) : 0);
		if (relay && number != kept_signal)
			relay_signal(relay, info);
	}
	__atomic_store_n(bell, DOORBELL_RUNG, __ATOMIC_SEQ_CST);
	errno = interrupted_errno;
}

static sigset_t only_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

void catch_signals(struct saved_signals *saved, uint32_t *doorbell)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART };

	bell = doorbell;
	inherited = saved;
	sigfillset(&action.sa_mask);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &saved->mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &action, &saved->actions[number]);
}

void ring_on_signals(uint32_t *doorbell)
{
	bell = doorbell;
}

/* While SIGTTOU is blocked, a message to the terminal from the background stops nobody. */
void admit_signals(const struct relay *relay, int own_signal)
{
	sigset_t blocked = only_signal(SIGTTOU);

	current_relay = relay;
	kept_signal = own_signal;
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

void restore_signals(const struct saved_signals *saved)
{
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &saved->actions[number], NULL);
	sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

bool next_caught_signal(struct caught_signal *caught)
{
	sigset_t blocked = only_signal(SIGTTOU);
	siginfo_t info;

	if (sigtimedwait(&blocked, &info, &(struct timespec){ 0 }) > 0)
		on_signal(SIGTTOU, &info, NULL);
	for (int number = 1; number < NSIG; number++) {
		if (senders[number]) {
			*caught = (struct caught_signal){ number, senders[number] - 1 };
			senders[number] = 0;
			return true;
		}
	}
	return false;
}

bool is_ending_signal(int number)
{
	return !is_stop_signal(number) && number != SIGCONT && number != SIGCHLD &&
	       number != SIGWINCH && number != SIGURG;
}

void stop_by_signal(int number)
{
	sigset_t just_this = only_signal(number), mask;
	struct sigaction action = { 0 };

	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &action);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &just_this, &mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(number, &action, NULL);
}
