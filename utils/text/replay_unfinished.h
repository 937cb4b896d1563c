/* What follows a replay: the calls that were still open when tracing stopped. */
#pragma once

#include "read/view.h"
#include "text/printer.h"

/* `exits` has a list for each task. */
void print_unfinished(struct printer *printer, struct view *view, const event_list *exits);
