#include "analysis/contention.h"

void contention_free(struct contention *contention)
{
	free(contention->mutexes.items);
	free(contention->shares.items);
	free(contention->deadlocks.items);
	map_free(&contention->share_positions);
	path_table_free(&contention->paths);
	wait_causes_free(&contention->causes);
}

bool add_lock_share(struct contention *contention, struct lock_share share)
{
	uint64_t key = (uint64_t)share.mutex << 33 | (uint64_t)share.role << 32 | share.path;
	uint64_t position = map_get(&contention->share_positions, key);

	if (share.role == LOCK_HOLDER)
		contention->mutexes.items[share.mutex].blamed += share.time;
	if (!position)
		return ARRAY_PUSH(&contention->shares, share) &&
		       map_set(&contention->share_positions, key, contention->shares.count);
	contention->shares.items[position - 1].time += share.time;
	contention->shares.items[position - 1].count += share.count;
	return true;
}

static int by_mutex_and_time(const void *left_share, const void *right_share)
{
	const struct lock_share *left = left_share, *right = right_share;

	return left->mutex != right->mutex ? COMPARE(left->mutex, right->mutex)
	       : left->role != right->role ? COMPARE(left->role, right->role)
	       : left->time != right->time ? COMPARE(right->time, left->time)
	                                   : COMPARE(left->path, right->path);
}

static int longest_waited_first(const void *left_mutex, const void *right_mutex)
{
	const struct contended_mutex *left = left_mutex, *right = right_mutex;

	return left->waited != right->waited       ? COMPARE(right->waited, left->waited)
	       : left->failures != right->failures ? COMPARE(right->failures, left->failures)
	                                           : COMPARE(left->shares, right->shares);
}

bool sort_contention(struct contention *contention)
{
	for (uint32_t at = 0; at < contention->mutexes.count; at++) {
		const struct contended_mutex *mutex = &contention->mutexes.items[at];

		if (mutex->waited > mutex->blamed &&
		    !add_lock_share(contention,
		                    (struct lock_share){ at, LOCK_HOLDER, 0,
		                                         mutex->waited - mutex->blamed, 0 }))
			return false;
	}
	ARRAY_SORT(&contention->shares, by_mutex_and_time);
	FOR_EACH(share, &contention->shares)
		if (contention->mutexes.items[share->mutex].share_count++ == 0)
			contention->mutexes.items[share->mutex].shares = share;
	ARRAY_SORT(&contention->mutexes, longest_waited_first);
	return true;
}
