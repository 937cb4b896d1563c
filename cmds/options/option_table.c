/* The sections of the option table, in the order of the help. Each is a file of table/. */
#include "options.h"

extern const struct option_section hooking_options, filtering_options, event_options,
	event_filter_options, service_options, recording_options, storing_options, script_options,
	showing_options, totals_options, slowest_options, waits_options, lines_options,
	heap_options, export_options, general_options;

const struct option_section *const option_table[] = {
	&hooking_options,
	&filtering_options,
	&event_options,
	&event_filter_options,
	&service_options,
	&recording_options,
	&storing_options,
	&script_options,
	&showing_options,
	&totals_options,
	&slowest_options,
	&waits_options,
	&lines_options,
	&heap_options,
	&export_options,
	&general_options,
	NULL,
};
