#include "returns.h"

#include "bind.h"
#include "hooks.h"
#include "modules.h"
#include "peek.h"
#include "session.h"

enum {
	SILENT = RESULT_PART_COMBINATIONS,
	PREDICTED = 2 * RESULT_PART_COMBINATIONS,
	LONGEST_PATCHED_END = 24,
};

_Alignas(PAGE) struct stub stubs[MAX_STUBS];
static uint32_t stub_index[INDEX_SLOTS];
static uint32_t stubs_used;

static enum unwinder chosen;

enum unwinder returns_unwinder(void)
{
	return chosen;
}

void returns_note_unwinder(enum unwinder unwinder)
{
	if (chosen != UNWINDER_NONE)
		return;
	chosen = unwinder;
	for (uint32_t first = 0; unwinder == UNWINDER_NONGNU && first < MAX_STUBS;
	     first += STUBS_PER_GROUP)
		stubs[first].real_return = sizeof(uintptr_t); /* see stubs.S */
}

static uint32_t classify_caller(uintptr_t address)
{
	uint8_t code[CODE_BEFORE_RETURN + CODE_AT_RETURN];
	uintptr_t first = address - CODE_BEFORE_RETURN;
	const struct module *module = module_at(address);
	const struct plan_function *function = module ? module_function_at(module, address) : NULL;

	if (function && (function->flags & (FUNCTION_HOOKED | FUNCTION_FRAGMENT)) &&
	    address != module->start + function->start)
		return CALLER_HOOKED;
	/* A short function may end in a call that a patch has since overwritten. */
	function = module ? module_function_at(module, address - 1) : NULL;
	if (function && (function->flags & FUNCTION_HOOKED) &&
	    function->size <= LONGEST_PATCHED_END)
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

/* The plain exit hook reads the cycle counter itself, so another clock needs a hook in C. */
static uintptr_t exit_hook_for(unsigned result_parts)
{
	bool suits_assembly = can_record_in_assembly() &&
	                      (RETURN_SLOT_LASTS || !session.settings.filters_on_entry);
	bool is_predicted = result_parts & PREDICTED;

	result_parts &= ~(unsigned)PREDICTED;
	if (result_parts == SILENT)
		return (uintptr_t)silent_exit_hook;
	if (!result_parts && suits_assembly)
		return (uintptr_t)(is_predicted ? predicted_exit_hook : exit_hook);
	if (result_parts == RESULT_INTEGER && suits_assembly)
		return (uintptr_t)(is_predicted ? predicted_integer_exit_hook : integer_exit_hook);
	return (uintptr_t)result_hooks + (uintptr_t)result_parts * RESULT_HOOK_SIZE;
}

static unsigned result_parts_of(const struct stub *stub)
{
	if (stub->exit_hook == (uintptr_t)exit_hook ||
	    stub->exit_hook == (uintptr_t)predicted_exit_hook)
		return 0;
	if (stub->exit_hook == (uintptr_t)integer_exit_hook ||
	    stub->exit_hook == (uintptr_t)predicted_integer_exit_hook)
		return RESULT_INTEGER;
	return (unsigned)((stub->exit_hook - (uintptr_t)result_hooks) / RESULT_HOOK_SIZE);
}

/* Returns the index entry, or 0 if the stubs have run out. */
static uint32_t find_or_add_stub(uintptr_t address, unsigned result_parts)
{
	uintptr_t hook = exit_hook_for(result_parts);
	uint32_t probe = (uint32_t)address, entry;

	while ((entry = index_find(stub_index, stubs, address, &probe)))
		if (stubs[entry / STUB_SIZE].exit_hook == hook)
			return entry;

	uint32_t number = index_reserve(&stubs_used, MAX_STUBS);
	while (number && number % STUBS_PER_GROUP == 0)
		number = index_reserve(&stubs_used, MAX_STUBS);
	if (!number)
		return 0;
	stubs[number] = (struct stub){ address, hook };
	entry = number * STUB_SIZE | classify_caller(address);
	index_publish(stub_index, address, entry);
	return entry;
}

uintptr_t stub_for(uintptr_t address, unsigned result_parts, bool is_predicted, uint32_t *tag)
{
	bool is_tail_call =
		is_stub(address) && stub_data(address)->exit_hook != (uintptr_t)silent_exit_hook;

	if (is_tail_call) {
		*tag |= TAG_SHARES_FRAME;
		if (!(result_parts & ~result_parts_of(stub_data(address))))
			return address;
		result_parts |= result_parts_of(stub_data(address));
	}

	uint32_t entry =
		find_or_add_stub(real_return_address(address),
	                         result_parts | (is_predicted && !is_tail_call ? PREDICTED : 0));
	if (!entry) {
		count_loss(LOSS_NO_STUB);
		return is_tail_call ? address : 0;
	}
	if (!is_tail_call)
		*tag |= entry & TAG_CALLER_MASK;
	return (uintptr_t)return_stubs + (entry & ~TAG_CALLER_MASK);
}

uintptr_t way_to_trampoline(uintptr_t stub, uint32_t tag)
{
	uintptr_t hook = stub_data(stub)->exit_hook;
	bool is_predicted = hook == (uintptr_t)predicted_exit_hook ||
	                    hook == (uintptr_t)predicted_integer_exit_hook;

	return is_predicted && !(tag & TAG_SHARES_FRAME) ? stub - STUB_CALL_SIZE
	                                                 : (uintptr_t)skip_stub_call;
}

uintptr_t silent_stub_for(uintptr_t address)
{
	uint32_t entry = is_stub(address) ? 0 : find_or_add_stub(address, SILENT);

	return entry ? (uintptr_t)return_stubs + (entry & ~TAG_CALLER_MASK) : address;
}

uint32_t caller_kind(uintptr_t address)
{
	uint32_t entry = find_or_add_stub(address, 0);

	return entry ? entry & TAG_CALLER_MASK : CALLER_HOOKED;
}

void returns_review(void)
{
	for (uint32_t number = 1; number <= LOAD(stubs_used) && number < MAX_STUBS; number++) {
		uintptr_t address = stubs[number].real_return;
		uint32_t probe = (uint32_t)address;

		for (uint32_t entry; (entry = index_find(stub_index, stubs, address, &probe));)
			if (entry / STUB_SIZE == number)
				STORE(stub_index[((probe - 4) & INDEX_MASK) / 4],
				      number * STUB_SIZE | classify_caller(address));
	}
}
