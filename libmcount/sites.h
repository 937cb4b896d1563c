/* Choosing the hook that each site calls. */
#pragma once

#include "modules.h"
#include "protocol/hook_state.h"
#include "session.h"
#include "thread.h"

static inline struct site *module_site(const struct module *module, uint32_t index)
{
	return (struct site *)module->trampoline_area - 1 - index;
}

static inline uint64_t *module_permits(const struct module *module)
{
	return (uint64_t *)(module->trampoline_area +
	                    permits_offset(module->plan->sites.count,
	                                   module->plan->functions.count));
}

static inline bool is_site_active(const struct site *site)
{
	return session.active && !(site->function->flags & FUNCTION_SUSPENDED) &&
	       (site->function->id || site->kind != SITE_ENTRY);
}

static inline bool is_site_counted(const struct site *site)
{
	return session.active && site->kind == SITE_ENTRY &&
	       LOAD(site->function->descent) == DOWN_TO_COUNTED;
}

/* An exit names the function only if it is sure to be the end of that. */
static inline uint32_t exit_tag_of(const struct site *site)
{
	return TAG_EXIT | (site->flags & SITE_IF_AWAITED ? 0 : site->function->id << TAG_ID_SHIFT);
}

/* Fills in a module's sites from its plan. */
void sites_prepare(const struct module *module);

/* Gives a site that is yet unsettled the quickest hook that will do. */
void site_settle(struct site *site);

/* Has all of a module's sites choose anew. The recorder does the same when it revises a plan. */
void sites_unsettle(const struct module *module);

/* Has an exit capture these parts of the result too. */
void site_want_result(struct site *site, unsigned result_parts);

/* The recording may have ended meanwhile, and no permit must outlast it: see modules_leave(). */
static inline void grant_permit(const struct site *site, uint64_t *permit)
{
	STORE(*permit, -generation);
	if (!module_at((uintptr_t)site))
		STORE(*permit, 0);
}
