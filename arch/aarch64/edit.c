#include "edit.h"

#include "ordered.h"
#include "put.h"
#include "scan.h"

static void patch_word(struct edit *edit, uint32_t at, uint32_t word, bool leads_to_trampoline)
{
	add_patch(edit, at, &word, sizeof(word), leads_to_trampoline);
}

void patch_jump_to_trampoline(struct edit *edit, uint32_t at, uint32_t area_offset)
{
	patch_word(edit, at, long_jump(JUMP, at, area_offset), true);
}

void patch_branch_to_trampoline(struct edit *edit, const struct instruction *branch,
                                uint32_t area_offset)
{
	patch_jump_to_trampoline(edit, branch->address, area_offset);
}

void patch_rerouted(struct edit *edit, const struct code *code, const struct reference *reference,
                    uint32_t thunk)
{
	(void)code;
	patch_word(edit, reference->at,
	           long_jump(reference->kind == REFERENCE_SLOT_JUMP ? JUMP : CALL, reference->at,
	                     thunk),
	           true);
}

void patch_return(struct edit *edit, const struct code *code, uint32_t at)
{
	uint32_t first = word_at(code, at);

	at = skip_landing_mark(code, at);
	if (signs_return_address(first)) {
		patch_word(edit, at, authentication_for(first), false);
		at += INSTRUCTION_SIZE;
	}
	patch_word(edit, at, RETURN, false);
}

/* The functions that call it have their entries patched instead. */
void patch_compiled_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook)
{
	(void)hook;
	patch_return(edit, code, at);
}

unsigned silence_call(uint8_t *bytes)
{
	memcpy(bytes, &(uint32_t){ NO_OPERATION }, INSTRUCTION_SIZE);
	return INSTRUCTION_SIZE;
}

uint32_t begin_trampoline(struct edit *edit)
{
	return area_size(edit);
}

uint32_t put_jump(struct edit *edit)
{
	put_word(edit, JUMP);
	return area_size(edit) - INSTRUCTION_SIZE;
}

void aim_at_trampoline(struct edit *edit, uint32_t position, uint32_t area_offset)
{
	set_word(edit, position, long_jump(JUMP, position, area_offset));
}

void aim_at_module(struct edit *edit, uint32_t position, uint32_t target)
{
	add_fixup(edit, position);
	aim_at_trampoline(edit, position, target);
}

static void put_store_of_pair(struct edit *edit, unsigned first, unsigned second, unsigned offset)
{
	put_word(edit, STORE_PAIR | offset / 8 << 15 | second << 10 | STACK_POINTER << 5 | first);
}

/* After put_push(). `target` is as for put_site_call(). */
static void put_calls_of_hooks(struct edit *edit, const struct hook_call *call, unsigned target)
{
	if (!edit->failed && (edit->sites.items[call->site].flags & SITE_MAY_BE_ORDERED))
		put_ordered_site(edit, call);
	else
		put_site_call(edit, call->at, 0, call->site, target);
}

/*
 * The hook is called as if by a function whose stack arguments are the registers, and whose return
 * address is the slot that a callee would have.
 */
static void put_probe_call(struct edit *edit, const struct hook_call *call)
{
	enum {
		WORD = 8,
		FRAME = 32 * WORD,
	};

	put_push(edit, call->at, 0);
	put_word(edit, SUBTRACT_IMMEDIATE | FRAME << 10 | STACK_POINTER << 5 | STACK_POINTER);
	note_origin(edit, call->at, PUSHED + FRAME);
	for (unsigned number = 0; number < LINK_REGISTER; number += 2)
		put_store_of_pair(edit, number, number + 1, number * WORD);
	put_word(edit, ADD_IMMEDIATE | (PUSHED + FRAME) << 10 | STACK_POINTER << 5 | SCRATCH);
	put_store_of_pair(edit, LINK_REGISTER, SCRATCH, LINK_REGISTER * WORD);
	put_word(edit, SUBTRACT_IMMEDIATE | WORD << 10 | SCRATCH << 5 | LINK_REGISTER);
	put_push(edit, call->at, PUSHED + FRAME);
	put_site_call(edit, call->at, PUSHED + FRAME, call->site, ZERO_REGISTER);
	put_pop(edit, call->at, PUSHED + FRAME);
	put_word(edit, ADD_IMMEDIATE | FRAME << 10 | STACK_POINTER << 5 | STACK_POINTER);
	note_origin(edit, call->at, PUSHED);
	put_pop(edit, call->at, 0);
}

void put_hook_call(struct edit *edit, const struct hook_call *call,
                   const struct instruction *instruction)
{
	if (call->time == HOOK_AT_PROBE) {
		put_probe_call(edit, call);
		return;
	}
	put_push(edit, call->at, 0);
	put_calls_of_hooks(edit, call,
	                   instruction->flow == FLOW_INDIRECT_JUMP
	                           ? base_register(word_of(instruction))
	                           : ZERO_REGISTER);
	put_pop(edit, call->at, 0);
}

uint32_t put_library_thunk(struct edit *edit, const struct code *code,
                           const struct reference *reference, uint32_t site, uint32_t id)
{
	unsigned target = base_register(word_at(code, reference->at));
	uint32_t start = area_size(edit);

	note_origin(edit, ORIGIN_CALLED, 0);
	put_push(edit, ORIGIN_CALLED, 0);

	uint32_t is_other = put_test_of_target(edit, reference, target);
	put_calls_of_hooks(edit, &(struct hook_call){ ORIGIN_CALLED, site, .id = id },
	                   ZERO_REGISTER);
	if (is_other)
		set_branch(edit, is_other, BRANCH_IF_NOT_ZERO, LINK_REGISTER, area_size(edit));
	put_pop(edit, ORIGIN_CALLED, 0);
	put_word(edit, JUMP_TO_REGISTER | target << 5);
	return start;
}

uint32_t put_hook_thunk(struct edit *edit, const struct code *code,
                        const struct reference *reference, uint32_t site)
{
	unsigned target = base_register(word_at(code, reference->at));
	uint32_t start = area_size(edit);

	note_origin(edit, ORIGIN_CALLED, 0);
	put_push(edit, ORIGIN_CALLED, 0);

	uint32_t is_other = put_test_of_target(edit, reference, target);
	put_pop(edit, ORIGIN_CALLED, 0);
	set_load(edit, put_room(edit, 2), SCRATCH, site_offset(site));
	put_word(edit, JUMP_TO_REGISTER | SCRATCH << 5);
	if (!is_other)
		return start;
	set_branch(edit, is_other, BRANCH_IF_NOT_ZERO, LINK_REGISTER, area_size(edit));
	note_origin(edit, ORIGIN_CALLED, PUSHED);
	put_pop(edit, ORIGIN_CALLED, 0);
	put_word(edit, JUMP_TO_REGISTER | target << 5);
	return start;
}

/* The copy of the branch leads over the jump that follows. */
uint32_t put_unless_taken(struct edit *edit, const struct instruction *branch)
{
	put_word(edit, with_distance(word_of(branch), 2));
	note_origin(edit, end_of(branch), 0);
	return put_jump(edit);
}

uint32_t put_branch(struct edit *edit, const struct instruction *branch)
{
	if (branch->flow == FLOW_JUMP)
		return put_jump(edit);

	uint32_t not_taken = put_unless_taken(edit, branch);
	note_origin(edit, branch->address, 0);

	uint32_t taken = put_jump(edit);
	aim_at_trampoline(edit, not_taken, area_size(edit));
	return taken;
}

/* Where one instruction becomes several, all of them stand for its start. */
static void begin_expansion(struct edit *edit, const struct instruction *instruction)
{
	put_word(edit, NO_OPERATION);
	note_origin(edit, instruction->address, 0);
}

static void put_literal_load(struct edit *edit, const struct instruction *load)
{
	/* By bit 26 and the top two: w, x, sw and a prefetch; then s, d, q and nothing. */
	static const uint32_t from_register[2][4] = { { 0xb9400000, LOAD, 0xb9800000, 0xf9800000 },
		                                      { 0xbd400000, 0xfd400000, 0x3dc00000 } };
	uint32_t word = word_of(load),
		 operation = from_register[bit_field(word, 26, 1)][word >> 30];
	unsigned destination = first_register(word);

	if (!bit_field(word, 26, 1) && word >> 30 != 3 && destination != ZERO_REGISTER) {
		put_address(edit, destination, full_target_of(load));
		put_word(edit, operation | destination << 5 | destination);
		return;
	}
	put_push(edit, load->address, 0);
	put_address(edit, SCRATCH, full_target_of(load));
	put_word(edit, operation | SCRATCH << 5 | destination);
	put_pop(edit, load->address, 0);
}

/* Unwinders and the function's handlers expect the old return address. */
static void put_return_address(struct edit *edit, const struct instruction *call)
{
	put_address(edit, LINK_REGISTER, end_of(call));
	note_origin(edit, ORIGIN_CALLED, 0);
}

void put_moved(struct edit *edit, const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);
	enum relation relation = relation_of(word);

	if (relation == RELATION_PAGE_ADDRESS) {
		put_word_with_fixup(edit, page_address(area_size(edit), first_register(word),
		                                       full_target_of(instruction)));
		return;
	}
	if (!relation && !is_call(instruction)) {
		put_word(edit, word);
		return;
	}
	begin_expansion(edit, instruction);
	if (relation == RELATION_LITERAL) {
		put_literal_load(edit, instruction);
	} else if (instruction->flow == FLOW_CALL) {
		put_return_address(edit, instruction);
		aim_at_module(edit, put_jump(edit), instruction->target);
	} else if (instruction->flow == FLOW_INDIRECT_CALL) {
		put_word(edit, MOVE | base_register(word) << 16 | SCRATCH);
		put_return_address(edit, instruction);
		put_word(edit, JUMP_TO_REGISTER | SCRATCH << 5);
	} else if (first_register(word) != ZERO_REGISTER) {
		put_address(edit, first_register(word), full_target_of(instruction));
	}
}

void put_call_setup(struct edit *edit, const struct instruction *call)
{
	begin_expansion(edit, call);
	put_return_address(edit, call);
}

void put_rerouted(struct edit *edit, const struct instruction *instruction, uint32_t thunk)
{
	if (is_call(instruction))
		put_call_setup(edit, instruction);
	aim_at_trampoline(edit, put_jump(edit), thunk);
}

static void put_syscall_hook(struct edit *edit, uint32_t origin, enum site_kind kind)
{
	note_origin(edit, origin, 0);
	put_push(edit, origin, 0);
	put_site_call(edit, origin, 0, add_site(edit, kind, NO_FUNCTION, SITE_KEEPS_FLAGS),
	              ZERO_REGISTER);
}

/* The first hook returns to one of three pairs of instructions: see set_syscall_verdict(). */
static void put_watched_syscall(struct edit *edit, uint32_t at)
{
	uint32_t after = at + INSTRUCTION_SIZE;

	put_syscall_hook(edit, at, SITE_BEFORE_SYSCALL);
	put_pop(edit, at, 0);
	aim_at_module(edit, put_jump(edit), at);

	note_origin(edit, at, PUSHED);
	put_pop(edit, at, 0);

	uint32_t to_watched = put_jump(edit);
	note_origin(edit, after, PUSHED);
	put_pop(edit, after, 0);
	aim_at_module(edit, put_jump(edit), after);

	aim_at_trampoline(edit, to_watched, area_size(edit));
	note_origin(edit, at, 0);
	put_word(edit, SYSTEM_CALL);
	put_syscall_hook(edit, after, SITE_AFTER_SYSCALL);
	put_pop(edit, after, 0);
	aim_at_module(edit, put_jump(edit), after);
}

/* The instruction before it is the one that moves, so that the system call can still run in place.
 */
uint32_t patch_system_call(struct edit *edit, const struct code *code, uint32_t start, uint32_t end)
{
	uint32_t at = find_system_call(code, start, end);
	struct instruction before;

	if (at <= start || !decode(code, at - INSTRUCTION_SIZE, &before) ||
	    before.flow > FLOW_NOTHING)
		return 0;
	patch_jump_to_trampoline(edit, before.address, area_size(edit));
	note_origin(edit, before.address, 0);
	put_moved(edit, &before);
	put_watched_syscall(edit, at);
	return at + INSTRUCTION_SIZE;
}
