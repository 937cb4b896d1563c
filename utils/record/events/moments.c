#include "record/events/moments.h"

#include "record/recorder.h"

enum {
	PERIODS_PER_BLOCK = 512
};

const struct moment_function moment_kinds[MOMENT_TRACEPOINT] = {
	[MOMENT_BLOCKED] = { BLOCKED_NAME, TRACE_BLOCKED },
	[MOMENT_PREEMPTED] = { PREEMPTED_NAME, TRACE_PREEMPTED },
	[MOMENT_NEW] = { "linux:task-new", TRACE_EVENT | TRACE_BY_DEFAULT },
	[MOMENT_EXIT] = { "linux:task-exit", TRACE_EVENT | TRACE_BY_DEFAULT },
	[MOMENT_NAME] = { "linux:task-name", TRACE_EVENT | TRACE_BY_DEFAULT },
};

void flush_off_cpu(struct task *task)
{
	struct timeline *timeline = task->timeline;

	if (!timeline || !timeline->unwritten.count)
		return;
	write_off_cpu(task->recorder->trace, &task->record, timeline->unwritten.items,
	              timeline->unwritten.count);
	timeline->unwritten.count = 0;
}

static bool is_period(const struct moment *moment)
{
	return moment->kind == MOMENT_BLOCKED || moment->kind == MOMENT_PREEMPTED;
}

/* An empty period at the start says where the thread first ran. */
static void note_cpu(struct task *task, const struct moment *moment, uint64_t start)
{
	struct timeline *timeline = task->timeline;
	struct off_cpu_period first = { task->record.start, task->record.start, moment->cpu_before,
		                        false },
			      period = { start, moment->end, moment->cpu,
		                         moment->kind == MOMENT_PREEMPTED };

	if (!timeline->has_first_cpu && moment->kind != MOMENT_NEW)
		timeline->has_first_cpu = ARRAY_PUSH(&timeline->unwritten, first);
	if (is_period(moment))
		task->recorder->is_out_of_memory |= !ARRAY_PUSH(&timeline->unwritten, period);
}

/* Readers hide what happens outside all calls, and must not take this for such. */
static uint32_t function_without_callers(struct events *events, const struct moment *moment)
{
	char name[SYSTEM_CALL_NAME_SIZE];

	if (moment->kind != MOMENT_SYSTEM_CALL)
		return pseudo_function(&events->functions, moment_kinds[moment->kind].name,
		                       moment_kinds[moment->kind].flags | TRACE_LOST_CALLERS);
	name_system_call(name, moment->number);
	return pseudo_function(&events->functions, name, TRACE_SYSTEM_CALL | TRACE_LOST_CALLERS);
}

static uint32_t function_of(struct task *task, const struct moment *moment)
{
	struct recorder *recorder = task->recorder;
	struct events *events = &recorder->events;

	if (moment->kind == MOMENT_TRACEPOINT)
		return pseudo_function(&events->functions,
		                       events->kernel.tracepoints.items[moment->number].name,
		                       TRACE_EVENT);
	if (recorder->arena.settings.sends_outline &&
	    record_filter_hides_all_callers(&task->nest.record_filter, task->nest.stack))
		return function_without_callers(events, moment);
	if (moment->kind == MOMENT_SYSTEM_CALL)
		return system_call_function(recorder, moment->number);

	uint32_t *function = &events->timelines.functions[moment->kind];
	if (!*function)
		*function = pseudo_function(&events->functions, moment_kinds[moment->kind].name,
		                            moment_kinds[moment->kind].flags);
	return *function;
}

static bool is_worth_storing(const struct task *task, const struct moment *moment)
{
	if (is_period(moment))
		return moment->end > MAX(moment->start, task->nest.time);
	return moment->kind == MOMENT_NEW ||
	       (moment->start >= task->record.start && !is_runtimes_own(task, moment));
}

/* Takes it off the timeline, with those inside it. One that does not return lasts until `end`. */
static void store_system_call(struct task *task, uint32_t tag, uint64_t end)
{
	struct nest *nest = &task->nest;
	struct timeline *timeline = task->timeline;
	const struct moment call = *next_moment(timeline);
	uint8_t result[MAX_VARINT_SIZE];
	struct bytes values = number_value(result, call.result);

	end = call.has_returned ? call.end : end;
	skip_moment(timeline);
	nest->time = MAX(nest->time, call.start);
	record_filter_enter_slowly(&nest->record_filter, nest->stack, tag, nest->time, NULL, 0);
	while (moments_left(timeline) && next_moment(timeline)->start < end &&
	       next_moment(timeline)->kind != MOMENT_SYSTEM_CALL)
		store_moment(task, 0);
	nest->time = MAX(nest->time, call.end);
	record_filter_exit(&nest->record_filter, nest->stack, nest->time,
	                   call.has_returned ? 0
	                   : end             ? CALL_UNFINISHED
	                                     : CALL_ESTIMATED,
	                   call.has_returned ? &values : NULL);
}

static void store_simple_moment(struct task *task, uint32_t tag, uint64_t start)
{
	const struct moment *moment = next_moment(task->timeline);

	if (is_period(moment))
		put_period(&task->nest, tag, start, moment->end);
	else if (tag_id(tag))
		put_instant(&task->nest, tag, start,
		            text_value(&task->recorder->events.functions, moment->text));
	skip_moment(task->timeline);
}

void store_moment(struct task *task, uint64_t task_end)
{
	struct timeline *timeline = task->timeline;
	const struct moment *moment = next_moment(timeline);
	uint32_t function = is_worth_storing(task, moment) ? function_of(task, moment) : 0;
	uint64_t start = MAX(moment->start, task->nest.time);
	uint32_t tag = event_tag(task->recorder, function, start);

	if (function)
		note_cpu(task, moment, start);
	if (function && moment->kind == MOMENT_SYSTEM_CALL)
		store_system_call(task, tag, task_end);
	else
		store_simple_moment(task, tag, start);
	if (timeline->unwritten.count >= PERIODS_PER_BLOCK)
		flush_off_cpu(task);
}

/* What follows the exec belongs to the next image. Without system calls, that is all there is. */
static uint64_t time_of_exec(const struct timeline *timeline)
{
	for (size_t i = timeline->first; i < timeline->moments.count; i++)
		if (is_exec(&timeline->moments.items[i]) && !timeline->moments.items[i].result)
			return timeline->moments.items[i].end;
	return 0;
}

/* A time off the CPU that goes on is stored up to `asleep_until`. */
static void store_moments(struct task *task, uint64_t until, uint64_t asleep_until)
{
	struct timeline *timeline = task->timeline;
	struct moment off = timeline->off;

	off.end = MIN(asleep_until, until);
	off.cpu = off.cpu_before;
	if (off.start && off.start < off.end)
		timeline_add(&task->recorder->events.timelines, timeline, off);
	while (moments_left(timeline) && next_moment_due(timeline) <= until) {
		if (is_moment_shown(task))
			store_moment(task, until);
		else
			skip_moment(timeline);
	}
}

void store_moments_so_far(struct task *task, uint64_t now)
{
	if (task->timeline && !task->ring->waiting && !task->ring->mailbox.request)
		store_moments(task, now, now);
}

void store_last_moments(struct task *task, uint64_t until)
{
	struct timeline *timeline = task->timeline;

	store_moments(task, task->has_execed ? MIN(until, time_of_exec(timeline)) : until,
	              task->process->end_time);
	flush_off_cpu(task);
	timeline->has_task = timeline->has_first_cpu = false;
	if (!task->has_execed)
		empty_timeline(timeline);
}

bool is_moment_shown(const struct task *task)
{
	return task_has_calls(task) || next_moment(task->timeline)->kind >= MOMENT_TRACEPOINT;
}
