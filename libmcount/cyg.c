/*
 * The hooks of -finstrument-functions. The compiler calls them as ordinary functions, also from
 * inlined copies, and tells them the function's address and its return address.
 */
#include "emit.h"
#include "hooks.h"
#include "mailbox.h"
#include "modules.h"
#include "returns.h"
#include "scopes.h"
#include "sites.h"

enum {
	LONGEST_SLOT_SEARCH = 1 << 20, /* words */
	MAX_STRAY_FUNCTIONS = 1 << 14,
};

#define SLOT_NOT_FOUND UINTPTR_MAX

/* An inlined function may have its address in a module that has no plan for it. */
static struct plan_function *ask_for_function(uintptr_t address)
{
	static struct plan_function strays[MAX_STRAY_FUNCTIONS];
	static uint32_t strays_used;
	struct plan_function *function = strays;
	struct conversation talk;

	conversation_begin(&talk);
	if (ask(&talk, REQUEST_FUNCTION, address, 0, NULL))
		function += index_reserve(&strays_used, MAX_STRAY_FUNCTIONS);
	if (function != strays)
		memcpy(function, talk.mailbox->data, sizeof(*function));
	conversation_end(&talk);
	return function;
}

static __attribute__((noinline)) const struct plan_function *resolve_function(uintptr_t address)
{
	const struct module *module = module_at(address);
	struct plan_function *function = module ? module_function_at(module, address) : NULL;

	if (!function || !function->id)
		function = ask_for_function(address);
	site_remember(&(struct site){
		.address = address + 1, .mode = SITE_SPECIAL, .function = function });
	return function;
}

/* No call ends one byte into a function, so that address is free to stand for the function. */
static const struct plan_function *find_function(void *address)
{
	const struct site *site = site_find((uintptr_t)address + 1);

	return site ? site->function : resolve_function((uintptr_t)address);
}

/*
 * The first hook that runs in a function, if it names that function, is its own. Any other belongs
 * to something inlined, or to a part of a coroutine, and its return address need not be on the
 * stack.
 */
static __attribute__((noinline)) struct site *
resolve_entry_site(uintptr_t address, uintptr_t function, struct site *fresh)
{
	const struct module *module = module_at(address - 1);
	struct plan_function *host = module ? module_function_at(module, address - 1) : NULL;
	bool is_own = host && module->start + host->start == function;

	if (is_own) {
		uint32_t offset = (uint32_t)(address - module->start);

		SWAP_IF(host->entry_site, 0, offset);
		is_own = host->entry_site == offset;
	}
	*fresh = (struct site){ .address = address,
		                .tag = is_own ? 0 : TAG_SHARES_FRAME,
		                .mode = SITE_SPECIAL };
	return site_remember(fresh);
}

/*
 * Only the place of the return address shows, after a jump, that a new call is not inside the one
 * that was left. It is searched for once; the distance stays the same unless the stack is
 * realigned.
 */
static const uintptr_t *find_slot(struct site *site, const uintptr_t *sp, uintptr_t call_site)
{
	uintptr_t known = site->slot_distance;

	if (known == SLOT_NOT_FOUND)
		return sp;
	if (sp[known] == call_site)
		return sp + known;
	if (!module_at(call_site) && !is_stub(call_site))
		return sp;
	for (uintptr_t distance = 0; distance < LONGEST_SLOT_SEARCH; distance++) {
		if (sp[distance] == call_site) {
			site->slot_distance = distance;
			return sp + distance;
		}
	}
	site->slot_distance = SLOT_NOT_FOUND;
	return sp;
}

static __attribute__((noinline)) void filter_entry(const struct plan_function *function,
                                                   const uintptr_t *slot, uint32_t tag)
{
	struct entry entry = { .rule = &function->rule, .slot = slot, .tag = tag };
	enum admission admission = scopes_admit(&entry, NULL);

	if (admission == SEND)
		emit_one((uintptr_t)slot, entry.tag);
	scopes_conclude(&entry, admission);
}

void cyg_enter_hook(void *address, void *call_site)
{
	const uintptr_t *own_slot = OWN_RETURN_SLOT(), *sp = own_slot + 1;
	const struct plan_function *function = session.active ? find_function(address) : NULL;
	struct site fresh;

	if (!function || !function->id)
		return;

	struct site *site = site_find(*own_slot);
	if (!site)
		site = resolve_entry_site(*own_slot, (uintptr_t)address, &fresh);

	uint32_t tag = function->id << TAG_ID_SHIFT | TAG_BY_NAME | site->tag;
	if (!site->tag) {
		sp = find_slot(site, sp, (uintptr_t)call_site);
		tag |= is_stub((uintptr_t)call_site) ? TAG_SHARES_FRAME
		                                     : caller_kind((uintptr_t)call_site);
	}
	if (session.settings.filters_on_entry)
		filter_entry(function, sp, tag);
	else
		emit_one((uintptr_t)sp, tag);
}

void cyg_exit_hook(void *address, void *call_site)
{
	const struct plan_function *function = session.active ? find_function(address) : NULL;
	/* If the function jumped here, this is its own slot. Otherwise its frame begins above ours.
	 */
	const uintptr_t *own_slot = OWN_RETURN_SLOT();
	uintptr_t sp = (uintptr_t)(*own_slot == (uintptr_t)call_site ? own_slot : own_slot + 1);

	if (!function || !function->id)
		return;

	uint32_t tag = function->id << TAG_ID_SHIFT | TAG_EXIT | TAG_BY_NAME;
	if (!session.settings.filters_on_entry || scopes_leave_by_name(tag, sp))
		emit_one(sp, tag);
}

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site)
	__attribute__((alias("cyg_enter_hook")));
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site)
	__attribute__((alias("cyg_exit_hook")));
