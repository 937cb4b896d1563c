/* Whether a process's seccomp filters would let the runtime live. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/common.h"
#include "record/service/target.h"

/* With `is_forced`, filters that cannot be read are taken to be harmless. */
int check_seccomp(const struct target *target, bool is_forced, struct error *error);

/* Runs a classic BPF program as the kernel would. A malformed one kills. */
uint32_t run_seccomp_filter(const struct sock_filter *program, size_t length,
                            const struct seccomp_data *call);
