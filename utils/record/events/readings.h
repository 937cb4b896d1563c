/* The counters of the read= action. The thread may wait while the recorder reads them. */
#pragma once

#include "filter/trigger.h"
#include "protocol/event.h"

struct task;
struct ring_message;

/* A thread's hardware counters: two descriptors for each kind, each plus 1. */
struct counters {
	int descriptors[READING_KINDS][2];
};

void counters_close(struct counters *counters);

/* Puts READING_WORDS in the thread's mailbox. */
void answer_reading(struct task *task);

/* When they come back through its ring. False if the note makes no sense. */
bool take_reading(struct task *task, struct ring_message *note);
