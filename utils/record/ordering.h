/* The recorder's part in ordered calls: see protocol/ordering.h. */
#pragma once

#include "protocol/arena.h"

struct recorder;
struct task;

/* Whether the options leave room for ordered calls. */
enum ordering_mode choose_ordering(const struct recorder *recorder);

/* Call it once the arena is there. */
void ordering_start(struct recorder *recorder);

/* From now on, all calls are timed. */
void ordering_end(struct recorder *recorder);

/* Whether to look at the task's ring again very soon. If not, its next calls are timed. */
bool keep_watching(struct task *task, uint64_t now);

/* What `info` says of the untimed calls, if there were any. */
void write_ordering_facts(struct recorder *recorder);
