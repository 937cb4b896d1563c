/* What an analysis gathers beside calls, total and self time. Each takes time, so all is optional.
 */
#pragma once

#include <stdbool.h>

enum grouping_kind {
	BY_FUNCTION, /* those with the same name count as one */
	BY_MODULE,
	BY_FILE,
	BY_DEFINITION, /* by name, source file and line */
	BY_THREAD,
};

/* A call tree goes BY_FUNCTION or BY_DEFINITION, and knows only the first two flags. */
struct analysis_request {
	enum grouping_kind by;
	bool compensates; /* see hook_cost.h */
	bool with_spreads;
	bool with_percentiles; /* needs with_spreads */
	bool with_outermost;
	bool with_waits; /* fails unless the trace has context switches */
	bool with_cpus;  /* needs with_waits */
};
