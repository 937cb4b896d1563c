/* Answers 200 requests. Built with -DNO_CACHE, it has a regression. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char page[1 << 16];

int is_separator(char letter)
{
	return letter == ' ' || letter == '/';
}

char *copy_word(const char *start, size_t length)
{
	char *word = malloc(length + 1);

	return word ? memcpy(word, start, length) : NULL;
}

void parse(const char *request)
{
	for (const char *start = request; *request; request++) {
		if (is_separator(*request)) {
			free(copy_word(start, (size_t)(request - start)));
			start = request + 1;
		}
	}
}

void render(void)
{
	for (size_t i = 0; i < sizeof(page); i++)
		page[i] = (char)('a' + i % 26);
}

void save_log(void)
{
	free(malloc(4096));
	usleep(1000);
}

void handle(int number)
{
	parse("GET /shop/tea/green/loose HTTP/1.1");
#ifndef NO_CACHE
	if (number % 10 == 0)
#endif
		render();
	if (number % 50 == 0)
		save_log();
}

int main(void)
{
	for (int number = 0; number < 200; number++)
		handle(number);
	return 0;
}
