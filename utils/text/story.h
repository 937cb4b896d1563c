/* What `report --why` and `report --stalls` print. */
#pragma once

#include "analysis/stalls.h"
#include "text/printer.h"

void print_stories(struct printer *printer, struct view *view,
                   const struct explanation *explanation);
void put_stories_json(struct buffer *out, struct view *view, const struct explanation *explanation);
