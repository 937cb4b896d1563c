/* What `report --heap` prints. */
#pragma once

#include "analysis/heap.h"
#include "text/listing.h"

struct heap_report_settings {
	enum heap_figure figure; /* to sort by */
	bool has_figure;         /* the user has chosen it, and so gets only what has some of it */
	enum listing_format format;
};

/* The second view is NULL unless it is a comparison. `remarks` gets a line for each remark. */
int print_heap_report(struct printer *printer, struct view *const views[2],
                      const struct heap_report_settings *settings, struct buffer *remarks,
                      struct error *error);

/* "12 allocations of 1.5 KB; ...", with no line end. */
void put_heap_summary(struct buffer *out, const struct heap_profile *profile);

/* Adds a line for each way in which the figures are incomplete. */
void remark_on_heap(struct buffer *remarks, const struct heap_profile *profile);
