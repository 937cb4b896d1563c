/* Counts the different lines of its input. It is slower than it should be: see tutorial.md. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	BUCKETS = 1 << 16
};

struct entry {
	struct entry *next;
	char text[];
};

static struct entry *table[BUCKETS];

static unsigned hash(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += (unsigned char)*text++;
	return sum % BUCKETS;
}

static int is_known(const char *text)
{
	for (struct entry *entry = table[hash(text)]; entry; entry = entry->next)
		if (strcmp(entry->text, text) == 0)
			return 1;
	return 0;
}

static void remember(const char *text)
{
	struct entry **bucket = &table[hash(text)];
	struct entry *entry = malloc(sizeof(*entry) + strlen(text) + 1);

	if (!entry)
		abort();
	strcpy(entry->text, text);
	entry->next = *bucket;
	*bucket = entry;
}

int main(void)
{
	char line[256];
	long count = 0;

	while (fgets(line, sizeof(line), stdin)) {
		if (!is_known(line)) {
			remember(line);
			count++;
		}
	}
	printf("%ld distinct lines\n", count);
	return 0;
}
