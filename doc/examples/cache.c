#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *slots[8];

void *xmalloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

/* It forgets to free the text that the slot had. */
void remember(int key, const char *text)
{
	slots[key % 8] = strcpy(xmalloc(strlen(text) + 1), text);
}

void serve(int key)
{
	char *reply = xmalloc(4096);

	snprintf(reply, 4096, "reply %03d", key);
	remember(key, reply);
	free(reply);
}

int main(int argc, char **argv)
{
	for (int key = 0; key < (argc > 1 ? atoi(argv[1]) : 100); key++)
		serve(key);
	for (int key = 0; key < 8; key++)
		free(slots[key]);
	return 0;
}
