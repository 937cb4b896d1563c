#include "read/merged/members.h"

#include "base/units.h"
#include "read/trace_private.h"

const member_list *trace_members(const struct trace *trace)
{
	return &trace->members;
}

size_t label_width(const struct trace *trace)
{
	size_t width = 0;

	FOR_EACH(member, &trace->members)
		width = MAX(width, strlen(member->label));
	return width;
}

struct task_origin origin_of_task(const struct trace *trace, uint32_t task)
{
	return trace->task_origins.items[trace->tasks.items[task].record.id];
}

/* An older trace has only its date, which is local time and in whole seconds. */
int64_t wall_clock_shift(const struct trace *trace)
{
	const char *fact = trace_info(trace, WALL_CLOCK_FACT);

	if (*fact || !trace->run.date)
		return strtoll(fact, NULL, 10);
	return (int64_t)((uint64_t)trace->run.date * SECOND - trace->first_time);
}

bool has_date(const struct trace *trace)
{
	return *trace_info(trace, WALL_CLOCK_FACT) || trace->run.date;
}

int check_one_trace(const struct trace *trace, const char *what, struct error *error)
{
	if (!is_merged(trace))
		return 0;
	return fail(error, "%s is about one trace, and here are %zu; name one, as in -d %s", what,
	            trace->members.count, trace->members.items->trace->path);
}
