/* What is recorded beside the calls. */
#pragma once

#include "base/common.h"

struct event_settings {
	bool omits_defaults; /* those that no option names */
	bool omits_switches;
	uint64_t kernel_buffer; /* for each CPU; 0 leaves it to the recorder */
};
