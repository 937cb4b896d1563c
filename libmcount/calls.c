/* What the assembly leaves to C: first calls, values, roles, filters and full rings. */
#include "callers.h"
#include "capture.h"
#include "counting.h"
#include "emit.h"
#include "entry_filter.h"
#include "frames.h"
#include "heap.h"
#include "hooks.h"
#include "observe.h"
#include "python_api.h"
#include "roles.h"
#include "sites.h"
#include "waits.h"

static void record_entry(struct registers *regs, const struct plan_function *function,
                         const uintptr_t *slot, uint32_t tag)
{
	if ((tag & TAG_CALLER_MASK) == CALLER_SIGNAL) {
		note_interruption(slot);
	} else if ((tag & TAG_CALLER_MASK) == CALLER_UNHOOKED && is_on_signal_stack(slot)) {
		/* The handler is not hooked, so this call stands in for it. */
		tag ^= CALLER_UNHOOKED ^ CALLER_SIGNAL;
		callers_distrust(return_address_in(slot));
	}
	if (forgets_result_address(function->result_parts))
		note_result_address(regs, slot, function->flags & FUNCTION_RESULT_IN_MEMORY);
	if (function->result_parts & RESULT_OBSERVED)
		observe_before_entry(function->result_parts, (uintptr_t)slot);
	if (function->capture_count)
		emit_entry_with_arguments(regs, function, slot, tag);
	else
		emit_one((uintptr_t)slot, tag);
	if (function->result_parts & RESULT_OBSERVED)
		observe_after_entry(function->result_parts, (uintptr_t)slot);
}

static void enter(struct registers *regs, const struct plan_function *function,
                  const uintptr_t *slot, uint32_t caller_kind)
{
	struct entry entry = { .rule = &function->rule,
		               .slot = slot,
		               .tag = function->id << TAG_ID_SHIFT | caller_kind,
		               .makes_tail_calls = function->flags & FUNCTION_MAKES_TAIL_CALLS };

	if (!filters_on_entry()) {
		entry_filter_end_estimates(&entry);
		record_entry(regs, function, slot, entry.tag);
		return;
	}

	bool is_sent = entry_filter_admit(&entry, regs);
	if (is_sent)
		record_entry(regs, function, slot, entry.tag);
	entry_filter_conclude(&entry, is_sent);
}

/* No hook is sure to see the end of the call whose return address is in this slot. */
static void lose_exit(const uintptr_t *slot, uint16_t result_parts)
{
	if (entry_filter_lose_exit(slot, result_parts))
		emit_note(NOTE_UNHOOKED, (uintptr_t)slot);
}

static void enter_at_site(struct registers *regs, const struct site *site, const uintptr_t *slot)
{
	const struct plan_function *function = site->function;

	if (function->role == ROLE_FIND_FRAME && answer_for_our_frames(regs))
		return;
	if (is_site_active(site)) {
		struct caller caller = caller_at(return_address_in(slot));

		ordering_enter(site, (uintptr_t)slot, caller.kind);
		enter(regs, function, slot, caller.kind);
		if ((function->flags & FUNCTION_ENDS_AT_CALLER) && caller.return_bit) {
			this_thread()->awaited = (uintptr_t)slot;
			if (caller.return_bit == RETURN_IS_UNHOOKED)
				lose_exit(slot, site->result_parts);
		}
	} else if (is_site_counted(site)) {
		count_call(site);
	}
	if (function->role == ROLE_ALLOCATOR)
		hook_allocator_entry(regs, site);
	else if (function->role)
		play_role(regs, site, slot);
}

/*
 * `awaited` is the slot of the last call whose end was awaited, or just above that of the last exit
 * that was let through. Others may be awaited further up, and on other stacks.
 */
static bool may_be_awaited(const uintptr_t *slot)
{
	return this_thread()->awaited - (uintptr_t)slot - 1 >= AWAITED_REACH;
}

static void record_exit(struct registers *regs, const uintptr_t *slot, uint32_t tag,
                        uint16_t result_parts)
{
	unsigned parts = result_parts & ~(unsigned)RESULT_OBSERVED;

	if (result_parts & RESULT_OBSERVED)
		observe_before_exit(result_parts, (uintptr_t)slot);
	if (parts)
		emit_exit_with_result(regs, slot, tag, parts);
	else
		emit_one((uintptr_t)slot, tag);
}

static void leave(struct registers *regs, const struct site *site, const uintptr_t *slot)
{
	if (site->flags & SITE_IF_AWAITED)
		this_thread()->awaited = (uintptr_t)(slot + 1);
	if (!filters_on_entry() || entry_filter_leave(slot))
		record_exit(regs, slot, exit_tag_of(site), site->result_parts);
}

static void leave_late(struct registers *regs, const uintptr_t *slot)
{
	uint16_t result_parts;

	if (entry_filter_regain_exit(slot, &result_parts))
		record_exit(regs, slot, TAG_EXIT | TAG_NO_EXIT, result_parts);
}

/* Whether the code there ends the call that jumps to it. It is then told what to capture. */
static bool has_exits_at(uintptr_t target, unsigned result_parts)
{
	const struct module *module = module_at(target);
	const struct plan_function *function =
		module && module->is_patched ? module_function_at(module, target) : NULL;

	if (!function ||
	    (function->flags & (FUNCTION_HAS_EXITS | FUNCTION_SUSPENDED)) != FUNCTION_HAS_EXITS)
		return false;
	site_want_result(module_site(module, function->exit_site), result_parts);
	return function->id || !(function->flags & FUNCTION_ENDS_AT_CALLER);
}

static void jump_away(const struct registers *regs, const struct site *site, const uintptr_t *slot)
{
	this_thread()->awaited = (uintptr_t)slot;
	if ((site->flags & SITE_END_IS_SEEN) ||
	    has_exits_at(jump_target(regs), site->result_parts) ||
	    caller_at(return_address_in(slot)).return_bit != RETURN_IS_UNHOOKED)
		return;
	/* Python may go on for long before its next event, as in a garbage collection. */
	if (!is_in_python(jump_target(regs)))
		lose_exit(slot, site->result_parts);
	else if (!filters_on_entry() || entry_filter_leave(slot))
		emit_one((uintptr_t)slot, TAG_EXIT | TAG_NO_EXIT);
}

void hook_site(struct registers *regs, struct site *site)
{
	const uintptr_t *slot = slot_of(regs);

	if (site->hook == (uintptr_t)unsettled_hook) {
		callers_review();
		site_settle(site);
	}
	if (site->flags & SITE_MAY_BE_ORDERED)
		ordering_review(site);
	if (site->kind == SITE_ENTRY)
		enter_at_site(regs, site, slot);
	else if (site->kind == SITE_ALLOCATOR_RETURN)
		hook_allocator_return(regs, site);
	else if (site->kind == SITE_BEFORE_SYSCALL)
		hook_before_syscall(regs);
	else if (site->kind == SITE_AFTER_SYSCALL)
		hook_after_syscall(regs);
	else if (site->kind == SITE_BEFORE_WAIT)
		hook_before_wait(regs, site->flags & SITE_AT_WRAPPER);
	else if (site->kind == SITE_AFTER_WAIT)
		hook_after_wait(regs);
	else if (site->kind == SITE_EDGE)
		count_edge(site, (uint32_t)jump_target(regs));
	else if (!is_site_active(site) ||
	         ((site->flags & SITE_IF_AWAITED) && !may_be_awaited(slot)))
		return;
	else if (site->kind == SITE_TAIL_JUMP)
		jump_away(regs, site, slot);
	else if (site->kind == SITE_LATE_EXIT)
		leave_late(regs, slot);
	else if (site->kind == SITE_PROBE && module_at((uintptr_t)site))
		emit_probe(module_at((uintptr_t)site), site->function->helper, slot);
	else
		leave(regs, site, slot);
}

/* For a function whose entry has no patch: its code may not be changed, or hides its call of
 * mcount. */
void hook_compiled(struct registers *regs, enum hook kind)
{
	uintptr_t call = *slot_of(regs) - 1;
	const struct module *module = module_at(call);
	const struct plan_function *function = module ? module_function_at(module, call) : NULL;

	if (!function) {
		count_loss(LOSS_UNKNOWN_SITE);
		return;
	}
	if (!session.active || !function->id || (function->flags & FUNCTION_SUSPENDED) ||
	    (module->is_patched && function->entry))
		return;

	const uintptr_t *slot = find_return_slot(regs, kind, function);
	bool has_exits = module->is_patched &&
	                 (function->flags & (FUNCTION_HAS_EXITS | FUNCTION_ENDS_AT_CALLER)) ==
	                         FUNCTION_HAS_EXITS;
	if (function->slot == SLOT_UNKNOWN) {
		enter(regs, function, slot, CALLER_HOOKED | TAG_NO_EXIT);
		return;
	}
	callers_review();
	enter(regs, function, slot, caller_at(*slot).kind);
	if (!has_exits)
		lose_exit(slot, 0);
}
