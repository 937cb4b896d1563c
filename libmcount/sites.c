#include "sites.h"

#include "bind.h"
#include "callers.h"
#include "entry_filter.h"
#include "hooks.h"
#include "thread.h"

static uintptr_t first_hook(enum site_kind kind)
{
	switch (kind) {
	case SITE_MCOUNT:
		return (uintptr_t)mcount_hook;
	case SITE_FENTRY:
		return (uintptr_t)fentry_hook;
	case SITE_CYG_ENTER:
		return (uintptr_t)cyg_enter_hook;
	case SITE_CYG_EXIT:
		return (uintptr_t)cyg_exit_hook;
	case SITE_KNOWN_CALLERS:
		return (uintptr_t)known_callers;
	case SITE_RSEQ_POINTER:
		return (uintptr_t)rseq_pointer_offset;
	default:
		return kind >= SITE_ORDERED_HOOK ? ordered_hook(kind - SITE_ORDERED_HOOK)
		                                 : (uintptr_t)unsettled_hook;
	}
}

void sites_prepare(const struct module *module)
{
	const struct plan *plan = module->plan;
	const struct plan_site *planned = PLAN_TABLE(plan, sites, struct plan_site);
	const struct plan_function *functions = PLAN_TABLE(plan, functions, struct plan_function);

	for (uint32_t i = 0; i < plan->sites.count; i++, planned++)
		*module_site(module, i) = (struct site){
			.hook = first_hook(planned->kind),
			.function = planned->function == NO_FUNCTION
			                    ? NULL
			                    : &functions[planned->function],
			.result_parts = planned->result_parts,
			.kind = planned->kind,
			.flags = planned->flags,
		};
	resident.header.unsettled_hook = (uintptr_t)unsettled_hook;
}

static void unsettle(struct site *site)
{
	STORE(site->is_guarded, false);
	STORE(site->hook, first_hook(site->kind));
}

void sites_unsettle(const struct module *module)
{
	for (uint32_t i = 0; module->trampoline_area && i < module->plan->sites.count; i++)
		unsettle(module_site(module, i));
}

/* Once the rules have changed in mid-run, the stack ranges of a thread are no longer kept. */
static unsigned guard(void)
{
	return filters_on_entry() && !session.arena->repatch_state ? VARIANT_GUARDED : 0;
}

/* A guarded hook must first see whether the call is dropped, so it leaves the CPU to C as well. */
static unsigned parts_beyond_cpu(unsigned parts)
{
	return guard() ? parts : parts & ~(unsigned)RESULT_WATCHES_CPU;
}

static uintptr_t entry_hook_for(struct site *site)
{
	const struct plan_function *function = site->function;
	unsigned count = function->leading_registers;
	unsigned variant = function->flags & FUNCTION_ENDS_AT_CALLER ? VARIANT_AWAITS : 0;
	bool suits_assembly =
		can_record_in_assembly() && function->capture_count == count &&
		!forgets_result_address(function->result_parts) &&
		!(parts_beyond_cpu(function->result_parts) & RESULT_OBSERVED) &&
		(!filters_on_entry() || (guard() && entry_filter_is_routine(&function->rule)));

	site->tag = function->id << TAG_ID_SHIFT | (count ? TAG_VALUES : 0);
	site->register_count = count;
	if (!(function->rule.actions & ACTIONS_ON_OTHERS))
		variant |= guard();
	if (function->flags & FUNCTION_MAKES_TAIL_CALLS)
		variant |= VARIANT_JUMPS;
	site->is_guarded = variant & VARIANT_GUARDED;
	if (!suits_assembly)
		return entry_hooks[variant | RECORDS_IN_C];
	variant |= count > 1 ? RECORDS_REGISTERS : count;
	return (function->result_parts & RESULT_WATCHES_CPU ? cpu_entry_hooks
	                                                    : entry_hooks)[variant];
}

static uintptr_t exit_hook_for(struct site *site)
{
	unsigned parts = parts_beyond_cpu(site->result_parts);
	unsigned variant = guard() | (site->flags & SITE_IF_AWAITED ? VARIANT_AWAITS : 0);

	site->is_guarded = variant & VARIANT_GUARDED;
	if (!can_record_in_assembly() || (parts && parts != RESULT_INTEGER))
		return exit_hooks[variant | RECORDS_IN_C];
	site->tag = exit_tag_of(site) | (parts ? TAG_VALUES : 0);
	site->register_count = parts << 16 | 1; /* as struct ring_values starts */
	variant |= parts ? RECORDS_ONE_REGISTER : RECORDS_PLAINLY;
	return (site->result_parts & RESULT_WATCHES_CPU ? cpu_exit_hooks : exit_hooks)[variant];
}

/* Where a result is wanted, the target may have to be told to capture it. */
static uintptr_t tail_jump_hook_for(const struct site *site)
{
	bool is_end_seen = site->flags & SITE_END_IS_SEEN;

	if (site->result_parts && !is_end_seen)
		return (uintptr_t)hook_in_c;
	return tail_jump_hooks[is_end_seen | (site->flags & SITE_IF_AWAITED)];
}

static uintptr_t quickest_hook(struct site *site)
{
	if (site->kind > SITE_LATE_EXIT || (site->kind == SITE_ENTRY && site->function->role))
		return (uintptr_t)hook_in_c;
	if (!is_site_active(site))
		return (uintptr_t)(is_site_counted(site) ? hook_in_c : ignoring_hook);
	if ((site->flags & SITE_KEEPS_FLAGS) || !are_hooks_bound)
		return (uintptr_t)hook_in_c;
	if (site->kind == SITE_ENTRY)
		return entry_hook_for(site);
	if (site->kind == SITE_LATE_EXIT)
		return (uintptr_t)late_exit_hook;
	return site->kind == SITE_TAIL_JUMP ? tail_jump_hook_for(site) : exit_hook_for(site);
}

void site_settle(struct site *site)
{
	uint32_t revision = LOAD(resident.header.revision);
	uint16_t parts = LOAD(site->result_parts);

	__atomic_store_n(&site->hook, quickest_hook(site), __ATOMIC_SEQ_CST);
	/* What it went by may have changed meanwhile, while this thread stood still. */
	if (revision != LOAD(resident.header.revision) || parts != LOAD(site->result_parts))
		unsettle(site);
}

/* The site then stays in C, since another thread may be reading its tag. */
void site_want_result(struct site *site, unsigned result_parts)
{
	if (!(result_parts & ~site->result_parts))
		return;
	__atomic_or_fetch(&site->flags, SITE_KEEPS_FLAGS, __ATOMIC_SEQ_CST);
	__atomic_or_fetch(&site->result_parts, result_parts, __ATOMIC_SEQ_CST);
	unsettle(site);
}
