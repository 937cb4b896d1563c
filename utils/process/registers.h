/* The general registers of a thread that is stopped under ptrace. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/common.h"

bool get_registers(pid_t tid, struct user_regs_struct *regs);
bool set_registers(pid_t tid, const struct user_regs_struct *regs);
