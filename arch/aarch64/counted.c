/* The code of protocol/counting.h. The last hook of ordered.S increments the counter. */
#include "put.h"

bool can_count_calls(void)
{
	return true;
}

/* Returns its start. The counter's own start follows. */
static uint32_t put_way_out(struct edit *edit, uint32_t origin, uint32_t refused)
{
	uint32_t way_out = area_size(edit);

	note_origin(edit, origin, PUSHED);
	put_pop(edit, origin, 0);
	aim_at_trampoline(edit, put_jump(edit), refused);
	return way_out;
}

/* After put_push(). */
static void put_increment(struct edit *edit, uint32_t id, uint32_t origin, uint32_t way_out)
{
	uint32_t permit = put_room(edit, 2);

	edit->failed |= !ARRAY_PUSH(&edit->counter_permits, permit);
	set_branch(edit, put_room(edit, 1), BRANCH_IF_ZERO, SCRATCH, way_out);
	put_low_half(edit, id * sizeof(uint64_t));
	put_call_of_short_hook(edit, COUNTING_HOOK);
	set_branch(edit, put_room(edit, 1), BRANCH_IF_NOT_ZERO, SCRATCH, way_out);
	put_pop(edit, origin, 0);
}

uint32_t put_counter(struct edit *edit, uint32_t id, uint32_t origin, uint32_t refused)
{
	uint32_t way_out = put_way_out(edit, origin, refused), start = area_size(edit);

	put_push(edit, origin, 0);
	put_increment(edit, id, origin, way_out);
	return start;
}

uint32_t put_counting_thunk(struct edit *edit, const struct code *code,
                            const struct reference *reference, uint32_t id, uint32_t refused)
{
	unsigned target = base_register(word_at(code, reference->at));
	uint32_t way_out = put_way_out(edit, ORIGIN_CALLED, refused), start = area_size(edit);

	put_push(edit, ORIGIN_CALLED, 0);

	uint32_t is_other = put_test_of_target(edit, reference, target);
	if (is_other)
		set_branch(edit, is_other, BRANCH_IF_NOT_ZERO, LINK_REGISTER, way_out);
	put_increment(edit, id, ORIGIN_CALLED, way_out);
	put_word(edit, JUMP_TO_REGISTER | target << 5);
	return start;
}

struct counter_exit put_edge_counter(struct edit *edit, const struct counter_code *counter)
{
	struct counter_exit exit = { .pushed = PUSHED };

	put_push(edit, counter->origin, 0);

	uint32_t permit = put_room(edit, 2), has_no_permit = put_room(edit, 1);
	edit->failed |= !ARRAY_PUSH(&edit->counter_permits, permit);
	put_low_half(edit, counter->number * sizeof(uint64_t));
	put_call_of_short_hook(edit, COUNTING_HOOK);

	/* A branch that tests a register does not reach far. */
	uint32_t is_done = put_room(edit, 1);
	exit.refusal = put_jump(edit);
	exit.resumption = area_size(edit);
	set_branch(edit, has_no_permit, BRANCH_IF_ZERO, SCRATCH, exit.refusal);
	set_branch(edit, is_done, BRANCH_IF_ZERO, SCRATCH, exit.resumption);
	put_pop(edit, counter->origin, 0);
	return exit;
}

/* The counter has pushed what a hook needs. The runtime ignores the upper half of the number. */
void put_counting_call(struct edit *edit, const struct counter_code *counter, uint32_t pushed,
                       uint32_t site)
{
	put_low_half(edit, counter->number);
	put_site_call(edit, counter->origin, pushed - PUSHED, site, SCRATCH);
}

/* Not casp, which has the same pattern with the top bit clear. */
enum exclusive_use exclusive_use_of(const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);

	if ((word & 0x3f800000) != 0x08000000 || (word & 0x80200000) == 0x00200000)
		return EXCLUSIVE_NONE;
	return bit_field(word, 22, 1) ? EXCLUSIVE_LOAD : EXCLUSIVE_STORE;
}

void aim_at_permit(struct edit *edit, uint32_t position, int32_t permit)
{
	set_load(edit, position, SCRATCH, permit);
}

void put_bypass_room(struct edit *edit)
{
	put_room(edit, 1);
}

void make_bypass(const struct plan_bypass *bypass, uint8_t *bytes)
{
	memcpy(bytes, &(uint32_t){ long_jump(JUMP, bypass->start, bypass->end) }, INSTRUCTION_SIZE);
}

/* A call stays a call. */
void aim_patch(struct plan_patch *patch, uint32_t area_offset)
{
	uint32_t operation = (uint32_t)load_int32(patch->bytes) & CALL;

	memcpy(patch->bytes, &(uint32_t){ long_jump(operation, patch->offset, area_offset) },
	       INSTRUCTION_SIZE);
}
