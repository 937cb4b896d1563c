#include "base/worker_pool.h"

#include "base/parallel.h"
#include "base/units.h"

void worker_pool_init(struct worker_pool *pool)
{
	pthread_cond_init(&pool->has_begun, NULL);
	pthread_cond_init(&pool->has_emptied, NULL);
	pthread_mutex_lock(&pool->lock);
}

void worker_pool_free(struct worker_pool *pool)
{
	pool->is_ending = true;
	pthread_cond_broadcast(&pool->has_begun);
	pthread_mutex_unlock(&pool->lock);
	FOR_EACH(thread, &pool->threads)
		pthread_join(*thread, NULL);
	free(pool->threads.items);
}

/* The caller holds the lock, as it does afterwards. */
static enum pace make_pass(struct worker_pool *pool, unsigned worker)
{
	pool->working++;
	pthread_mutex_unlock(&pool->lock);

	enum pace pace = pool->pass(pool->context, worker);

	pthread_mutex_lock(&pool->lock);
	if (--pool->working == 0)
		pthread_cond_signal(&pool->has_emptied);
	return pace;
}

static void *work(void *argument)
{
	struct worker_pool *pool = argument;
	HOLD(&pool->lock);
	unsigned worker = ++pool->numbered;

	for (uint64_t left_round = 0; !pool->is_ending;) {
		if (!pool->is_open || worker >= pool->size || pool->round == left_round) {
			pthread_cond_wait(&pool->has_begun, &pool->lock);
			continue;
		}

		enum pace pace = make_pass(pool, worker);
		if (pace == PACE_LEAVE) {
			left_round = pool->round;
		} else if (pace == PACE_DOZE) {
			pthread_mutex_unlock(&pool->lock);
			usleep((useconds_t)(pool->doze_time / MICROSECOND));
			pthread_mutex_lock(&pool->lock);
		}
	}
	return NULL;
}

void worker_pool_begin_round(struct worker_pool *pool, unsigned size)
{
	while (pool->threads.count + 1 < size &&
	       ARRAY_RESERVE(&pool->threads, pool->threads.count + 1) &&
	       start_thread(&pool->threads.items[pool->threads.count], NULL, work, pool))
		pthread_setname_np(pool->threads.items[pool->threads.count++], "tracery-worker");
	pool->round++;
	pool->size = size;
	pool->is_open = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->has_begun);
}

void worker_pool_end_round(struct worker_pool *pool)
{
	pool->is_open = false;
	pthread_mutex_lock(&pool->lock);
	while (pool->working)
		pthread_cond_wait(&pool->has_emptied, &pool->lock);
}
