#include "edit.h"

#include "hook_frame.h"
#include "ordered.h"
#include "protocol/hook_state.h"
#include "put.h"

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	JUMP_SHORT = 0xeb,
	RETURN = 0xc3,
	TRAP = 0xcc,
	SHORT_ADDRESSES = 0x67, /* a prefix that means nothing to a call */
	LOAD = 0x8b,
	LOAD_ADDRESS = 0x8d,
	MODRM_CALL_RIP = 0x15,
	MODRM_JUMP_RIP = 0x25,
	MODRM_REGISTER = 0x38,
	TRAMPOLINE_ALIGNMENT = 16,
	MAX_SYSCALL_SETUP = 12,
};

void aim_at_module(struct edit *edit, uint32_t position, uint32_t target)
{
	add_fixup(edit, position);
	aim_at_trampoline(edit, position, target);
}

static void put_distance_to_module(struct edit *edit, uint32_t target)
{
	aim_at_module(edit, put_open_distance(edit), target);
}

/* Writes `opcode` and then the distance from the end of both to the trampoline area. */
static void patch_toward_trampoline(struct edit *edit, uint32_t at, const uint8_t *opcode,
                                    unsigned opcode_size, uint32_t area_offset)
{
	uint32_t distance = area_offset - (at + opcode_size + 4);
	uint8_t bytes[MAX_PATCH_SIZE];

	memcpy(bytes, opcode, opcode_size);
	memcpy(bytes + opcode_size, &distance, sizeof(distance));
	add_patch(edit, at, bytes, opcode_size + 4, opcode_size);
}

void patch_jump_to_trampoline(struct edit *edit, uint32_t at, uint32_t area_offset)
{
	patch_toward_trampoline(edit, at, &(uint8_t){ JUMP }, 1, area_offset);
}

void patch_short_jump(struct edit *edit, uint32_t at, uint32_t target)
{
	add_patch(edit, at, (uint8_t[]){ JUMP_SHORT, (uint8_t)(target - at - SHORT_JUMP) },
	          SHORT_JUMP, 0);
}

void patch_branch_to_trampoline(struct edit *edit, const struct instruction *branch,
                                uint32_t area_offset)
{
	unsigned opcode_at = branch->relative_at - 1U;

	patch_toward_trampoline(edit, branch->address + opcode_at, branch->bytes + opcode_at, 1,
	                        area_offset);
}

void patch_short_branch(struct edit *edit, const struct instruction *branch, uint32_t target)
{
	add_patch(edit, branch->address + branch->relative_at,
	          &(uint8_t){ (uint8_t)(target - end_of(branch)) }, 1, 0);
}

/* A call keeps its return address. A load gives the thunk's address. */
void patch_rerouted(struct edit *edit, const struct code *code, const struct reference *reference,
                    uint32_t thunk)
{
	const uint8_t *original = code_at(code, reference->at);

	if (reference->kind == REFERENCE_SLOT_LOAD)
		patch_toward_trampoline(edit, reference->at,
		                        (uint8_t[]){ original[0], LOAD_ADDRESS, original[2] }, 3,
		                        thunk);
	else if (reference->kind == REFERENCE_CALL)
		patch_toward_trampoline(edit, reference->at, &(uint8_t){ CALL }, 1, thunk);
	else if (reference->kind == REFERENCE_SLOT_CALL)
		patch_toward_trampoline(edit, reference->at, (uint8_t[]){ SHORT_ADDRESSES, CALL },
		                        2, thunk);
	else
		patch_jump_to_trampoline(edit, reference->at, thunk);
}

void patch_return(struct edit *edit, const struct code *code, uint32_t at)
{
	add_patch(edit, skip_landing_mark(code, at), &(uint8_t){ RETURN }, 1, 0);
}

uint32_t begin_trampoline(struct edit *edit)
{
	buffer_fill(&edit->trampoline_area, (char)TRAP,
	            -edit->trampoline_area.size % TRAMPOLINE_ALIGNMENT);
	return area_size(edit);
}

uint32_t put_hook_thunk(struct edit *edit, const struct code *code,
                        const struct reference *reference, uint32_t site)
{
	uint32_t start = begin_trampoline(edit);

	(void)code, (void)reference;
	note_origin(edit, ORIGIN_CALLED, 0);
	PUT(edit, "\xff\x25"); /* jmp *site(%rip) */
	put_distance_to_site(edit, site);
	return start;
}

void patch_compiled_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook)
{
	uint32_t site = shared_site(edit, SITE_MCOUNT + hook);

	patch_jump_to_trampoline(edit, skip_landing_mark(code, at),
	                         put_hook_thunk(edit, code, NULL, site));
}

unsigned silence_call(uint8_t *bytes)
{
	unsigned size = *bytes == CALL ? LONG_JUMP : LONG_JUMP + 1;

	memcpy(bytes, &"\x66\x0f\x1f\x44\x00\x00"[LONG_JUMP + 1 - size], size);
	return size;
}

/* The operand of an indirect jump goes to %rax; 0 if that needs the stack pointer, or a prefix. */
static void put_load_of_target(struct edit *edit, const struct instruction *jump)
{
	const uint8_t *modrm = jump->bytes + jump->modrm_at;
	uint8_t rex = jump->modrm_at == 2 ? *jump->bytes : 0x40;
	bool uses_stack =
		(*modrm & 7) == 4 && (*modrm >= 0xc0 || (modrm[1] & 7) == 4) && !(rex & 1);

	if (jump->flow != FLOW_INDIRECT_JUMP || jump->modrm_at > 2 || (rex & 0xf0) != 0x40 ||
	    uses_stack) {
		PUT(edit, "\xb8\x00\x00\x00\x00"); /* mov $0, %eax */
		return;
	}
	buffer_put(&edit->trampoline_area,
	           (uint8_t[]){ 0x48 | (rex & 3), LOAD, *modrm & ~MODRM_REGISTER }, 3);
	if (jump->relative_at)
		put_distance_to_module(edit, jump->target);
	else
		buffer_put(&edit->trampoline_area, modrm + 1, jump->size - jump->modrm_at - 1U);
}

/*
 * The hook is called as if by a function whose stack arguments are the registers, and whose return
 * address is the stack pointer.
 */
static void put_probe_call(struct edit *edit, const struct hook_call *call)
{
	enum {
		RED_ZONE = 128,
		FRAME = RED_ZONE + 17 * 8,
		STORE = 0x89,
		STACK_POINTER = 4
	};

	put_stack_change(edit, -FRAME);
	note_origin(edit, call->at, FRAME);
	for (uint8_t number = 0; number < 16; number++)
		if (number != STACK_POINTER)
			buffer_put(&edit->trampoline_area,
			           (uint8_t[]){ number < 8 ? 0x48 : 0x4c, STORE,
			                        0x84 | (number & 7) << 3, 0x24, 8 + 8 * number, 0,
			                        0, 0 },
			           8);
	PUT(edit, "\x48\x8d\x84\x24"); /* lea FRAME(%rsp), %rax */
	put_int32(edit, FRAME);
	PUT(edit, "\x48\x89\x04\x24\x48\x89\x44\x24\x28"); /* to (%rsp) and 40(%rsp) */
	PUT(edit, "\x48\x8b\x44\x24\x08");                 /* mov 8(%rsp), %rax */
	put_frame(edit, call->at, FRAME, HOOK_FRAME);
	put_site_call(edit, call->site);
	note_origin(edit, call->at, FRAME);
	put_stack_change(edit, FRAME);
	note_origin(edit, call->at, 0);
}

/*
 * The test that a guarded hook starts with, since calling the hook would double the cost of a call
 * that is dropped. At an entry and at a return, neither the flags nor the red zone are in use.
 * Returns the position of the branch that is taken in the muted stack range, for
 * aim_at_trampoline().
 */
static uint32_t put_test_of_muted_range(struct edit *edit, const struct hook_call *call,
                                        bool is_entry)
{
	uint32_t heard[3], muted;
	size_t count = 0;

	PUT(edit, "\x80\x3d"); /* cmpb $0, is_guarded(%rip), which counts from past the 0 */
	aim_at_trampoline(edit, put_open_distance(edit),
	                  (uint32_t)site_offset(call->site) + offsetof(struct site, is_guarded) -
	                          1);
	buffer_put_byte(&edit->trampoline_area, 0);
	note_origin(edit, call->at, 0);
	heard[count++] = put_short_branch(edit, IF_EQUAL);
	PUT(edit, "\x64\x48\x3b\x24\x25"); /* cmp %fs:high, %rsp */
	put_thread_field(edit, THREAD_MUTED + RANGE_HIGH);
	heard[count++] = put_short_branch(edit, IF_NOT_BELOW);
	PUT(edit, "\x64\x48\x3b\x24\x25"); /* cmp %fs:low, %rsp */
	put_thread_field(edit, THREAD_MUTED + RANGE_LOW);
	if (is_entry) {
		heard[count++] = put_short_branch(edit, IF_BELOW);
		PUT(edit, "\x48\x89\x44\x24\xf8"); /* mov %rax, -8(%rsp) */
		PUT(edit, "\x64\x48\x8b\x04\x25"); /* mov %fs:guard, %rax */
		put_thread_field(edit, THREAD_MUTED + RANGE_GUARD);
		PUT(edit,
		    "\x48\x8b\x00\x64\x48\x3b\x04\x25"); /* mov (%rax), %rax; cmp %fs:value, %rax */
		put_thread_field(edit, THREAD_MUTED + RANGE_VALUE);
		PUT(edit, "\x48\x8b\x44\x24\xf8"); /* mov -8(%rsp), %rax */
	}
	muted = put_long_branch(edit, is_entry ? IF_EQUAL : IF_NOT_BELOW);
	while (count)
		aim_short_branch_here(edit, heard[--count]);
	return muted;
}

/* Functions such as memcpy have one, and most threads never lose an exit. The flags stay as they
 * are. */
static void put_late_exit(struct edit *edit, const struct hook_call *call)
{
	PUT(edit, "\x48\x89\x4c\x24\x80"); /* mov %rcx, -128(%rsp) */
	note_origin(edit, call->at, 0);
	PUT(edit, "\x64\x48\x8b\x0c\x25"); /* mov %fs:lost_slot, %rcx */
	put_thread_field(edit, THREAD_LOST_SLOT);

	uint32_t has_lost_none = put_short_branch(edit, IF_RCX_IS_ZERO);
	PUT(edit, "\x48\x8b\x4c\x24\x80"); /* mov -128(%rsp), %rcx */
	put_frame(edit, call->at, 0, HOOK_FRAME);
	put_site_call(edit, call->site);
	note_origin(edit, call->at, 0);
	aim_short_branch_here(edit, has_lost_none);
	PUT(edit, "\x48\x8b\x4c\x24\x80");
}

static void put_timed_site(struct edit *edit, const struct hook_call *call,
                           const struct instruction *instruction)
{
	/* After a call, the word that held its return address is just below the stack pointer. */
	uint32_t popped = call->time == HOOK_AT_RETURN ? sizeof(uint64_t) : 0;

	put_frame(edit, call->at, 0, HOOK_FRAME + popped);
	if (edit->sites.items[call->site].kind == SITE_TAIL_JUMP) {
		if (call->target_slot) {
			PUT(edit, "\x48\x8b\x05"); /* mov slot(%rip), %rax */
			put_distance_to_module(edit, call->target_slot);
		} else {
			put_load_of_target(edit, instruction);
		}
		PUT(edit, "\x48\x89\x44\x24\x08"); /* mov %rax, 8(%rsp) */
	}
	put_site_call(edit, call->site);
	if (popped) {
		note_origin(edit, call->at, popped);
		PUT(edit, "\x48\x8d\x64\x24\x08"); /* lea 8(%rsp), %rsp */
	}
}

void put_hook_call(struct edit *edit, const struct hook_call *call,
                   const struct instruction *instruction)
{
	if (call->time == HOOK_AT_PROBE) {
		put_probe_call(edit, call);
		return;
	}
	if (edit->failed)
		return;

	struct plan_site site = edit->sites.items[call->site];
	uint32_t muted =
		edit->expects_filters && site.kind <= SITE_EXIT && !(site.flags & SITE_KEEPS_FLAGS)
			? put_test_of_muted_range(edit, call, site.kind == SITE_ENTRY)
			: 0;
	if (site.kind == SITE_LATE_EXIT)
		put_late_exit(edit, call);
	else if (site.flags & SITE_MAY_BE_ORDERED)
		put_ordered_site(edit, call);
	else
		put_timed_site(edit, call, instruction);
	if (muted)
		aim_at_trampoline(edit, muted, area_size(edit));
	note_origin(edit, call->at, 0);
}

static uint32_t put_thunk(struct edit *edit, uint32_t slot, const struct hook_call *call)
{
	uint32_t start = begin_trampoline(edit);

	note_origin(edit, ORIGIN_CALLED, 0);
	if (!edit->failed && (edit->sites.items[call->site].flags & SITE_MAY_BE_ORDERED)) {
		put_ordered_site(edit, call);
	} else {
		put_frame(edit, ORIGIN_CALLED, 0, HOOK_FRAME);
		put_site_call(edit, call->site);
		note_origin(edit, ORIGIN_CALLED, 0);
	}
	PUT(edit, "\xff\x25"); /* jmp *slot(%rip) */
	put_distance_to_module(edit, slot);
	return start;
}

uint32_t put_library_thunk(struct edit *edit, const struct code *code,
                           const struct reference *reference, uint32_t site, uint32_t id)
{
	(void)code;
	return put_thunk(edit, reference->target,
	                 &(struct hook_call){ ORIGIN_CALLED, site, id, .looks_at_caller = true });
}

uint32_t put_direct_thunk(struct edit *edit, uint32_t slot, uint32_t site, uint32_t id)
{
	return put_thunk(edit, slot, &(struct hook_call){ ORIGIN_CALLED, site, .id = id });
}

/* It branches in its short form, over the jump that follows. */
uint32_t put_unless_taken(struct edit *edit, const struct instruction *branch)
{
	uint8_t opcode = branch->bytes[branch->relative_at - 1];

	if (branch->relative_size == 1)
		buffer_put(&edit->trampoline_area, branch->bytes, branch->relative_at);
	else
		buffer_put_byte(&edit->trampoline_area, 0x70 | (opcode & 0x0f));
	buffer_put_byte(&edit->trampoline_area, LONG_JUMP);
	note_origin(edit, end_of(branch), 0);
	return put_jump(edit);
}

uint32_t put_branch(struct edit *edit, const struct instruction *branch)
{
	uint8_t opcode = branch->bytes[branch->relative_at - 1];

	if (branch->flow == FLOW_JUMP)
		return put_jump(edit);
	if (opcode < 0xe0) {
		buffer_put(&edit->trampoline_area, (uint8_t[]){ 0x0f, 0x80 | (opcode & 0x0f) }, 2);
		return put_open_distance(edit);
	}

	/* loop and jrcxz have no long form. */
	uint32_t not_taken = put_unless_taken(edit, branch);
	note_origin(edit, branch->address, 0);

	uint32_t taken = put_jump(edit);
	aim_at_trampoline(edit, not_taken, area_size(edit));
	return taken;
}

/*
 * Unwinders and the function's handlers expect the old return address. It goes where a call has
 * just put another, since without that call the CPU would mispredict the callers' returns as well.
 */
void put_call_setup(struct edit *edit, const struct instruction *call)
{
	PUT(edit, "\xe8\x01\x00\x00\x00\xcc"); /* call 1f; int3; 1: */
	note_origin(edit, call->address, sizeof(uint64_t));
	PUT(edit, "\x48\x89\x44\x24\xf8\x48\x8d\x05"); /* mov %rax, -8(%rsp); lea end(%rip), %rax */
	put_distance_to_module(edit, end_of(call));
	PUT(edit,
	    "\x48\x89\x04\x24\x48\x8b\x44\x24\xf8"); /* mov %rax, (%rsp); mov -8(%rsp), %rax */
	note_origin(edit, ORIGIN_CALLED, 0);
}

void put_moved(struct edit *edit, const struct instruction *instruction)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];

	if (is_call(instruction))
		put_call_setup(edit, instruction);
	if (instruction->flow == FLOW_CALL) {
		aim_at_module(edit, put_jump(edit), instruction->target);
		return;
	}
	memcpy(bytes, instruction->bytes, instruction->size);
	if (instruction->flow == FLOW_INDIRECT_CALL)
		bytes[instruction->modrm_at] ^= MODRM_CALL_RIP ^ MODRM_JUMP_RIP;
	if (instruction->relative_at) {
		uint32_t distance = instruction->target - (area_size(edit) + instruction->size);

		memcpy(bytes + instruction->relative_at, &distance, sizeof(distance));
		add_fixup(edit, area_size(edit) + instruction->relative_at);
	}
	buffer_put(&edit->trampoline_area, bytes, instruction->size);
}

void put_rerouted(struct edit *edit, const struct instruction *instruction, uint32_t thunk)
{
	const uint8_t *modrm = instruction->bytes + instruction->modrm_at;

	if (is_call(instruction))
		put_call_setup(edit, instruction);
	if (instruction->flow == FLOW_NEXT)
		buffer_put(&edit->trampoline_area, (uint8_t[]){ modrm[-2], LOAD_ADDRESS, *modrm },
		           3);
	else
		buffer_put_byte(&edit->trampoline_area, JUMP);
	aim_at_trampoline(edit, put_open_distance(edit), thunk);
}

/* The first hook leaves an enum syscall_verdict in %ecx. */
static void put_watched_syscall(struct edit *edit, uint32_t at)
{
	note_origin(edit, at, 0);
	put_frame(edit, at, 0, HOOK_FRAME);
	put_site_call(edit, add_site(edit, SITE_BEFORE_SYSCALL, NO_FUNCTION, SITE_KEEPS_FLAGS));
	note_origin(edit, at, 0);
	PUT(edit, "\x83\xf9\x01\x0f\x82"); /* cmp $1, %ecx; jb */
	put_distance_to_module(edit, at);
	PUT(edit, "\x0f\x87"); /* ja */
	put_distance_to_module(edit, at + 2);
	PUT(edit, "\x0f\x05");
	note_origin(edit, at + 2, 0);
	put_frame(edit, at + 2, 0, HOOK_FRAME);
	put_site_call(edit, add_site(edit, SITE_AFTER_SYSCALL, NO_FUNCTION, SITE_KEEPS_FLAGS));
	note_origin(edit, at + 2, 0);
	aim_at_module(edit, put_jump(edit), at + 2);
}

/* Only one instruction is overwritten, so nothing can jump into the middle of the patch. */
uint32_t patch_system_call(struct edit *edit, const struct code *code, uint32_t start, uint32_t end)
{
	struct instruction setup[MAX_SYSCALL_SETUP], next;
	size_t count = 0;

	for (uint32_t at = start;; at = end_of(&next)) {
		if (at >= end || count == MAX_SYSCALL_SETUP || !decode(code, at, &next))
			return 0;
		if (next.flow == FLOW_SYSCALL)
			break;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_NOTHING)
			return 0;
		if (count || next.size >= LONG_JUMP)
			setup[count++] = next;
	}
	if (!count)
		return 0;
	patch_jump_to_trampoline(edit, setup[0].address, begin_trampoline(edit));
	for (size_t i = 0; i < count; i++) {
		note_origin(edit, setup[i].address, 0);
		put_moved(edit, &setup[i]);
	}
	put_watched_syscall(edit, next.address);
	return end_of(&next);
}

bool is_within_short_reach(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from) >= INT8_MIN && (int32_t)(to - from) <= INT8_MAX;
}
