/* The filter that the options describe. */
#pragma once

#include "options.h"

enum filter_use {
	FOR_RECORDING,
	FOR_READING,
	AFTER_RECORDING, /* only colours and backtraces: the recorder has applied the rest */
};

/* Free the filter even after a failure. */
int options_make_filter(const struct options *options, enum filter_use use, struct filter *filter,
                        struct error *error);

/* The patterns of record --lines, which select as those of -P do. Free it even after a failure. */
int options_make_line_filter(const struct options *options, struct filter *filter,
                             struct error *error);
