/* The counters of the read= action. The thread may wait while the recorder reads them. */
#pragma once

#include "filter/trigger.h"
#include "protocol/event.h"

struct task;

/* A thread's hardware counters: two descriptors for each kind, each plus 1. */
struct counters {
	int descriptors[COUNTER_KINDS][2];
};

void counters_close(struct counters *counters);

/* Puts COUNTER_WORDS in the thread's mailbox. */
void answer_counter_sample(struct task *task);
