/* Strings in the heap, in static data and on the stack, and pages there that go away. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
	MAX_PAGE = 64 << 10
};

static char data[3 * MAX_PAGE];
static size_t page;

APART void text(const char *string)
{
	(void)string;
}

static char *page_in(char *room)
{
	return room + page - (size_t)room % page;
}

static void walk_to_the_edge(char *room)
{
	char *edge = page_in(room) + page;

	memcpy(edge - 3, "abc", 4);
	text(edge - 3);
	mprotect(edge, page, PROT_NONE);
	text(edge - 3);
	text(edge);
	edge[-1] = '\0';
	text(edge - 3);
	mprotect(edge, page, PROT_READ | PROT_WRITE);
}

static void *flicker(void *place)
{
	for (;;) {
		mprotect(place, page, PROT_NONE);
		mprotect(place, page, PROT_READ);
	}
}

int main(int argc, char **argv)
{
	char stack[3 * MAX_PAGE] = "stack", *heap = malloc(MAX_PAGE);
	pthread_t thread;

	(void)argc;
	page = (size_t)getpagesize();
	if (strcmp(argv[1], "edges") == 0) {
		walk_to_the_edge(data);
		walk_to_the_edge(stack);
		walk_to_the_edge(sbrk(3 * MAX_PAGE));

		char *last = strcpy((char *)sbrk(0) - MAX_PAGE, "gone");
		text(last);
		sbrk(-2 * MAX_PAGE);
		text(last);
	} else if (strcmp(argv[1], "race") == 0) {
		char *place = page_in(sbrk(2 * MAX_PAGE));

		pthread_create(&thread, NULL, flicker, place);
		for (int i = 0; i < 100000; i++)
			text(place);
	} else {
		strcpy(data, "data");
		strcpy(heap, "in the heap");
		for (int i = 0; i < 100; i++) {
			text(data);
			text(stack);
			text(heap);
		}
	}
	_exit(0);
}
