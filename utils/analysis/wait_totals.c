#include "analysis/wait_totals.h"

static void add_to_sum(struct wait_sum *sum, uint64_t time)
{
	sum->time += time;
	sum->count++;
	sum->longest = MAX(sum->longest, time);
}

static const struct wait_object *object_of_shown(const struct wait_totals *totals,
                                                 const struct shown_wait *shown)
{
	return awaited_object(&totals->causes.index, shown->task, shown->wait);
}

/*
 * A lock and a file are worth a row each. Of the other objects a program may have one for each
 * client or request, and then only their call path tells something.
 */
static bool add_wait(struct wait_totals *totals, struct map *positions,
                     const struct shown_wait *shown)
{
	const struct wait *wait = shown->wait;
	const enum wait_cause cause = cause_of(&totals->causes, shown->task, wait);
	const size_t slot = cause + is_idling(&totals->causes, shown->task, wait) * CAUSE_COUNT;
	const struct wait_object *object = object_of_shown(totals, shown);
	const uint64_t key =
		mixed_hash(mixed_hash(mixed_hash(slot, shown->path), wait->operation),
	                   cause == CAUSE_LOCK || cause == CAUSE_FILE ? (uintptr_t)object : 0);
	struct cause_total *total = &totals->by_cause[slot];
	const uint64_t time = length_of_times(shown->times);
	size_t position = map_get(positions, key);

	if (!position && (!ARRAY_PUSH(&total->places, (struct wait_place){ .longest = *shown }) ||
	                  !map_set(positions, key, position = total->places.count)))
		return false;

	struct wait_place *place = &total->places.items[position - 1];
	place->has_several_objects |=
		cause != CAUSE_CONDITION && object != object_of_shown(totals, &place->longest);
	place->bytes += bytes_moved_by(wait);
	if (time > place->sum.longest)
		place->longest = *shown;
	add_to_sum(&place->sum, time);
	add_to_sum(&total->sum, time);
	return true;
}

static int longest_place_first(const void *left_place, const void *right_place)
{
	const struct wait_place *left = left_place, *right = right_place;

	return left->sum.time != right->sum.time
	               ? COMPARE(right->sum.time, left->sum.time)
	               : COMPARE(left->longest.times.first, right->longest.times.first);
}

static int longest_cause_first(const void *left_total, const void *right_total)
{
	const struct cause_total *left = left_total, *right = right_total;

	return left->is_idling != right->is_idling ? COMPARE(left->is_idling, right->is_idling)
	       : left->sum.time != right->sum.time ? COMPARE(right->sum.time, left->sum.time)
	                                           : COMPARE(left->cause, right->cause);
}

int add_up_waits(struct view *view, struct wait_totals *totals, struct error *error)
{
	struct map positions = { 0 };
	shown_waits waits = { 0 };

	*totals = (struct wait_totals){ 0 };
	if (wait_causes_make(&totals->causes, view_trace(view), 0, UINT64_MAX, error) < 0)
		return -1;

	bool is_fine = list_shown_waits(view, &totals->causes, ALL_CAUSES, &totals->paths, &waits);
	FOR_EACH(shown, &waits)
		is_fine = is_fine && add_wait(totals, &positions, shown);
	for (size_t slot = 0; slot < COUNT_OF(totals->by_cause); slot++) {
		totals->by_cause[slot].cause = slot % CAUSE_COUNT;
		totals->by_cause[slot].is_idling = slot >= CAUSE_COUNT;
		ARRAY_SORT(&totals->by_cause[slot].places, longest_place_first);
	}
	qsort(totals->by_cause, COUNT_OF(totals->by_cause), sizeof(*totals->by_cause),
	      longest_cause_first);
	map_free(&positions);
	free(waits.items);
	return is_fine ? 0 : fail_memory(error);
}

void wait_totals_free(struct wait_totals *totals)
{
	for (size_t slot = 0; slot < COUNT_OF(totals->by_cause); slot++)
		free(totals->by_cause[slot].places.items);
	path_table_free(&totals->paths);
	wait_causes_free(&totals->causes);
}
