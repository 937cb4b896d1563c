/* Uses tracery.h in the way that its first argument names. It is C89, and C++ too. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "tracery.h"

#define APART __attribute__((noinline))

static jmp_buf back;
static volatile int work;

APART static void leaf(void)
{
	work = work + 1;
}

APART static void hidden(void)
{
	tracery_mark("unseen");
	work = work + 2;
}

APART static void serve(void)
{
	char name[16];
	int i;

	for (i = 0; i < 2; i++) {
		sprintf(name, "request %d", i);
		tracery_begin(name);
		{
			TRACERY_ZONE("parse");
			leaf();
			tracery_mark("parsed");
		}
		tracery_counter("queue", 5 - 10 * i);
		tracery_end();
	}
	leaf();
}

APART static void forget(void)
{
	tracery_begin("forgotten");
	leaf();
}

APART static void stray(void)
{
	tracery_end();
	work = work + 3;
}

APART static void unbalanced(void)
{
	tracery_begin("outer");
	forget();
	stray();
	{
		TRACERY_ZONE("scoped");
		tracery_begin("left open");
	}
	leaf();
	tracery_end();
	tracery_end();
	leaf();
}

APART static void leap(void)
{
	TRACERY_ZONE("left");
	longjmp(back, 1);
}

APART static void jump(void)
{
	tracery_begin("around");
	if (!setjmp(back))
		leap();
	tracery_mark("landed");
	tracery_end();
	leaf();
}

#ifdef __cplusplus
APART static void fail()
{
	TRACERY_ZONE("scoped");
	throw 1;
}

APART static void exception()
{
	tracery_begin("around");
	try {
		fail();
	} catch (int) {
		tracery_mark("caught");
	}
	tracery_end();
	leaf();
}
#endif

APART static void quiet(void)
{
	leaf();
	tracery_off();
	hidden();
	leaf();
	tracery_on();
	tracery_mark("seen");
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "serve";

	if (!strcmp(way, "serve"))
		serve();
	if (!strcmp(way, "unbalanced"))
		unbalanced();
	if (!strcmp(way, "jump"))
		jump();
#ifdef __cplusplus
	if (!strcmp(way, "exception"))
		exception();
#endif
	if (!strcmp(way, "quiet"))
		quiet();
	return 0;
}
