#include "base/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>

enum {
	MAX_WARNINGS = 64,
	MAX_MESSAGE_LENGTH = 2048,
};

void diagnostics_tell(const struct diagnostics *diagnostics, const char *format, ...)
{
	char text[MAX_MESSAGE_LENGTH];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	diagnostics->tell(text);
}

void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...)
{
	char text[MAX_MESSAGE_LENGTH];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	HOLD(&diagnostics->lock);
	FOR_EACH(earlier, &diagnostics->warnings)
		if (equals(*earlier, text))
			return;

	const char *kept =
		pool_string(&diagnostics->pool, diagnostics->warnings.count == MAX_WARNINGS
	                                                ? "there are more warnings than these"
	                                                : text);
	if (kept && diagnostics->warnings.count <= MAX_WARNINGS)
		diagnostics->is_out_of_memory |= !ARRAY_PUSH(&diagnostics->warnings, kept);
}

void diagnostics_free(struct diagnostics *diagnostics)
{
	free(diagnostics->warnings.items);
	pool_free(&diagnostics->pool);
}
