#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *error, const char *cause, const char *format, va_list arguments)
{
	struct error fresh;

	vsnprintf(fresh.text, sizeof(fresh.text), format, arguments);
	if (cause) {
		size_t length = strlen(fresh.text);

		snprintf(fresh.text + length, sizeof(fresh.text) - length, ": %s", cause);
	}
	*error = fresh;
}

int fail(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(error, NULL, format, arguments);
	va_end(arguments);
	return -1;
}

int fail_errno(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(error, strerror(errno), format, arguments);
	va_end(arguments);
	return -1;
}

int fail_memory(struct error *error)
{
	return fail(error, "out of memory");
}
