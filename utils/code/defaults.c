/* The optional functions of arch.h, for a CPU without short jumps, prefixes or a second ABI. */
#include "code/arch.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DEFAULT __attribute__((weak))

DEFAULT bool can_order_calls(void)
{
	return false;
}

DEFAULT uint32_t put_direct_thunk(struct edit *edit, uint32_t slot, uint32_t site, uint32_t id)
{
	return 0;
}

DEFAULT void finish_ordered_sites(struct edit *edit, uint32_t function_count)
{
}

DEFAULT bool can_count_calls(void)
{
	return false;
}

DEFAULT uint32_t put_counter(struct edit *edit, uint32_t id, uint32_t origin, uint32_t refused)
{
	return refused;
}

DEFAULT uint32_t put_counting_thunk(struct edit *edit, const struct code *code,
                                    const struct reference *reference, uint32_t id,
                                    uint32_t refused)
{
	return refused;
}

DEFAULT struct counter_exit put_edge_counter(struct edit *edit, const struct counter_code *counter)
{
	return (struct counter_exit){ 0 };
}

DEFAULT void put_counting_call(struct edit *edit, const struct counter_code *counter,
                               uint32_t pushed, uint32_t site)
{
}

DEFAULT struct register_flow register_flow_of(const struct instruction *instruction)
{
	return (struct register_flow){ .read = ALL_REGISTERS };
}

DEFAULT enum exclusive_use exclusive_use_of(const struct instruction *instruction)
{
	return EXCLUSIVE_NONE;
}

DEFAULT void aim_at_permit(struct edit *edit, uint32_t position, int32_t permit)
{
}

DEFAULT void put_bypass_room(struct edit *edit)
{
}

DEFAULT void make_bypass(const struct plan_bypass *bypass, uint8_t *bytes)
{
}

DEFAULT void aim_patch(struct plan_patch *patch, uint32_t area_offset)
{
}

DEFAULT bool is_within_short_reach(uint32_t from, uint32_t to)
{
	return false;
}

DEFAULT void patch_short_jump(struct edit *edit, uint32_t at, uint32_t target)
{
	edit->failed = true;
}

DEFAULT void patch_short_branch(struct edit *edit, const struct instruction *branch,
                                uint32_t target)
{
	edit->failed = true;
}

DEFAULT uint32_t short_branch_target(const struct code *code, uint32_t at)
{
	return 0;
}

DEFAULT bool is_past_prefix(const struct code *code, uint32_t address)
{
	return false;
}

DEFAULT void find_return_slot_rule(const struct code *prologue, enum hook hook,
                                   struct plan_function *function)
{
	function->slot = SLOT_USUAL;
}

DEFAULT bool is_loaded_only_to_call(const struct code *segment, uint32_t function_start,
                                    uint32_t function_end, uint32_t load)
{
	return false;
}

DEFAULT const char *missing_disassembler(void)
{
	return NULL;
}

DEFAULT bool may_llvm_misplace_wide_integer(const struct argument_cursor *cursor)
{
	return false;
}

DEFAULT bool place_of_microsoft_word(unsigned word, bool is_float, struct place *place)
{
	return false;
}

DEFAULT bool asks_for_stack(const struct code *code, uint32_t return_address)
{
	return false;
}
