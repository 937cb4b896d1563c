/* A trace, as a command's filters let it be seen. Threads may share it. */
#pragma once

#include "filter/filter.h"
#include "trace/names.h"

struct view_settings {
	struct filter *filter;
	enum demangling demangling;
	bool has_range;    /* the user gave one; a finish trigger ends it too */
	uint64_t from, to; /* as times of the trace. `to` is 0 if there is no limit */
	const int32_t *tids;
	size_t tid_count; /* 0 means all */
};

struct tracing_switch {
	uint64_t time;
	bool is_off;
};

struct view {
	struct trace *trace;
	struct names names;
	struct view_settings settings;

	struct scope root;
	bool keeps_only_callers;
	struct rule *rules;               /* by function. NULL if the options say nothing of any */
	uint8_t *colors;                  /* by function, where the rule has ACTION_COLOR */
	uint64_t reached_from, kept_from; /* see FILTER_SINCE and CALLER_FILTER_SINCE */
	bool needs_sieve;
	bool is_divisible;                     /* whether a task can be read from the middle */
	ARRAY(struct tracing_switch) switches; /* by time */
};

/* A task's first chunk begins when the task does. This moves trace->first_time to the first call.
 */
void find_first_call(struct trace *trace);

/* Afterwards, the filter's triggers know how many functions they matched. */
struct view *view_create(struct trace *trace, const struct view_settings *settings,
                         struct error *error);
void view_free(struct view *view);

bool view_shows_task(const struct view *view, const struct trace_task *task);

static inline bool view_has_range(const struct view *view)
{
	return view->settings.from || view->settings.to;
}
