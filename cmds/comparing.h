/*
 * What report and graph share: they read a trace and perhaps the one of --diff, print the result,
 * and then print remarks.
 */
#pragma once

#include "options/options.h"
#include "text/report_remarks.h"

/*
 * The second view may be NULL. Each line of `remarks` becomes a message after the output. Returns
 * the exit status, or -1.
 */
typedef int (*pair_printer)(struct printer *printer, struct view *const views[2],
                            const struct options *options, struct buffer *remarks,
                            struct error *error);

int read_and_compare(const struct options *options, pair_printer show, struct error *error);

#define ESTIMATE_FIELDS "total-est,self-est"
