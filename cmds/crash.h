/* After a crash: the calls that each thread was in. */
#pragma once

#include "record/record.h"

bool is_crash(int wait_status);

void tell_of_crash(const char *directory, const struct record_result *result);
