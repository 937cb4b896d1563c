/* A trace, as a command's filters let it be seen. Threads may share it. */
#pragma once

#include "base/progress.h"
#include "filter/filter.h"
#include "read/decoder.h"
#include "read/kind_filter.h"
#include "read/names.h"

struct view_settings {
	struct filter *filter;
	enum demangling demangling;
	bool has_range;    /* the user gave one; a finish trigger ends it too */
	uint64_t from, to; /* as times of the trace. `to` is 0 if there is no limit */
	const int32_t *tids;
	size_t tid_count; /* 0 means all */
	struct hidden_kinds hidden;
	bool shows_only_system_calls;
	struct progress *progress; /* the view starts with it */
};

struct view {
	struct trace *trace;
	struct names names;
	struct view_settings settings;
	struct progress *progress; /* of the cursors, or NULL */

	struct scope root;
	bool keeps_only_callers;
	struct rule *rules;               /* by function. NULL if the options say nothing of any */
	uint8_t *colors;                  /* by function, where the rule has ACTION_COLOR */
	uint64_t reached_from, kept_from; /* see FILTER_SINCE and CALLER_FILTER_SINCE */
	bool needs_call_filter; /* false only if nothing is left out but what is by default */
	bool decides_on_entry;  /* whether a call's entry is enough to tell if it is shown */
	bool is_divisible;      /* whether the parts of a task, read apart, add up to the whole */
	bool can_seek;          /* whether a time range can be read without what came before it */
	uint32_t first_task; /* the first that has something to read; it gets the external events */
	switch_list switches;
	struct fiber_memory *fibers; /* NULL unless the filters need one */
	unsigned surveyed_fact;      /* an enum fiber_fact, in the copy that a survey reads */
};

/* A task's first chunk begins when the task does. This moves trace->first_time to the first call.
 */
void find_first_call(struct trace *trace);

/* Afterwards, the filter's triggers know how many functions they matched. */
struct view *view_create(struct trace *trace, const struct view_settings *settings,
                         struct error *error);
void view_free(struct view *view);

bool view_shows_task(const struct view *view, const struct trace_task *task);

/* The chunks of a task that must be read. There may be none. */
struct chunk_range view_span_of(const struct view *view, uint32_t task);

static inline bool view_has_range(const struct view *view)
{
	return view->settings.from || view->settings.to;
}
