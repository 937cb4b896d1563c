/* Says in one line whether the modules' times in a report come from samples. */
#pragma once

#include "text/report.h"

void remark_on_samples(struct buffer *remarks, const struct report *report);
