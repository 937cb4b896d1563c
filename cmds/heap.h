/* What --heap does to each command. */
#pragma once

#include "reading.h"

/* Whether a recording with --heap is to leave out the functions' hooks, and the default events. */
bool records_only_heap(const struct options *options, const struct filter *filter);

/* By --heap, or because the trace has nothing else. */
bool shows_heap(const struct options *options, const struct view *view);

/* The figure of --heap if shows_heap(), and else NULL. */
const struct weight *chosen_weight(const struct options *options, const struct view *view);

/* The second view is NULL unless it is a comparison. */
int report_on_heap(struct printer *printer, struct view *const views[2],
                   const struct options *options, struct buffer *remarks, struct error *error);

/* The same for one trace, with the remarks told at once. */
int show_heap(struct printer *printer, struct view *view, const struct options *options,
              struct error *error);

/* For `graph` and the profile exports: the view to show. NULL after a failure. */
struct view *weigh_by_heap(struct reading *reading, const struct options *options,
                           struct buffer *remarks, struct error *error);

/* As weigh_by_heap() if the format is one of a profile, and is to show the heap. */
struct view *view_to_export(struct reading *reading, const struct dump_format *format,
                            const struct options *options, struct buffer *remarks,
                            struct error *error);
