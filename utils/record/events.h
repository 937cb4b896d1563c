/* What is recorded beside the calls. */
#pragma once

#include "base/common.h"

struct event_settings {
	bool omits_defaults; /* those that no option names */
	bool omits_switches;
	bool has_system_calls;
	uint64_t kernel_depth;  /* of -K, or 0 */
	bool only_lists;        /* the events that there are, and runs nothing */
	uint64_t kernel_buffer; /* for each CPU; 0 leaves it to the recorder */
};
