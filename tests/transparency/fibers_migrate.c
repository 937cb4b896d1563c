// Fibers wait in one queue, and whichever thread is free runs the next.
// flags: -pthread
// calls: fiber=8 step=1600 yield=1608 leaf=3200 schedule=3
#include "case.h"
#include <pthread.h>
#include <ucontext.h>

enum {
	FIBERS = 8,
	STEPS = 200,
	STACK = 64 << 10
};
static struct fiber {
	ucontext_t context, *back;
	unsigned value, is_done;
} fibers[FIBERS], *queue[FIBERS];
static unsigned first, count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

TRACED void yield(struct fiber *self)
{
	swapcontext(&self->context, self->back);
	BARRIER();
}

TRACED void step(struct fiber *self)
{
	self->value = leaf(self->value);
	yield(self);
	self->value = leaf(self->value);
}

TRACED void fiber(int index)
{
	for (int i = 0; i < STEPS; i++)
		step(&fibers[index]);
	fibers[index].is_done = 1;
	yield(&fibers[index]);
}

TRACED void *schedule(void *unused)
{
	ucontext_t here;
	for (struct fiber *next = NULL;;) {
		pthread_mutex_lock(&lock);
		if (next && !next->is_done)
			queue[(first + count++) % FIBERS] = next;
		next = count ? (count--, queue[first++ % FIBERS]) : NULL;
		pthread_mutex_unlock(&lock);
		if (!next)
			return unused;
		next->back = &here;
		swapcontext(&here, &next->context);
		sched_yield();
	}
}

int main(void)
{
	pthread_t threads[3];
	for (int i = 0; i < FIBERS; i++) {
		getcontext(&fibers[i].context);
		fibers[i].context.uc_stack = (stack_t){ .ss_sp = malloc(STACK), .ss_size = STACK };
		fibers[i].value = i;
		makecontext(&fibers[i].context, (void (*)(void))fiber, 1, i);
		queue[count++] = &fibers[i];
	}
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, schedule, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < FIBERS; i++)
		printf("%u\n", fibers[i].value);
}
