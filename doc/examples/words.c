/* Counts the vowels in a long text, many times over. */
#include <stdio.h>

static char text[1 << 16];

static inline __attribute__((always_inline)) int is_vowel(char letter)
{
	return letter == 'a' || letter == 'e' || letter == 'i' || letter == 'o' || letter == 'u';
}

long count_vowels(const char *next)
{
	long count = 0;

	for (; *next; next++)
		if (is_vowel(*next))
			count++;
	return count;
}

int main(void)
{
	long total = 0;

	for (size_t i = 0; i + 1 < sizeof(text); i++)
		text[i] = (char)('a' + i * i % 26);
	for (int round = 0; round < 400; round++)
		total += count_vowels(text);
	printf("%ld\n", total);
	return 0;
}
