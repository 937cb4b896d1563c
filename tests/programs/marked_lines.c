#include "marked_lines.h"

__attribute__((noinline)) void work(void)
{
	MARK(first);

	/* no code, but =SUM(1) "quoted" <b> */
	outer(); /* from work */
	MARK(last);
}

__attribute__((noinline)) void other(void)
{
	MARK(other);
	outer(); /* from other */
}

__attribute__((noinline)) void idle(void)
{
	MARK(idle);
}

int main(void)
{
	work();
	other();
	idle();
	MARK(main);
	return 0;
}
