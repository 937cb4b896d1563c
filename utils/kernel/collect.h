/* From the kernel's records to kernel events. */
#pragma once

#include "kernel/kernel.h"

/* Puts what the kernel has told so far on the threads' kernel queues. */
void kernel_collect(struct kernel *kernel);
