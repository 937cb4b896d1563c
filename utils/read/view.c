#include "read/view.h"

#include "filter/condition.h"
#include "read/call_filter.h"
#include "read/cursor.h"
#include "read/digest/digest_decoder.h"
#include "read/fiber_memory.h"
#include "read/jit/weaver.h"
#include "read/values.h"
#include "read/view_private.h"

enum {
	SWITCHING_ACTIONS = ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH,
	SHORTEST_WORTH_DIGESTS = 100, /* nanoseconds; under a lower -t, too many calls are kept */
};

static const struct event *first_call_among(const struct trace *trace, const event_list *events)
{
	FOR_EACH(event, events)
		if (!has_trait(&trace->functions.items[event->function], TRAIT_UNNAMED))
			return event;
	return NULL;
}

void find_first_call(struct trace *trace)
{
	uint64_t first = trace->last_time;
	event_list events = { 0 };

	FOR_EACH(task, &trace->tasks) {
		first = MIN(first, first_sampled_time(task));
		if (!task->chunks.count || task->chunks.items[0].header.first_time >= first)
			continue;

		struct decoder *decoder = decoder_create(
			trace, (struct chunk_range){ (uint32_t)(task - trace->tasks.items), 0, 1 });
		const struct event *call = NULL;

		while (decoder && !call && decoder_read(decoder, &events) && events.count)
			call = first_call_among(trace, &events);
		if (call || task->chunks.count > 1 || task->chunks.items[0].is_damaged)
			first = MIN(first,
			            call ? call->time : task->chunks.items[0].header.first_time);
		decoder_free(decoder);
	}
	free(events.items);
	trace->first_time = first < trace->last_time ? first : trace->first_time;
}

static void judge_function(struct view *view, uint32_t id, const char *executable,
                           struct buffer *name)
{
	const struct trace_function *function = &view->trace->functions.items[id];
	struct filter *filter = view->settings.filter;
	struct verdict verdict;

	name->size = 0;
	if (filter_needs_names(filter))
		put_traced_name(name, function, DEMANGLE_SIMPLE);

	struct function_facts facts = {
		.name = buffer_text(name),
		.module = trace_module_name(view->trace, id),
		.library = function->kind == KIND_LIBRARY_CALL ? function->library : NULL,
		.source = function->source,
		.size = function->size,
		.symbol = function->name,
	};
	facts.is_in_executable = equals(facts.module, executable);
	verdict_init(&verdict, filter, &facts);
	if (!has_trait(function, TRAIT_UNNAMED) || filter_names_exactly(filter, facts.name))
		filter_judge(filter, &facts, &verdict);
	/* A pseudo function has no size for -Z and no source for -L. */
	if (!has_trait(function, TRAIT_CODE)) {
		verdict.rule.own_size = UINT32_MAX;
		verdict.rule.actions &= ~(uint32_t)ACTION_ELSEWHERE;
	}
	if (view->settings.shows_only_system_calls && function->kind != KIND_SYSTEM_CALL)
		verdict.rule.actions |= ACTION_HIDE;

	const struct parameter *tested =
		verdict.rule.actions & ACTION_CONDITION
			? tested_parameter(function->signature, &verdict.rule.condition)
			: NULL;
	if (tested)
		fit_condition(&verdict.rule.condition, tested->type);
	view->rules[id] = verdict.rule;
	view->colors[id] = verdict.color;
}

static bool judge_functions(struct view *view)
{
	const char *executable = file_name(trace_info(view->trace, "exe image"));
	size_t count = view->trace->functions.count;
	AUTO_BUFFER struct buffer name = { 0 };

	view->rules = calloc(count, sizeof(*view->rules));
	view->colors = calloc(count, sizeof(*view->colors));
	for (uint32_t id = 1; view->rules && view->colors && id < count; id++)
		judge_function(view, id, executable, &name);
	filter_settle(view->settings.filter);
	return view->rules && view->colors;
}

/* Matching the patterns against all names again would take long, with many members. */
static bool copy_rules(struct view *view, const struct view *merged, const uint32_t *ids)
{
	size_t count = view->trace->functions.count;

	view->rules = calloc(count, sizeof(*view->rules));
	view->colors = calloc(count, sizeof(*view->colors));
	for (uint32_t id = 1; view->rules && view->colors && id < count; id++) {
		view->rules[id] = merged->rules[ids[id]];
		view->colors[id] = merged->colors[ids[id]];
	}
	return view->rules && view->colors;
}

static bool note_switch(void *context, const struct event *entry, uint32_t actions)
{
	struct view *view = context;
	uint64_t *end = &view->settings.to;

	if (actions & ACTION_FINISH)
		*end = *end ? MIN(*end, entry->time) : entry->time;
	if (!(actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)))
		return true;
	/*
	 * Of two toggles at the same time the later one counts. The earlier is dropped now, since
	 * sorting might swap them.
	 */
	view->switches.count -=
		view->switches.count && ARRAY_LAST(&view->switches).time == entry->time;
	return ARRAY_PUSH(&view->switches,
	                  (struct tracing_toggle){ entry->time, actions & ACTION_TRACE_OFF });
}

static bool find_switches_in(struct view *view, uint32_t task, const struct digest_request *request)
{
	const struct chunk_range span = { task, 0,
		                          (uint32_t)view->trace->tasks.items[task].chunks.count };
	struct decoder *decoder = has_stack_samples(view_task(view, task))
	                                  ? woven_decoder_create(view->trace, span)
	                          : suits_digests(view->trace, span)
	                                  ? digest_decoder_create(view->trace, span, request)
	                                  : decoder_create(view->trace, span);
	struct call_filter *call_filter = call_filter_create(view);
	event_list events = { 0 }, passed = { 0 };
	bool is_fine = decoder && call_filter;

	if (is_fine) {
		call_filter_observe_triggers(call_filter, note_switch, view);
		decoder_report_to(decoder, view->settings.progress);
	}
	while (is_fine && (is_fine = decoder_read(decoder, &events)) && events.count)
		is_fine = call_filter_pass(call_filter, &events, &passed);
	free(events.items);
	free(passed.items);
	call_filter_free(call_filter);
	decoder_free(decoder);
	return is_fine;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct tracing_toggle *)left)->time,
	               ((const struct tracing_toggle *)right)->time);
}

/* These triggers act on all threads at once, so they are found before any thread is read. */
static bool find_switches(struct view *view)
{
	size_t count = view->trace->functions.count;
	AUTO_FREE bool *switches = calloc(count, sizeof(*switches));
	const struct digest_request request = { UINT64_MAX, .is_wanted = switches };

	if (!switches)
		return false;
	for (size_t id = 0; id < count; id++)
		switches[id] = view->rules[id].actions & SWITCHING_ACTIONS;
	progress_begin(view->settings.progress, trace_calls_size(view->trace));
	for (uint32_t task = 0; task < view->trace->tasks.count; task++)
		if (!find_switches_in(view, task, &request))
			return false;
	ARRAY_SORT(&view->switches, by_time);
	return true;
}

static void choose_how_to_read(struct view *view)
{
	const struct filter *filter = view->settings.filter;
	struct hidden_kinds *hidden = &view->settings.hidden;
	uint32_t actions = filter->actions_in_effect;
	kind_set present = trace_kinds(view->trace);
	bool depends_on_callees =
		view->kept_from || (actions & (ACTION_CALLER | ACTION_TIME | ACTION_CONDITION));

	if (filter->keeps_only_callers || filter_has_option(filter, 'L'))
		hidden->anywhere |= kinds_with(TRAIT_OFF_CPU);
	hidden->anywhere &= present;
	hidden->outside &= present;
	view->root = filter->root;
	view->keeps_only_callers = filter->keeps_only_callers;
	view->decides_on_entry = !depends_on_callees && !filter->root.min_time;
	view->is_divisible =
		view->decides_on_entry && !(hidden->anywhere & ~kinds_with(TRAIT_INSTANT));
	view->can_seek =
		view->decides_on_entry || (!depends_on_callees && !(actions & ACTION_TRACE));
}

/*
 * Under -t and -C, a short call whose function has no rule is dropped, whatever its callers are.
 * Only -Z, or a time at which tracing changes, makes such calls differ from each other.
 */
static bool prepare_digests(struct view *view)
{
	size_t count = view->trace->functions.count;
	uint64_t shortest = view->root.min_time;
	uint32_t min_size = view->root.min_size;

	if (!view->needs_call_filter || view->switches.count || view->reached_from)
		return true;
	for (const struct rule *rule = view->rules; rule < view->rules + count; rule++) {
		shortest = rule->actions & ACTION_TIME ? MIN(shortest, rule->min_time) : shortest;
		min_size = rule->actions & ACTION_SIZE ? MAX(min_size, rule->min_size) : min_size;
	}
	shortest = view->keeps_only_callers ? UINT64_MAX : shortest;
	if (shortest < SHORTEST_WORTH_DIGESTS)
		return true;
	if (!(view->is_wanted = calloc(count, sizeof(*view->is_wanted))))
		return false;
	for (size_t id = 1; id < count; id++)
		view->is_wanted[id] =
			view->rules[id].actions || view->rules[id].own_size < min_size;
	view->digests = (struct digest_request){ shortest, .is_wanted = view->is_wanted };
	view->reads_digests = true;
	return true;
}

static bool read_through(const struct view *view)
{
	struct cursor *cursor = cursor_open_all(view);
	struct batch batch;

	while (cursor && cursor_read(cursor, &batch))
		continue;

	bool is_fine = !cursor_has_failed(cursor);
	cursor_close(cursor);
	return is_fine;
}

static bool prepare_for_fibers(struct view *view)
{
	uint32_t actions = view->settings.filter->actions_in_effect;
	unsigned facts = (actions & ACTION_CONDITION ? FIBER_CONDITION_FAILED : 0) |
	                 (actions & (ACTION_CALLER | ACTION_TIME | ACTION_TRACE) ? FIBER_KEPT : 0);

	return !facts || view->decides_on_entry ||
	       (view->fibers = fiber_memory_create(facts, read_through));
}

static bool prepare(struct view *view)
{
	const struct view_settings *settings = &view->settings;
	struct filter *filter = settings->filter;

	view->asked_hidden = settings->hidden;
	view->reached_from = view->trace->run.filter_since;
	view->kept_from = view->trace->run.caller_filter_since;
	view->needs_call_filter = filter_is_selective(filter) || filter->drops_library_calls ||
	                          view->reached_from || view->kept_from ||
	                          settings->hidden.anywhere ||
	                          settings->hidden.outside != hidden_by_default().outside ||
	                          settings->shows_only_system_calls;
	if (!(view->names = names_create(view->trace, settings->demangling)) ||
	    ((view->needs_call_filter || filter->triggers.count) && !view->rules &&
	     !judge_functions(view)))
		return false;
	choose_how_to_read(view);
	if ((filter->actions_in_effect & SWITCHING_ACTIONS) && !find_switches(view))
		return false;
	if (!prepare_digests(view) || !prepare_for_fibers(view))
		return false;
	while (view->first_task < view->trace->tasks.count &&
	       !view_span_of(view, view->first_task).end_chunk)
		view->first_task++;
	return true;
}

struct view *view_create(struct trace *trace, const struct view_settings *settings,
                         struct error *error)
{
	if ((settings->filter->actions & SWITCHING_ACTIONS) &&
	    check_one_trace(trace, "a trace_on, trace_off or finish trigger", error) < 0)
		return NULL;

	struct view *view = calloc(1, sizeof(*view));
	if (view) {
		view->trace = trace;
		view->settings = *settings;
	}
	if (view && prepare(view))
		return view;
	view_free(view);
	fail_memory(error);
	return NULL;
}

/* A time before the member's clock began is its first. */
static uint64_t own_time(const struct trace_member *member, uint64_t time)
{
	return time ? (uint64_t)MAX((int64_t)(MIN(time, INT64_MAX) - (uint64_t)member->shift), 1)
	            : 0;
}

static bool choose_own_threads(struct view *own, const struct view *view,
                               const struct trace_member *member)
{
	const trace_task_list *tasks = &member->trace->tasks;

	if (!(own->settings.tids = own->own_tids = calloc(tasks->count + 1, sizeof(int32_t))))
		return false;
	own->settings.tid_count = 0;
	for (size_t task = 0; task < tasks->count; task++)
		if (view_shows_task(view, view_task(view, member->tasks[task])))
			own->own_tids[own->settings.tid_count++] = tasks->items[task].record.tid;
	/* A view of all threads can use the summaries. */
	if (own->settings.tid_count == tasks->count)
		own->settings.tid_count = 0;
	return true;
}

struct view *view_of_member(const struct view *view, const struct trace_member *member,
                            struct error *error)
{
	struct view *own = calloc(1, sizeof(*own));

	if (own) {
		own->trace = member->trace;
		own->settings = view->settings;
		own->settings.hidden = view->asked_hidden;
		own->settings.from = own_time(member, view->settings.from);
		own->settings.to = own_time(member, view->settings.to);
	}
	if (own && (!view->settings.tid_count || choose_own_threads(own, view, member)) &&
	    (!view->rules || copy_rules(own, view, member->functions)) && prepare(own))
		return own;
	view_free(own);
	fail_memory(error);
	return NULL;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	names_free(view->names);
	free(view->rules);
	free(view->colors);
	free(view->is_wanted);
	free(view->own_tids);
	free(view->switches.items);
	fiber_memory_free(view->fibers);
	free(view);
}
