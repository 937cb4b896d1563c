/* Small things that every file uses. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define PURE __attribute__((pure))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* These attributes release a variable when it leaves its scope. */
#define AUTO_FREE __attribute__((cleanup(free_pointer_at)))
#define AUTO_CLOSE __attribute__((cleanup(close_descriptor_at)))

static inline void free_pointer_at(void *place)
{
	free(*(void **)place);
}

static inline void close_descriptor_at(const int *place)
{
	if (*place >= 0)
		close(*place);
}

static inline bool is_readable(int descriptor, int milliseconds)
{
	return poll(&(struct pollfd){ descriptor, POLLIN, 0 }, 1, milliseconds) > 0;
}

static inline bool equals(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && equals(text + length - suffix_length, suffix);
}

static inline bool is_one_of(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (equals(word, words[i]))
			return true;
	return false;
}

static inline const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
