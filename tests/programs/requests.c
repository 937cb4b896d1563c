/* requests MILLISECONDS: a million quick requests, of which one takes so long. */
#include <stdlib.h>
#include <unistd.h>

static int delay;

__attribute__((noipa)) void parse(void)
{
	for (volatile int i = 0; i < 100; i++)
		continue;
}

__attribute__((noipa)) void handle(int id)
{
	parse();
	if (id == 412345)
		usleep(delay * 1000);
	__asm__("");
}

int main(int argc, char **argv)
{
	delay = argc > 1 ? atoi(argv[1]) : 20;
	for (int id = 0; id < 1000000; id++)
		handle(id);
	return 0;
}
