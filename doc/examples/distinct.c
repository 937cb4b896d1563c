/*
 * Counts the different lines of its input, while a second thread asks how far it is. Some of those
 * questions take far too long: see tutorial.md.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	BUCKETS = 1 << 16,
	BATCH = 2500
};

struct entry {
	struct entry *next;
	char text[];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *table[BUCKETS];
static long count;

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

/* Returns 0 at the end of the input. */
static int import_batch(void)
{
	char line[256];
	int lines = 0;

	pthread_mutex_lock(&table_lock);
	for (; lines < BATCH && fgets(line, sizeof(line), stdin); lines++) {
		if (!is_known(line)) {
			remember(line);
			count++;
		}
	}
	pthread_mutex_unlock(&table_lock);
	return lines;
}

static long get_count(void)
{
	pthread_mutex_lock(&table_lock);
	long answer = count;
	pthread_mutex_unlock(&table_lock);
	return answer;
}

static void *monitor(void *unused)
{
	while (get_count() >= 0)
		usleep(200);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, monitor, NULL);
	while (import_batch())
		usleep(1000);
	printf("%ld distinct lines\n", get_count());
	return 0;
}
