/* The counters of the read= action. The thread may wait while the recorder reads them. */
#pragma once

#include "filter/trigger.h"
#include "protocol/event.h"

struct task;
struct ring_message;

/* A thread's hardware counters: two descriptors for each kind, each plus 1. */
struct counters {
	int descriptors[COUNTER_KINDS][2];
};

void counters_close(struct counters *counters);

/* Puts COUNTER_WORDS in the thread's mailbox. */
void answer_counter_sample(struct task *task);

/* When they come back through its ring. False if the note makes no sense. */
bool take_counter_sample(struct task *task, struct ring_message *note);
