#include "record/events/timeline.h"

enum {
	TIMELINES_BETWEEN_SWEEPS = 1024
};

void empty_timeline(struct timeline *timeline)
{
	while (moments_left(timeline))
		skip_moment(timeline);
	free(timeline->moments.items);
	free(timeline->unwritten.items);
	*timeline = (struct timeline){ timeline->tid, .off = timeline->off,
		                       .is_stray = timeline->is_stray };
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
	timeline->tid = tid;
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
		const struct moment *moment = next_moment(timeline);

		if (moment->kind == MOMENT_NEW || moment->kind == MOMENT_EXIT)
			birth = *moment;
	}
	if (birth.kind == MOMENT_NEW)
		timeline->moments.items[--timeline->first] = birth;
	if (!moments_left(timeline))
		empty_timeline(timeline);
}

/* Frees those that hold nothing, as a dead thread's. */
static void sweep(struct timelines *timelines)
{
	size_t kept = 0;

	map_free(&timelines->by_tid);
	FOR_EACH(entry, &timelines->all) {
		struct timeline *timeline = *entry;

		if (timeline->has_task || timeline->is_stray || timeline->off.start ||
		    moments_left(timeline)) {
			timelines->all.items[kept++] = timeline;
			map_set(&timelines->by_tid, (uint64_t)timeline->tid, kept);
		} else {
			empty_timeline(timeline);
			free(timeline);
		}
	}
	timelines->all.count = timelines->count_at_sweep = kept;
}

void timelines_prune(struct timelines *timelines, uint64_t time)
{
	size_t kept = 0;

	FOR_EACH(entry, &timelines->strays) {
		struct timeline *timeline = *entry;

		if (!timeline->has_task)
			prune(timeline, time);
		timeline->is_stray = !timeline->has_task && moments_left(timeline) &&
		                     ARRAY_LAST(&timeline->moments).kind != MOMENT_NEW;
		if (timeline->is_stray)
			timelines->strays.items[kept++] = timeline;
	}
	timelines->strays.count = kept;
	if (timelines->all.count > 2 * timelines->count_at_sweep + TIMELINES_BETWEEN_SWEEPS)
		sweep(timelines);
}
