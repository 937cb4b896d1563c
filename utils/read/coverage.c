#include "read/coverage.h"

const char *untraced_callers_of(const struct trace *trace, const char *name)
{
	AUTO_BUFFER struct buffer key = { 0 };

	buffer_printf(&key, UNTRACED_CALLERS_FACT "%s", name);
	return trace_info(trace, buffer_text(&key));
}
