#include "text/overview.h"

#include "analysis/totals.h"
#include "analysis/trace_facts.h"
#include "analysis/waiters.h"
#include "base/units.h"

enum {
	MOST_WORKERS = 5,
	MOST_WAITERS = 3,
};

static void put_heading(struct buffer *out, const char *subject, uint64_t time, const char *remark)
{
	buffer_printf(out, "%s, ", subject);
	put_short_duration(out, time);
	buffer_printf(out, " in all%s:\n", remark);
}

static void put_figures(struct buffer *out, uint64_t time, uint64_t whole)
{
	buffer_put_text(out, "  ");
	put_duration(out, time);
	buffer_printf(out, " %5.1f%%  ", 100 * (double)time / (double)MAX(whole, time));
}

static uint64_t work_of(const struct total_row *row)
{
	return row->working_time ? row->statistics.self : 0;
}

static int by_work(const void *left, const void *right)
{
	int order = COMPARE(work_of(right), work_of(left));

	return order ? order
	             : strcmp(((const struct total_row *)left)->name,
	                      ((const struct total_row *)right)->name);
}

static void put_workers(struct buffer *out, const struct trace *trace, total_list *rows)
{
	bool has_estimates = trace_counts(trace).untimed;

	ARRAY_SORT(rows, by_work);
	if (!rows->count || !work_of(rows->items))
		return;
	FOR_EACH(row, rows)
		has_estimates |= row->is_sampled;
	put_heading(out,
	            has_context_switches(trace)
	                    ? "working"
	                    : "working or waiting (the trace has no context switches)",
	            rows->items->working_time,
	            has_estimates ? ", by estimated self time" : ", by self time");
	for (size_t i = 0; i < MIN(rows->count, MOST_WORKERS) && work_of(&rows->items[i]); i++) {
		put_figures(out, rows->items[i].statistics.self, rows->items[i].working_time);
		buffer_printf(out, "%s\n", rows->items[i].name);
	}
}

static void put_waiters(struct buffer *out, struct view *view, const waiter_list *waiters)
{
	uint64_t whole = 0;

	FOR_EACH(waiter, waiters)
		whole += waiter->time;
	if (whole)
		put_heading(out, "waiting", whole, "");
	for (size_t i = 0; i < MIN(waiters->count, MOST_WAITERS); i++) {
		const struct waiter *waiter = &waiters->items[i];

		put_figures(out, waiter->time, whole);
		buffer_put_text(out, waiter->function ? view_name(view, waiter->function)
		                                      : "(no traced function)");
		if (waiter->caller)
			buffer_printf(out, ", called by %s", view_name(view, waiter->caller));
		buffer_put_byte(out, '\n');
	}
}

int put_overview(struct buffer *out, struct view *view, struct error *error)
{
	total_list rows = { 0 };
	waiter_list waiters = { 0 };
	int status = total_by(view, &(struct analysis_request){ .by = BY_FUNCTION }, &rows, error);

	if (status == 0)
		put_workers(out, view_trace(view), &rows);
	if (status == 0 && (trace_kinds(view_trace(view)) & kind_bit(KIND_BLOCKED)) &&
	    (status = find_waiters(view, &waiters, error)) == 0)
		put_waiters(out, view, &waiters);
	free(rows.items);
	free(waiters.items);
	return status;
}
