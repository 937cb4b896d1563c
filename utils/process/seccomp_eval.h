/* An interpreter for seccomp filters. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/common.h"

/* Runs a classic BPF program as the kernel would. A malformed program counts as one that kills. */
uint32_t run_seccomp_filter(const struct sock_filter *program, size_t length,
                            const struct seccomp_data *call);
