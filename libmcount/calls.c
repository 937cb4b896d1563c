/* Entries and exits that the assembly leaves to C: first calls, values, roles and full rings. */
#include "bind.h"
#include "capture.h"
#include "emit.h"
#include "frames.h"
#include "hooks.h"
#include "modules.h"
#include "observe.h"
#include "returns.h"
#include "roles.h"
#include "scopes.h"
#include "sites.h"

static bool keeps_return(const struct plan_function *function)
{
	return (function->flags & FUNCTION_KEEPS_RETURN) || function->slot == SLOT_UNKNOWN ||
	       session.settings.leave_returns_alone;
}

/* The few library calls like setjmp are left out: they are not worth every thread's memory. */
static bool has_estimated_end(const struct plan_function *function)
{
	return function->slot != SLOT_UNKNOWN &&
	       (session.settings.leave_returns_alone ||
	        ((function->flags & FUNCTION_KEEPS_RETURN) && function->size));
}

static uint32_t tag_of(const struct plan_function *function)
{
	return function->id << TAG_ID_SHIFT;
}

static bool has_trampoline(const struct plan_function *function)
{
	return function->head_end && !(function->flags & FUNCTION_HAS_SLED);
}

static bool may_have_shortcut(const struct plan_function *function)
{
	return !function->role && function->slot == SLOT_USUAL;
}

static void leave_shortcut(const struct site *site, uintptr_t caller, uintptr_t stub, uint32_t tag,
                           uint32_t mode)
{
	const uintptr_t *way = stub ? (const uintptr_t *)way_to_trampoline(stub, tag) : NULL;
	const uintptr_t *target = has_trampoline(site->function) ? way : site->target;

	if (may_have_shortcut(site->function))
		shortcut_add(&(struct shortcut){
			site->address, caller, { stub }, { target }, tag, mode });
}

static __attribute__((noinline)) struct site *resolve_site(uintptr_t address, struct site *fresh)
{
	const struct module *module = module_at(address - 1);
	struct plan_function *function = module ? module_site_at(module, address) : NULL;

	if (module && !function)
		function = module_function_at(module, address - 1);
	if (!function)
		return NULL;
	*fresh = (struct site){ .address = address,
		                .function = function,
		                .target = (const uintptr_t *)(module->start + function->helper) };
	return site_remember(fresh);
}

static bool suits_assembly(const struct plan_function *function)
{
	return function->capture_count == function->leading_registers &&
	       !forgets_result_address(function->result_parts) && can_record_in_assembly() &&
	       !(function->result_parts & RESULT_OBSERVED);
}

/* `mode` is for the shortcut to leave, or MODE_STALE for none. */
static void record_entry(struct registers *regs, const struct site *site, uintptr_t *slot,
                         uint32_t tag, uint32_t mode)
{
	const struct plan_function *function = site->function;
	bool is_for_assembly =
		mode != MODE_STALE && suits_assembly(function) && may_have_shortcut(function);
	uintptr_t stub = keeps_return(function)
	                         ? 0
	                         : stub_for(*slot, function->result_parts,
	                                    is_for_assembly && has_trampoline(function), &tag);

	if (!stub && function->slot == SLOT_UNKNOWN)
		tag |= TAG_NO_EXIT;
	else if (!stub)
		tag |= is_stub(*slot) ? TAG_SHARES_FRAME : TAG_NO_EXIT | caller_kind(*slot);

	if ((tag & TAG_CALLER_MASK) == CALLER_SIGNAL)
		note_interruption(slot);
	else if ((tag & TAG_CALLER_MASK) == CALLER_UNHOOKED && is_on_signal_stack(slot))
		tag ^= CALLER_UNHOOKED ^
		       CALLER_SIGNAL; /* it stands in for a handler that is not hooked */
	else if (stub && is_for_assembly)
		leave_shortcut(site, *slot, stub,
		               tag | (function->leading_registers ? TAG_VALUES : 0),
		               mode + function->leading_registers);
	if (forgets_result_address(function->result_parts))
		note_result_address(regs, slot, function->flags & FUNCTION_RESULT_IN_MEMORY);
	if (function->result_parts & RESULT_OBSERVED)
		observe_before_entry(function->result_parts, (uintptr_t)slot);
	if (function->capture_count)
		emit_entry_with_arguments(regs, function, slot, tag);
	else
		emit_one((uintptr_t)slot, tag);
	if (stub)
		*slot = stub;
	if (function->result_parts & RESULT_OBSERVED)
		observe_after_entry(function->result_parts, (uintptr_t)slot);
}

static void filter_entry(struct registers *regs, const struct site *site, uintptr_t *slot)
{
	struct entry entry = { .rule = &site->function->rule,
		               .slot = slot,
		               .tag = tag_of(site->function) |
		                      (has_estimated_end(site->function) ? TAG_NO_EXIT : 0) };
	enum admission admission = scopes_admit(&entry, regs);

	if (admission == DROP && !(site->function->rule.actions & ACTIONS_ON_OTHERS))
		leave_shortcut(site, 0, 0, 0, MODE_IF_MUTED);
	if (admission == SEND)
		record_entry(regs, site, slot, entry.tag & ~TAG_NO_EXIT,
		             entry.is_routine ? MODE_IF_OPEN : MODE_STALE);
	else if (admission == DROP_WITH_CALLEES && !keeps_return(site->function))
		*slot = silent_stub_for(*slot);
	scopes_conclude(&entry, admission);
}

void hook_enter(struct registers *regs, enum hook kind)
{
	struct site fresh;
	const struct site *site = site_find(regs->hook_return);

	regs->target = 0;
	if (!site && !(site = resolve_site(regs->hook_return, &fresh))) {
		count_loss(LOSS_UNKNOWN_SITE);
		return;
	}
	if (kind == HOOK_LIBRARY_JUMP || kind == HOOK_LIBRARY_CALL)
		regs->target = *site->target;

	uintptr_t *slot = find_return_slot(regs, kind, site->function);
	if (site->function->flags & FUNCTION_IS_PROBE) {
		if (session.active)
			emit_probe(module_at(site->address - 1), site->function->helper, slot);
		return;
	}
	if ((site->function->role == ROLE_BACKTRACE && hide_stubs_from_backtrace(regs, site)) ||
	    (site->function->role == ROLE_FIND_FRAME && answer_for_our_frames(regs)))
		return;
	if (!site->function->id || (site->function->flags & FUNCTION_SUSPENDED))
		leave_shortcut(site, *slot, 0, 0, MODE_IGNORED);
	else if (session.active && (filters_on_entry() || has_estimated_end(site->function)))
		filter_entry(regs, site, slot);
	else if (session.active)
		record_entry(regs, site, slot, tag_of(site->function), MODE_PLAIN);
	if (site->function->role)
		play_role(regs, site, slot);
}

void hook_exit(struct registers *regs, unsigned result_parts)
{
	if ((result_parts & RESULT_OBSERVED) && session.active)
		observe_before_exit(result_parts, (uintptr_t)&regs->hook_return);
	result_parts &= ~(unsigned)RESULT_OBSERVED;
	if (result_parts && session.active)
		emit_exit_with_result(regs, result_parts);
	else
		emit_one((uintptr_t)&regs->hook_return, TAG_EXIT);
}
