/* usage: page [slower | threads | deep | wide]. Sleeps give the pictures a shape that is known. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static void nap(int milliseconds)
{
	usleep(milliseconds * 1000);
}

static void heavy(int milliseconds)
{
	for (int i = 0; i < 3; i++)
		nap(milliseconds / 3);
}

static void light(int milliseconds)
{
	nap(milliseconds);
}

static void bottom(void)
{
	nap(200);
}

static void descend(int levels)
{
	levels ? descend(levels - 1) : bottom();
}

static void right(int levels);

static void left(int levels)
{
	if (levels) {
		left(levels - 1);
		right(levels - 1);
	}
}

static void right(int levels)
{
	if (levels) {
		right(levels - 1);
		left(levels - 1);
	}
}

static void *helper(void *unused)
{
	light(5);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (strcmp(mode, "deep") == 0) {
		descend(100000);
	} else if (strcmp(mode, "wide") == 0) {
		left(17);
	} else if (strcmp(mode, "slower") == 0) {
		heavy(900);
		light(1);
	} else {
		heavy(300);
		light(100);
		left(3);
	}
	if (strcmp(mode, "threads") == 0 && pthread_create(&thread, NULL, helper, NULL) == 0)
		pthread_join(thread, NULL);
	return 0;
}
