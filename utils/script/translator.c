#include "script/translator.h"

#include "script/value.h"
#include "text/pseudo_call.h"

enum {
	FIRST_OTHER_EVENT = 1000000
};

enum choice {
	UNDECIDED,
	WANTED,
	UNWANTED,
};

void translator_free(struct translator *translator)
{
	FOR_EACH(pattern, &translator->patterns)
		pattern_free(pattern);
	free(translator->patterns.items);
	free(translator->choices.items);
	buffer_free(&translator->texts);
}

bool translator_add_pattern(struct translator *translator, const char *text, enum match_style style)
{
	return ARRAY_EXTEND(&translator->patterns, translator->patterns.count + 1) &&
	       pattern_init(&ARRAY_LAST(&translator->patterns), text, style);
}

bool translator_wants(struct translator *translator, struct view *view, uint32_t function)
{
	uint8_t *choice = &translator->choices.items[function];

	if (LIKELY(*choice != UNDECIDED))
		return *choice == WANTED;

	AUTO_BUFFER struct buffer simple = { 0 };
	put_traced_name(&simple, view_function(view, function), DEMANGLE_SIMPLE);
	*choice = translator->patterns.count ? UNWANTED : WANTED;
	FOR_EACH(pattern, &translator->patterns)
		if (pattern_matches(pattern, buffer_text(&simple)) ||
		    pattern_matches(pattern, view_name(view, function)))
			*choice = WANTED;
	return *choice == WANTED;
}

/*
 * A script sees one entry for each call, even if its stack is suspended and resumed. If the entry
 * was lost in a gap, the script sees it after the gap, so that the exit has a match.
 */
static bool is_news(struct translator *translator, const struct event *event)
{
	bool follows_gap = translator->task_after_gap == event->task + 1;

	if (event->kind == EVENT_ENTRY && (event->flags & EVENT_REOPENED))
		return follows_gap;
	translator->task_after_gap = event->kind == EVENT_GAP ? event->task + 1 : 0;
	return event->kind != EVENT_GAP &&
	       (event->kind == EVENT_ENTRY ||
	        !(event->flags & (EVENT_SUSPENDED | EVENT_CLIPPED | CALL_UNFINISHED)));
}

/* Events that uftrace has too get uftrace's numbers. */
static uint64_t event_number(const char *name, uint32_t function)
{
	static const struct {
		const char *name;
		uint64_t number;
	} known[] = {
		{ "linux:sched-in", 200001 },  { "linux:sched-out", 200002 },
		{ "linux:task-new", 200004 },  { "linux:task-exit", 200005 },
		{ "linux:task-name", 200006 }, { "linux:sched-out (pre-empted)", 200007 },
		{ "read:proc/statm", 100001 }, { "read:page-fault", 100002 },
		{ "diff:proc/statm", 100003 }, { "diff:page-fault", 100004 },
		{ "read:pmu-cycle", 100005 },  { "diff:pmu-cycle", 100006 },
		{ "read:pmu-cache", 100007 },  { "diff:pmu-cache", 100008 },
		{ "read:pmu-branch", 100009 }, { "diff:pmu-branch", 100010 },
		{ "watch:cpu", 100011 },       { "watch:var", 100012 },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (equals(name, known[i].name))
			return known[i].number;
	return FIRST_OTHER_EVENT + function;
}

static bool describe_event(struct translator *translator, struct view *view,
                           const struct event *event)
{
	struct script_call *call = &translator->call;

	if (!translator->has[CALLBACK_EVENT] ||
	    !(call->name = pseudo_call_name(view_names(view), event, false)))
		return false;
	call->callback = CALLBACK_EVENT;
	call->function = 0;
	call->address = event_number(call->name, event->function);
	convert_event_data(call, view_trace(view), event, &translator->texts);
	return true;
}

static bool describe_call(struct translator *translator, struct view *view,
                          const struct event *event)
{
	const struct trace *trace = view_trace(view);
	struct script_call *call = &translator->call;

	call->callback = event->kind == EVENT_ENTRY ? CALLBACK_ENTRY : CALLBACK_EXIT;
	if (!translator->has[call->callback] ||
	    !translator_wants(translator, view, event->function))
		return false;
	call->function = event->function;
	call->name = view_name(view, event->function);
	call->address = trace_function_address(trace, trace_task(trace, event->task),
	                                       event->function, event->start);
	call->value_count = 0;
	if (event->values && !translator->omits_values)
		convert_values(call, trace, event, &translator->texts);
	return true;
}

bool translate_event(struct translator *translator, struct view *view, const struct event *event)
{
	struct script_call *call = &translator->call;

	if (!is_news(translator, event) || !(is_pseudo_call(view_function(view, event->function))
	                                             ? describe_event
	                                             : describe_call)(translator, view, event))
		return false;
	call->tid = view_task(view, event->task)->record.tid;
	call->depth = event->depth;
	call->time = event->kind == EVENT_ENTRY ? event->start : event->time;
	call->duration = call->callback == CALLBACK_EXIT ? event->total : 0;
	call->timing = call->callback == CALLBACK_EXIT && (event->flags & CALL_TIMING)
	                       ? timing_of(event)
	                       : TIMING_MEASURED;
	return true;
}
