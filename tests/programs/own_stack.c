/*
 * Looks at its own stack in every usual way, for each line "look" of its input. An answer is one
 * line, and does not depend on where things are loaded. It needs -fno-omit-frame-pointer.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unwind.h>

#define APART __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static uintptr_t outermost;

static void show(void *address)
{
	Dl_info found;

	if (dladdr(address, &found))
		printf(" %s+%tx", basename(found.dli_fname),
		       (char *)address - (char *)found.dli_fbase);
	else
		printf(" nowhere");
}

static _Unwind_Reason_Code show_frame(struct _Unwind_Context *context, void *shows_depth)
{
	if (_Unwind_GetIP(context))
		show((void *)_Unwind_GetIP(context));
	if (shows_depth && _Unwind_GetCFA(context) <= outermost)
		printf("@%ld", (long)(outermost - _Unwind_GetCFA(context)));
	return _URC_NO_REASON;
}

APART void unwind(const char *where, int shows_depth)
{
	void *addresses[32];
	int count = backtrace(addresses, 32);

	printf("; backtrace %s:", where);
	for (int i = 0; i < count; i++)
		show(addresses[i]);
	printf("; unwinder %s:", where);
	_Unwind_Backtrace(show_frame, shows_depth ? &count : NULL);
}

APART void innermost(void)
{
	printf("builtin:");
	show(__builtin_return_address(0));
	show(__builtin_return_address(1));
	show(__builtin_return_address(2));
	printf("; frame pointers:");
	for (void **frame = __builtin_frame_address(0); (uintptr_t)frame < outermost;
	     frame = *frame)
		show(frame[1]);
	unwind("directly", 1);
	NO_TAIL_CALL();
}

APART void jumper(void)
{
	innermost();
}

APART void through_pointer(void (*volatile callee)(void))
{
	callee();
	NO_TAIL_CALL();
}

APART int compare(const void *left, const void *right)
{
	unwind("in a callback", 1);
	return *(const int *)left - *(const int *)right;
}

APART void sort(void)
{
	static int numbers[2];

	qsort(numbers, 2, sizeof(int), compare);
}

/* The size of a signal's frame depends on how the stack is aligned. */
APART void handle(int number)
{
	unwind("in a handler", number != SIGUSR1);
	NO_TAIL_CALL();
}

APART void look(void)
{
	through_pointer(jumper);
	sort();
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

int main(void)
{
	char line[32];

	outermost = (uintptr_t)__builtin_frame_address(0);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, handle);
	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "look\n") == 0)
			look();
		else
			printf("ok");
		printf("\n");
		fflush(stdout);
	}
}
