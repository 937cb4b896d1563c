/* Turns the kernel's perf records into kernel events. */
#pragma once

#include "kernel/kernel.h"

/* Puts the records that have arrived so far on the threads' kernel queues. */
void kernel_collect(struct kernel *kernel);

/*
 * Collects, and then leaves the queue to the caller until kernel_release(), whoever else collects
 * meanwhile. Both do nothing if the queue is NULL.
 */
void kernel_collect_and_hold(struct kernel *kernel, struct kernel_queue *kernel_queue);
void kernel_release(struct kernel *kernel, struct kernel_queue *kernel_queue);
