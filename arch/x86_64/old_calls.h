/* The system calls that this CPU has kept, although newer ones do the same. */
#pragma once

#include <sys/syscall.h>

/* The newer call, whose first arguments are the same; or `number` itself. */
static inline long successor_of_call(long number)
{
	switch (number) {
	case SYS_poll:
		return SYS_ppoll;
	case SYS_select:
		return SYS_pselect6;
	case SYS_epoll_wait:
		return SYS_epoll_pwait;
	case SYS_pause:
		return SYS_rt_sigsuspend;
	case SYS_dup2:
		return SYS_dup3;
	default:
		return number;
	}
}
