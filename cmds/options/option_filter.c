#include "option_filter.h"

int options_make_filter(const struct options *options, enum filter_use use, struct filter *filter,
                        struct error *error)
{
	filter_init(filter);
	filter->style = options->match_style;
	filter->drives_ftrace = use == FOR_RECORDING;
	FOR_EACH(option, &options->patterns)
		if ((use == FOR_RECORDING || !strchr("ARPU", option->letter)) &&
		    filter_add(filter, option->letter, option->items, error) < 0)
			return -1;
	if (use == AFTER_RECORDING) {
		filter_keep_only(filter, ACTION_BACKTRACE | ACTION_COLOR);
		return 0;
	}
	filter->root.levels_left = options->depth ? (uint32_t)options->depth : UNLIMITED_DEPTH;
	if (use == FOR_RECORDING && options->max_stack)
		filter->root.levels_left =
			MIN(filter->root.levels_left, (uint32_t)options->max_stack);
	filter->root.min_time = options->min_time;
	filter->root.min_size = (uint32_t)options->min_size;
	filter->starts_off = options->starts_off;
	filter->drops_library_calls = options->has_no_library_calls;
	filter->wants_all_values = options->wants_all_values && use == FOR_RECORDING;
	return 0;
}

int options_make_line_filter(const struct options *options, struct filter *filter,
                             struct error *error)
{
	filter_init(filter);
	filter->style = options->match_style;
	FOR_EACH(items, &options->line_patterns)
		if (filter_add(filter, 'P', *items, error) < 0)
			return starts_with(error->text, "-P ")
			               ? fail(error, "--lines%s", error->text + strlen("-P"))
			               : -1;
	return 0;
}
