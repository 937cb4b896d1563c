/* Which functions may stop reading the clock, and at which of their sites. */
#include "plan/draft.h"

static bool needs_clock(const struct plan_function *function)
{
	return function->role || !function->entry ||
	       (function->flags & (FUNCTION_HAS_EXITS | FUNCTION_ENDS_AT_CALLER)) !=
	               FUNCTION_HAS_EXITS;
}

/* A site that only sometimes ends a call belongs to no function in particular. */
static bool may_be_ordered(const struct draft *draft, const struct plan_site *site)
{
	return site->kind <= SITE_RETURN && !(site->flags & SITE_KEEPS_FLAGS) &&
	       !site->result_parts &&
	       ((site->flags & SITE_IF_AWAITED) ||
	        draft->functions.items[site->function].may_be_ordered);
}

void draft_ordered_sites(struct draft *draft)
{
	struct plan_function *functions = draft->functions.items;

	if (!draft->planner->settings.orders_calls || draft->edit.failed)
		return;
	for (size_t i = 0; i < draft->local_count; i++)
		functions[i].may_be_ordered &= functions[i].id && !needs_clock(&functions[i]);
	FOR_EACH(function, &draft->functions) {
		if (!function->may_be_ordered)
			continue;

		struct traced_function *traced = &draft->planner->functions.items[function->id];
		traced->may_be_ordered = true;
		if (draft->planner->settings.orders_all)
			traced->pace.summonses = 1;
	}
	FOR_EACH(hook, &draft->rewriter.hooks) {
		struct plan_site *site = &draft->edit.sites.items[hook->site];

		if (!may_be_ordered(draft, site))
			continue;
		site->flags |= SITE_MAY_BE_ORDERED;
		hook->id = functions[site->function].id;
	}
}
