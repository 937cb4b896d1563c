/* A view is a trace as seen through a command's filters. Threads may share one. */
#pragma once

#include "base/progress.h"
#include "filter/filter.h"
#include "read/digest/digest.h"
#include "read/kind_filter.h"
#include "read/merged/members.h"
#include "read/names.h"

struct view;

struct view_settings {
	struct filter *filter;
	enum demangling demangling;
	bool has_range;    /* the user gave a range; a finish trigger can also set `to` */
	uint64_t from, to; /* as times of the trace. `to` is 0 if there is no limit */
	const int32_t *tids;
	size_t tid_count; /* 0 means all */
	struct hidden_kinds hidden;
	bool shows_only_system_calls;
	struct progress *progress; /* cursors advance it; or NULL */
};

/* What follows from a view's filters for the way in which it can be read. */
struct view_traits {
	bool is_filtered;      /* more is left out than what is hidden by default */
	bool selects_calls;    /* of code: more is left out than some kinds of function */
	bool has_rules;        /* a filter or a trigger applies to some function */
	bool decides_on_entry; /* a call's entry is enough to tell whether it is shown */
	bool narrows_cheaply;  /* a view of a shorter time range reads only that range */
	uint32_t first_task;   /* the first that has something to read, or the number of tasks */
};

/*
 * A task's first chunk begins when the task does, before any call. This moves the trace's first
 * time to its first call.
 */
void find_first_call(struct trace *trace);

/* Afterwards, the filter's triggers know how many functions they matched. */
struct view *view_create(struct trace *trace, const struct view_settings *settings,
                         struct error *error);
void view_free(struct view *view);

/*
 * For a view of a merged trace: a view of one member, with the same filters, range and threads. It
 * must be one of which view_shows_member(), and be freed first. NULL after a failure.
 */
struct view *view_of_member(const struct view *view, const struct trace_member *member,
                            struct error *error);

/* False if the view is of some threads, and the member has none of them. */
bool view_shows_member(const struct view *view, const struct trace_member *member);

PURE struct trace *view_trace(const struct view *view);
PURE struct names *view_names(struct view *view);
PURE const struct view_settings *view_settings(const struct view *view);
PURE struct view_traits view_traits(const struct view *view);

/* The ACTION_* bits that the options give to a function. */
PURE uint32_t view_actions(const struct view *view, uint32_t function);

/* The color that a trigger gives to a function. Only for one that has ACTION_COLOR. */
PURE uint8_t view_color(const struct view *view, uint32_t function);

/* From now on, cursors advance this progress, which may be NULL. */
void view_set_progress(struct view *view, struct progress *progress);

/* From now on, cursors read only these threads, or all if `count` is 0. `tids` is not copied. */
void view_set_threads(struct view *view, const int32_t *tids, size_t count);

enum view_change {
	VIEW_NO_PROGRESS = 1 << 0,
	VIEW_FROM_START = 1 << 1, /* the time range has no beginning */
	VIEW_TO_END = 1 << 2,     /* the time range has no end */
	/* Each task is read in one piece and unfiltered, for a caller that filters by itself. */
	VIEW_BEFORE_FILTERS = 1 << 3,
	VIEW_ALL_CALLS = 1 << 4, /* no filter applies, and no kind or thread is hidden */
};

/*
 * A variant of a view, with these enum view_change bits applied. It is only for cursors, borrows
 * everything from `view`, and is released with free(). NULL when memory runs out.
 */
struct view *view_variant(const struct view *view, unsigned changes);

/*
 * A variant for a reader that needs only the long calls, and perhaps the sums of the others. It may
 * show any call all the same: it leaves none out if that would upset a filter. NULL when memory
 * runs out.
 */
struct view *view_digested(const struct view *view, const struct digest_request *request);

bool view_shows_tid(const struct view *view, int32_t tid);

static inline bool view_shows_task(const struct view *view, const struct trace_task *task)
{
	return view_shows_tid(view, task->record.tid);
}

/* The chunks of a task that must be read. There may be none. */
struct chunk_range view_span_of(const struct view *view, uint32_t task);

static inline bool view_has_range(const struct view *view)
{
	return view_settings(view)->from || view_settings(view)->to;
}

static inline const struct trace_function *view_function(const struct view *view, uint32_t id)
{
	return trace_function(view_trace(view), id);
}

static inline const struct trace_task *view_task(const struct view *view, size_t index)
{
	return trace_task(view_trace(view), index);
}

/* The name to show for a function. */
static inline const char *view_name(struct view *view, uint32_t function)
{
	return name_of(view_names(view), function)->text;
}
