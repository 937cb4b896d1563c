#include "consume/polls.h"

#include <stdlib.h>

#include "base/units.h"

/* Each poll takes the head's cache line away from the thread. */
#define MIN_POLL_PERIOD (16 * MICROSECOND)
#define MAX_POLL_PERIOD (400 * MICROSECOND)
#define MAX_POLL_LENGTH                                                                            \
	(2 * MICROSECOND) /* a longer one was interrupted, so its time is unknown                  \
	                   */

enum {
	POLLS_AVERAGED = 32
};

void poll_ring(struct poll_queue *queue, const struct ring *ring, uint64_t tail,
               const struct tick_clock *clock)
{
	uint64_t before = clock_now(clock);

	if (before - queue->last_time < MIN_POLL_PERIOD ||
	    (!queue->polls && !(queue->polls = malloc(MAX_POLLS * sizeof(*queue->polls)))))
		return;

	uint64_t word = __atomic_load_n(&ring->head_word, __ATOMIC_SEQ_CST), now = clock_now(clock);
	double period = (double)MIN(now - queue->last_time, MAX_POLL_PERIOD);

	/* Polls come in bursts, and yet are worth the same. */
	queue->usual_period += (period - queue->usual_period) / POLLS_AVERAGED;
	queue->last_time = now;
	if (now - before > MAX_POLL_LENGTH)
		return;
	drop_polls_before(queue, tail);

	struct poll poll = { position_from(tail, (uint32_t)word), (uint32_t)(word >> 32),
		             (uint32_t)queue->usual_period, now, now };
	struct poll *newest = nth_poll(queue, queue->end - queue->first - 1);
	if (newest && newest->position == poll.position && newest->returned == poll.returned)
		newest->last = now;
	else if (queue->end - queue->first < MAX_POLLS)
		queue->polls[queue->end++ % MAX_POLLS] = poll;
}
