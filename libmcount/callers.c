#include "callers.h"

#include <linux/mman.h>

#include "modules.h"
#include "peek.h"
#include "session.h"

/* Both bits of a return at once are free to mean something else. */
enum {
	NO_CALLER = RETURN_IS_IF_AWAITED | RETURN_IS_UNHOOKED,
	LOOK_AGAIN = NO_CALLER | CALLER_IS_UNHOOKED,
};

/* Two return addresses lie at least two bytes apart. One that clashes takes the other's place. */
_Alignas(MAX_PAGE_SIZE) uint32_t known_callers[1 << (CALLER_TABLE_BITS - 1)];

static uint32_t *word_for(uintptr_t address)
{
	return &known_callers[(address & CALLER_TABLE_MASK) / 2];
}

static uint32_t check_for(uintptr_t address)
{
	return (uint32_t)(address >> CALLER_TABLE_BITS) * 8 + 8;
}

static void remember(uintptr_t address, uint32_t bits)
{
	__atomic_store_n(word_for(address), bits - check_for(address), __ATOMIC_RELAXED);
}

static uint32_t kind_at(const struct module *module, uintptr_t address)
{
	uint8_t code[CODE_BEFORE_RETURN + CODE_AT_RETURN];
	uintptr_t first = address - CODE_BEFORE_RETURN;
	const struct plan_function *function = module ? module_function_at(module, address) : NULL;

	if (function && (function->flags & (FUNCTION_HOOKED | FUNCTION_FRAGMENT)) &&
	    address != module->start + function->start)
		return CALLER_HOOKED;

	/* A call that has moved is no longer seen before its return address. */
	const struct plan_window *window =
		module ? plan_window_at(module->plan, address - 1 - module->start) : NULL;
	if (window && module->start + window->end == address &&
	    !(function && address == module->start + function->start))
		return CALLER_UNHOOKED;
	if (module && first >= module->start + module->plan->code_start &&
	    first + sizeof(code) <= module->start + module->plan->code_end)
		memcpy(code, (void *)first, sizeof(code));
	else if (read_untrusted(code, first, sizeof(code)) != sizeof(code))
		return address > PAGE ? CALLER_UNHOOKED : CALLER_NONE;
	if (is_signal_return(code + CODE_BEFORE_RETURN))
		return CALLER_SIGNAL;
	return ends_with_call(code + CODE_BEFORE_RETURN) ? CALLER_UNHOOKED : CALLER_NONE;
}

static uint32_t return_bit_at(const struct module *module, uintptr_t address)
{
	const struct plan *plan = module && module->is_patched ? module->plan : NULL;
	const struct plan_return *known =
		plan ? PLAN_FIND_LAST(plan, returns, struct plan_return, address - module->start)
		     : NULL;

	if (!known || module->start + known->offset != address)
		return RETURN_IS_UNHOOKED;
	if (known->site == NEVER_RETURNS)
		return 0;

	const struct plan_site *site = PLAN_TABLE(plan, sites, struct plan_site) + known->site;
	if (PLAN_TABLE(plan, functions, struct plan_function)[site->function].flags &
	    FUNCTION_SUSPENDED)
		return RETURN_IS_UNHOOKED;
	return site->flags & SITE_IF_AWAITED ? RETURN_IS_IF_AWAITED : 0;
}

static __attribute__((noinline)) struct caller look_at(uintptr_t address, bool may_remember)
{
	const struct module *module = module_at(address);
	struct caller caller = { kind_at(module, address), return_bit_at(module, address) };

	if (may_remember)
		remember(address, caller.kind == CALLER_SIGNAL ? LOOK_AGAIN
		                  : caller.kind == CALLER_NONE ? NO_CALLER
		                                               : caller.kind | caller.return_bit);
	return caller;
}

struct caller caller_at(uintptr_t return_address)
{
	uint32_t bits = __atomic_load_n(word_for(return_address), __ATOMIC_RELAXED) +
	                check_for(return_address);

	if (bits == NO_CALLER)
		return (struct caller){ CALLER_NONE, RETURN_IS_UNHOOKED };
	if (bits < NO_CALLER)
		return (struct caller){ bits & CALLER_IS_UNHOOKED, bits & ~CALLER_IS_UNHOOKED };
	return look_at(return_address, bits != LOOK_AGAIN);
}

void callers_distrust(uintptr_t return_address)
{
	remember(return_address, LOOK_AGAIN);
}

void callers_review(void)
{
	static uint32_t reviewed;
	uint32_t revision = LOAD(resident.header.revision);

	if (revision == LOAD(reviewed))
		return;
	/* The kernel refuses while the program has its memory locked. */
	if (SYSCALL(SYS_madvise, known_callers, sizeof(known_callers), MADV_DONTNEED) != 0)
		for (size_t i = 0; i < sizeof(known_callers) / sizeof(*known_callers); i++)
			if (known_callers[i])
				known_callers[i] = 0;
	STORE(reviewed, revision);
}
