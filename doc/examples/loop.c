#include "tracery.h"
#include <string.h>
#include <unistd.h>

static const char *const events[] = { "click", "key", "click", "save", "key" };

static void handle(const char *event)
{
	if (strcmp(event, "save") == 0)
		usleep(5000);
}

int main(void)
{
	for (int i = 0; i < 5; i++) {
		TRACERY_ZONE(events[i]);
		tracery_counter("waiting", 4 - i);
		handle(events[i]);
	}
	tracery_mark("idle");
	return 0;
}
