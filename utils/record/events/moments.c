#include "record/events/moments.h"

#include "record/recorder.h"

enum {
	PERIODS_PER_BLOCK = 512
};

static const struct {
	const char *name;
	uint32_t flags;
} kinds[MOMENT_KINDS] = {
	[MOMENT_BLOCKED] = { "linux:schedule", TRACE_BLOCKED },
	[MOMENT_PREEMPTED] = { "linux:schedule (pre-empted)", TRACE_PREEMPTED },
	[MOMENT_NEW] = { "linux:task-new", TRACE_EVENT | TRACE_BY_DEFAULT },
	[MOMENT_EXIT] = { "linux:task-exit", TRACE_EVENT | TRACE_BY_DEFAULT },
	[MOMENT_NAME] = { "linux:task-name", TRACE_EVENT | TRACE_BY_DEFAULT },
};

static void empty_timeline(struct timeline *timeline)
{
	while (moments_left(timeline))
		skip_moment(timeline);
	free(timeline->moments.items);
	free(timeline->unwritten.items);
	*timeline = (struct timeline){ .off = timeline->off, .is_stray = timeline->is_stray };
}

void timelines_free(struct timelines *timelines)
{
	FOR_EACH(timeline, &timelines->all) {
		empty_timeline(*timeline);
		free(*timeline);
	}
	free(timelines->all.items);
	free(timelines->strays.items);
	map_free(&timelines->by_tid);
}

struct timeline *timeline_of(struct timelines *timelines, pid_t tid)
{
	uint64_t known = map_get(&timelines->by_tid, (uint64_t)tid);

	if (known)
		return timelines->all.items[known - 1];

	struct timeline *timeline = calloc(1, sizeof(*timeline));
	if (!timeline || !ARRAY_PUSH(&timelines->all, timeline)) {
		free(timeline);
		return NULL;
	}
	return map_set(&timelines->by_tid, (uint64_t)tid, timelines->all.count) ? timeline : NULL;
}

bool timeline_add(struct timelines *timelines, struct timeline *timeline, struct moment moment)
{
	size_t left = moments_left(timeline);

	if (timeline->first > left) {
		memmove(timeline->moments.items, timeline->moments.items + timeline->first,
		        left * sizeof(moment));
		timeline->moments.count = left;
		timeline->first = 0;
	}
	if (!timeline->has_task && !timeline->is_stray)
		timeline->is_stray = ARRAY_PUSH(&timelines->strays, timeline);
	if (ARRAY_PUSH(&timeline->moments, moment))
		return true;
	free(moment.text);
	return false;
}

void skip_moment(struct timeline *timeline)
{
	free(timeline->moments.items[timeline->first++].text);
}

/* A thread that has only been created may yet get a ring, so that moment stays. */
static void prune(struct timeline *timeline, uint64_t time)
{
	struct moment birth = { 0 };

	for (; moments_left(timeline) && next_moment_due(timeline) < time; skip_moment(timeline)) {
		const struct moment *moment = &timeline->moments.items[timeline->first];

		if (moment->kind == MOMENT_NEW || moment->kind == MOMENT_EXIT)
			birth = *moment;
	}
	if (birth.kind == MOMENT_NEW)
		timeline->moments.items[--timeline->first] = birth;
	if (!moments_left(timeline))
		empty_timeline(timeline);
}

void timelines_prune(struct timelines *timelines, uint64_t time)
{
	FOR_EACH(timeline, &timelines->strays) {
		(*timeline)->is_stray = false;
		if (!(*timeline)->has_task)
			prune(*timeline, time);
	}
	timelines->strays.count = 0;
}

void flush_off_cpu(struct task *task)
{
	struct timeline *timeline = task->timeline;

	if (!timeline || !timeline->unwritten.count)
		return;
	write_off_cpu(task->recorder->trace, &task->record, timeline->unwritten.items,
	              timeline->unwritten.count);
	timeline->unwritten.count = 0;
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
	if (kinds[moment->kind].flags & TRACE_OFF_CPU)
		task->recorder->is_out_of_memory |= !ARRAY_PUSH(&timeline->unwritten, period);
}

void store_moment(struct task *task)
{
	struct events *events = &task->recorder->events;
	struct timeline *timeline = task->timeline;
	const struct moment *moment = &timeline->moments.items[timeline->first];
	uint32_t *function = &events->timelines.functions[moment->kind];
	bool is_period = kinds[moment->kind].flags & TRACE_OFF_CPU;
	uint64_t start = MAX(moment->start, task->nest.time);
	struct bytes room;

	if (is_period ? moment->end > start
	              : moment->start >= task->record.start || moment->kind == MOMENT_NEW) {
		if (!*function)
			*function = pseudo_function(&events->functions, kinds[moment->kind].name,
			                            kinds[moment->kind].flags);
		put_leaf(&task->nest, event_tag(task->recorder, *function, start), start,
		         moment->end, text_value(&events->functions, moment->text, &room));
		note_cpu(task, moment, start);
	}
	skip_moment(timeline);
	if (timeline->unwritten.count >= PERIODS_PER_BLOCK)
		flush_off_cpu(task);
}

void store_last_moments(struct task *task, uint64_t until)
{
	struct timeline *timeline = task->timeline;
	struct moment off = timeline->off;

	/* After an exec, the rest belongs to the next image. */
	if (!task->has_execed && task_has_calls(task)) {
		off.end = MIN(task->process->end_time, until);
		if (off.start && off.start < off.end)
			timeline_add(&task->recorder->events.timelines, timeline, off);
		while (moments_left(timeline) && next_moment_due(timeline) <= until)
			store_moment(task);
	}
	flush_off_cpu(task);
	timeline->has_task = timeline->has_first_cpu = false;
	if (!task->has_execed)
		empty_timeline(timeline);
}
