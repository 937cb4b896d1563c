/* Finds out whose time each sample of the CPU is. */
#pragma once

#include "base/common.h"

struct recorder;

/*
 * Adds the samples up to `now` to the sums of their functions and to the recording's totals. A
 * sample is understood only while a task of its process is in the table.
 */
void collect_samples(struct recorder *recorder, uint64_t now);
