/* What `report` would warn of. Whoever is sent a page has no other way to learn it. */
#pragma once

#include "text/report.h"

/* Adds a line for each remark on a report's times. */
void remark_on_times(struct buffer *remarks, const struct report *report);

/*
 * Writes the member "warnings" of the page's data: what the views lack, and then the remarks, which
 * it uses up. Call it after reading, which finds damage.
 */
void put_page_warnings(struct buffer *out, struct view *const views[2], struct buffer *remarks);
