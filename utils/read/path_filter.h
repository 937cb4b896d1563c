/* A view's filters, for a call path that is not made of recorded calls. */
#pragma once

#include "read/view.h"

/* What the frames so far pass on. */
struct path_scope {
	struct scope scope;
	bool has_wanted_caller;
};

struct path_scope outermost_path_scope(const struct view *view);

/* Goes one frame further in. Returns whether that frame is shown. */
bool path_scope_enter(struct path_scope *path, const struct view *view, uint32_t function);

/* Whether what happens at the end of the path counts. */
bool path_scope_counts(const struct path_scope *path, const struct view *view);
