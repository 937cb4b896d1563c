/* The inside of a view. Only utils/read includes it. */
#pragma once

#include "read/decoder.h"
#include "read/view.h"

struct view {
	struct trace *trace;
	struct names *names; /* shared with the copies of the view */
	struct view_settings settings;
	struct hidden_kinds asked_hidden; /* before `settings` was fitted to the trace */
	int32_t *own_tids;                /* those of `settings`, in a view of a member */

	struct scope root;
	bool keeps_only_callers;
	struct rule *rules;               /* by function; NULL if no filter or trigger is given */
	uint8_t *colors;                  /* by function, where the rule has ACTION_COLOR */
	uint64_t reached_from, kept_from; /* see FILTER_SINCE and CALLER_FILTER_SINCE */
	bool needs_call_filter;           /* false if only what is hidden by default is left out */
	bool decides_on_entry; /* whether a call's entry is enough to tell if it is shown */
	bool is_divisible;     /* whether the parts of a task can be read separately and added up */
	bool can_seek;         /* whether a time range can be read without what came before it */
	uint32_t first_task; /* the first that has something to read; it gets the external events */

	/* The calls that a digest leaves out are not needed: the filters or the reader say so. */
	bool reads_digests;
	struct digest_request digests;
	bool *is_wanted; /* for that request, if it follows from the filters */

	switch_list switches;
	struct fiber_memory *fibers; /* NULL unless the filters need one */
	unsigned surveyed_fact;      /* an enum fiber_fact, in the copy that a survey reads */
};
