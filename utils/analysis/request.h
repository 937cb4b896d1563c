/*
 * What an analysis gathers besides calls, total and self time. Each extra takes time, so all are
 * optional.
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

/*
 * A call tree is grouped BY_FUNCTION or BY_DEFINITION, and supports only `compensates`,
 * `with_spreads` and `only_estimates`.
 */
struct analysis_request {
	enum grouping_kind by;
	bool compensates; /* see hook_cost.h */
	bool with_spreads;
	bool only_estimates;   /* of a tree's spreads, so that its summary stays small */
	bool with_percentiles; /* needs with_spreads */
	bool with_outermost;
	bool with_waits; /* fails unless the trace has context switches */
	bool with_cpus;  /* needs with_waits */
};
