#include "read/path_filter.h"

#include "read/view_private.h"

struct path_scope outermost_path_scope(const struct view *view)
{
	return (struct path_scope){ view->root, false };
}

bool path_scope_enter(struct path_scope *path, const struct view *view, uint32_t function)
{
	static const struct rule none = { .own_size = UINT32_MAX };
	const struct rule *rule = view->rules && function ? &view->rules[function] : &none;

	if (!scope_enter(&path->scope, &view->root, rule, true))
		return false;
	path->has_wanted_caller |= (rule->actions & ACTION_CALLER) != 0;
	return scope_admit(&path->scope, rule);
}

bool path_scope_counts(const struct path_scope *path, const struct view *view)
{
	return path->scope.region == REGION_INSIDE &&
	       (!view->keeps_only_callers || path->has_wanted_caller);
}
