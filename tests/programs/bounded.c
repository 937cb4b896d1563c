/* Makes more calls than a bounded or remote recording can hold. The arguments say how. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int wake_up[2];

void step(long number, const char *noise)
{
}

/* Each step has an argument of 200 bytes that zstd can do little about. */
void take_steps(long count)
{
	static unsigned long state = 1;
	static long number;
	char noise[201] = "";

	while (count-- > 0) {
		for (size_t i = 0; i < sizeof(noise) - 1; i++)
			noise[i] = (char)((state = state * 6364136223846793005 + 1) >> 56 | 1);
		step(++number, noise);
	}
}

void prepare(void)
{
	usleep(20000);
}

void wait_for_ever(void)
{
	if (write(wake_up[1], "", 1) == 1)
		pause();
}

void *sleeper(void *unused)
{
	prepare();
	wait_for_ever();
	return NULL;
}

void *short_lived(void *unused)
{
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	for (char **word = argv + 1; *word; word++) {
		if (strcmp(*word, "sleeper") == 0) {
			if (pipe(wake_up) < 0 ||
			    pthread_create(&thread, NULL, sleeper, NULL) != 0 ||
			    read(wake_up[0], &byte, 1) != 1)
				return 1;
		} else if (strcmp(*word, "threads") == 0) {
			for (long count = atol(*++word); count > 0; count--) {
				pthread_create(&thread, NULL, short_lived, NULL);
				pthread_join(thread, NULL);
			}
		} else if (strcmp(*word, "nap") == 0) {
			usleep(atol(*++word) * 1000);
		} else if (strcmp(*word, "wait") == 0) {
			dprintf(1, "waiting\n");
			getchar();
		} else {
			take_steps(atol(*word));
		}
	}
	puts("done");
}
