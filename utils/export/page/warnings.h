/* What `report` would warn of. Whoever is sent a page has no other way to learn it. */
#pragma once

#include "text/report.h"

/* Writes the member "warnings" of the page's data. Call it after reading, which finds damage. */
void put_page_warnings(struct buffer *out, const struct report *report);
