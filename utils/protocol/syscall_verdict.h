/* What the hook before a system call tells the trampoline that put_watched_syscall() wrote. */
#pragma once

enum syscall_verdict {
	SYSCALL_IN_PLACE, /* run the original instruction */
	SYSCALL_WATCHED,  /* run a copy, then the second hook */
	SYSCALL_DONE,     /* the result is set */
};
