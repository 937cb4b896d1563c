/* Finds out whose time each sample of the CPU is. */
#pragma once

#include "process/proc.h"

struct recorder;

/* Notes in the trace whether it could. */
void start_sampling(struct recorder *recorder, const pid_list *tids);

/*
 * Stores the samples up to `now`, and adds them to the sums of their functions and to the
 * recording's totals. A sample is understood only while a task of its process is in the table.
 */
void collect_samples(struct recorder *recorder, uint64_t now);
