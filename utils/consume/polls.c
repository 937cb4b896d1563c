#include "consume/polls.h"

#include <sched.h>

#include "base/units.h"
#include "consume/consumer.h"

/* Each poll takes the head's cache line away from the thread. */
#define MIN_POLL_PERIOD (16 * MICROSECOND)
#define MAX_POLL_PERIOD (400 * MICROSECOND)
#define WATCH_PERIOD (100 * MICROSECOND)
#define WATCH_PERIOD_PER_RING (4 * MICROSECOND)

/* A longer poll was interrupted, so its time is unknown. */
#define MAX_POLL_LENGTH (2 * MICROSECOND)

enum {
	POLLS_AVERAGED = 32,
	KEPT_FOR_STALLS = MAX_POLLS / 2,
};

/* Another thread holds them only for the length of a poll. */
void hold_polls(struct poll_queue *queue)
{
	while (atomic_exchange_explicit(&queue->is_held, true, memory_order_acquire))
		sched_yield();
}

void add_poll(struct poll_queue *queue, uint64_t head_word, uint64_t tail, uint64_t time)
{
	if (!queue->polls && !(queue->polls = malloc(MAX_POLLS * sizeof(*queue->polls))))
		return;
	drop_polls_before(queue, tail);

	const uint32_t count = queue->end - queue->first;
	struct poll *newest = nth_poll(queue, count - 1);
	struct poll poll = { position_from(tail, (uint32_t)head_word), (uint32_t)(head_word >> 32),
		             (uint32_t)queue->usual_period, time, time };

	if (newest && newest->position == poll.position && newest->returned == poll.returned)
		newest->last = time;
	else if (count >= MAX_POLLS - KEPT_FOR_STALLS && newest->first == newest->last)
		*newest = poll;
	else if (count < MAX_POLLS)
		queue->polls[queue->end++ % MAX_POLLS] = poll;
}

/* Returns the time. */
static uint64_t poll_ring(struct consumer *consumer)
{
	const struct tick_clock *clock = consumer->shared->clock;
	struct poll_queue *queue = &consumer->polls;
	uint64_t before = clock_now(clock);

	if (before - queue->last_time < MIN_POLL_PERIOD)
		return before;

	uint64_t word = __atomic_load_n(&consumer->ring->head_word, __ATOMIC_SEQ_CST);
	uint64_t now = clock_now(clock);
	double period = (double)MIN(now - queue->last_time, MAX_POLL_PERIOD);

	/* Polls come in bursts, and yet are worth the same. */
	queue->usual_period += (period - queue->usual_period) / POLLS_AVERAGED;
	queue->last_time = now;
	if (now - before <= MAX_POLL_LENGTH)
		add_poll(queue, word, consumer->tail, now);
	return now;
}

void poll_rings(struct consumer *drained)
{
	struct watched_rings *watched = &drained->shared->watched;

	if (!__atomic_load_n(&drained->shared->has_ordered_calls, __ATOMIC_RELAXED))
		return;

	uint64_t now = poll_ring(drained);
	if (now < atomic_load_explicit(&watched->next_poll, memory_order_relaxed))
		return;
	atomic_store_explicit(
		&watched->next_poll,
		now + MAX(WATCH_PERIOD, watched->consumers.count * WATCH_PERIOD_PER_RING),
		memory_order_relaxed);
	FOR_EACH(other, &watched->consumers) {
		if (atomic_exchange_explicit(&(*other)->polls.is_held, true, memory_order_acquire))
			continue;
		poll_ring(*other);
		release_polls(&(*other)->polls);
	}
}

void end_polls(struct consumer *consumer)
{
	struct watched_rings *watched = &consumer->shared->watched;

	for (size_t i = watched->consumers.count; i-- > 0;)
		if (watched->consumers.items[i] == consumer)
			watched->consumers.items[i] =
				watched->consumers.items[--watched->consumers.count];
	free(consumer->polls.polls);
}
