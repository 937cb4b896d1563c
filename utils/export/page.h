/* One HTML file with pictures of the call tree. The page's own sources are in page/. */
#pragma once

#include "base/output.h"
#include "trace/view.h"

/* `other` is the view of --diff, or NULL. As in `report`, a change is its figure less `view`'s. */
int dump_page(struct output *output, struct view *view, struct view *other, struct error *error);
