#include "edit.h"

#include "register_use.h"

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	JUMP_SHORT = 0xeb,
	RETURN = 0xc3,
	TRAP = 0xcc,
	EMPTY_PREFIX = 0x40, /* REX, with no bit set */
	LOAD_ADDRESS = 0x8d,
	MODRM_CALL_RIP = 0x15,
	MODRM_JUMP_RIP = 0x25,
	HOOK_TABLE_SIZE = HOOK_COUNT * sizeof(uint64_t),
	HOOK_JUMP_SIZE = 8, /* after the table comes a jump through each entry */
	TRAMPOLINE_ALIGNMENT = 16,
};

#define PUT(edit, bytes) buffer_put(&(edit)->annex, bytes, sizeof(bytes) - 1)

static void put_distance(struct edit *edit, uint32_t target)
{
	uint32_t distance = target - (annex_size(edit) + 4);

	buffer_put(&edit->annex, &distance, sizeof(distance));
}

static void put_distance_to_module(struct edit *edit, uint32_t target)
{
	add_fixup(edit, annex_size(edit));
	put_distance(edit, target);
}

static uint32_t hook_pointer(enum hook hook)
{
	return hook * (uint32_t)sizeof(uint64_t);
}

static uint32_t hook_jump(enum hook hook)
{
	return HOOK_TABLE_SIZE + hook * HOOK_JUMP_SIZE;
}

static void put_call_through_table(struct edit *edit, enum hook hook)
{
	PUT(edit, "\xff\x15");
	put_distance(edit, hook_pointer(hook));
}

static void put_hook_call(struct edit *edit, enum hook hook, uint32_t function)
{
	put_call_through_table(edit, hook);
	add_site(edit, annex_size(edit) | IN_ANNEX, function);
}

void edit_init(struct edit *edit)
{
	*edit = (struct edit){ 0 };
	note_origin(edit, ORIGIN_CALLED, 0);
	buffer_fill(&edit->annex, 0, HOOK_TABLE_SIZE);
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
		PUT(edit, "\xff\x25");
		put_distance(edit, hook_pointer(hook));
		PUT(edit, "\xcc\xcc");
	}
}

/* Writes `opcode` and then the distance from the end of both to the annex. */
static void patch_toward_annex(struct edit *edit, const uint8_t *original, uint32_t at,
                               const uint8_t *opcode, uint8_t opcode_size, uint32_t annex_offset)
{
	uint32_t distance = annex_offset - (at + opcode_size + 4);
	uint8_t bytes[MAX_PATCH_SIZE];

	memcpy(bytes, opcode, opcode_size);
	memcpy(bytes + opcode_size, &distance, sizeof(distance));
	add_patch(edit, original, at, bytes, opcode_size + 4, opcode_size);
}

void patch_jump_to_annex(struct edit *edit, const struct code *code, uint32_t at,
                         uint32_t annex_offset)
{
	patch_toward_annex(edit, code_at(code, at), at, &(uint8_t){ JUMP }, 1, annex_offset);
}

void patch_short_jump(struct edit *edit, const struct code *code, uint32_t at, uint32_t target)
{
	add_patch(edit, code_at(code, at), at,
	          (uint8_t[]){ JUMP_SHORT, (uint8_t)(target - at - SHORT_JUMP) }, SHORT_JUMP, 0);
}

void patch_branch_to_annex(struct edit *edit, const struct instruction *branch,
                           uint32_t annex_offset)
{
	const uint8_t *opcode = branch->bytes + branch->relative_at - 1;

	patch_toward_annex(edit, opcode, branch->address + branch->relative_at - 1, opcode, 1,
	                   annex_offset);
}

void patch_short_branch(struct edit *edit, const struct instruction *branch, uint32_t target)
{
	add_patch(edit, branch->bytes + branch->relative_at, branch->address + branch->relative_at,
	          &(uint8_t){ (uint8_t)(target - end_of(branch)) }, 1, 0);
}

void patch_return(struct edit *edit, const struct code *code, uint32_t at)
{
	at = skip_landing_mark(code, at);
	add_patch(edit, code_at(code, at), at, &(uint8_t){ RETURN }, 1, 0);
}

void patch_sled(struct edit *edit, const struct code *code, uint32_t at, uint32_t end)
{
	patch_toward_annex(edit, code_at(code, at), at, &(uint8_t){ CALL }, 1,
	                   hook_jump(HOOK_ENTRY));
	/* The call may have cut a long no-op in two. */
	for (at += LONG_JUMP; at < end; at += MAX_PATCH_SIZE)
		add_patch(edit, code_at(code, at), at,
		          (const uint8_t *)"\x90\x90\x90\x90\x90\x90\x90\x90",
		          (uint8_t)MIN(end - at, MAX_PATCH_SIZE), 0);
}

void patch_jump_to_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook)
{
	patch_jump_to_annex(edit, code, at, hook_jump(hook));
}

void bind_linkage_entry(struct edit *edit, const struct code *code, uint32_t at, enum hook hook)
{
	patch_jump_to_hook(edit, code, skip_landing_mark(code, at), hook);
}

/* A jump becomes a call too, since its return address is how the hook knows the site. */
static void patch_slot_call(struct edit *edit, const struct code *code, uint32_t at,
                            uint32_t function)
{
	const uint8_t *original = code_at(code, at);
	enum hook hook = original[1] == MODRM_JUMP_RIP ? HOOK_LIBRARY_JUMP : HOOK_LIBRARY_CALL;

	patch_toward_annex(edit, original, at, (uint8_t[]){ 0xff, MODRM_CALL_RIP }, 2,
	                   hook_pointer(hook));
	add_site(edit, at + 6, function);
}

/* The load gives a thunk's address instead. */
static void patch_slot_load(struct edit *edit, const struct code *code, uint32_t at,
                            uint32_t function)
{
	const uint8_t *original = code_at(code, at);

	patch_toward_annex(edit, original, at,
	                   (uint8_t[]){ original[0], LOAD_ADDRESS, original[2] }, 3,
	                   begin_trampoline(edit));
	note_origin(edit, ORIGIN_CALLED, 0);
	put_hook_call(edit, HOOK_LIBRARY_JUMP, function);
}

/* Compilers move the load out of a loop, and call through the register. */
void patch_library_call(struct edit *edit, struct disassembler *disassembler,
                        const struct code *code, const struct code *host,
                        const struct reference *reference, uint32_t function)
{
	if (reference->kind != REFERENCE_SLOT_LOAD)
		patch_slot_call(edit, code, reference->at, function);
	else if (host->start != host->end &&
	         is_loaded_only_to_call(disassembler, host, reference->at))
		patch_slot_load(edit, code, reference->at, function);
}

uint32_t begin_trampoline(struct edit *edit)
{
	buffer_fill(&edit->annex, (char)TRAP, -edit->annex.size % TRAMPOLINE_ALIGNMENT);
	return annex_size(edit);
}

/* The hook gets its return address in %rax, and comes back with a call. See RECORD_AND_LEAVE. */
static void put_jump_to_hook(struct edit *edit, uint32_t entry, enum hook hook, uint32_t function)
{
	note_origin(edit, entry, 0);
	PUT(edit, "\x48\x89\x44\x24\xf0");         /* mov %rax, -16(%rsp) */
	PUT(edit, "\x48\x8d\x05\x06\x00\x00\x00"); /* lea 1f(%rip), %rax */
	PUT(edit, "\xff\x25");                     /* jmp *hook(%rip) */
	put_distance(edit, hook_pointer(hook));
	add_site(edit, annex_size(edit) | IN_ANNEX, function);
	note_origin(edit, entry, 16);
	PUT(edit, "\x4c\x8b\x44\x24\xd8"); /* 1: mov -40(%rsp), %r8 */
	PUT(edit, "\x48\x8d\x64\x24\x10"); /* lea 16(%rsp), %rsp */
}

void put_trampoline_start(struct edit *edit, uint32_t entry, uint32_t function)
{
	put_jump_to_hook(edit, entry, HOOK_TRAMPOLINE, function);
}

uint32_t patch_compiled_call(struct edit *edit, const struct compiled_call *call)
{
	uint8_t size = *call->bytes == CALL ? LONG_JUMP : LONG_JUMP + 1;

	if (call->wants_trampoline) {
		/* The prefix means nothing to a jump, and makes it as long as a call through the
		 * GOT. */
		static const uint8_t opcode[] = { EMPTY_PREFIX, JUMP };
		uint8_t opcode_size = size - 4;

		patch_toward_annex(edit, call->bytes, call->address,
		                   opcode + sizeof(opcode) - opcode_size, opcode_size,
		                   begin_trampoline(edit));
		put_jump_to_hook(edit, call->address,
		                 call->hook == HOOK_MCOUNT ? HOOK_MCOUNT_TRAMPOLINE
		                                           : HOOK_TRAMPOLINE,
		                 call->function);
		note_origin(edit, call->address, 0);
		put_jump_to_module(edit, call->address + size);
	} else {
		add_patch(edit, call->bytes, call->address, call->bytes, size, 0);
	}
	silence_when_idle(edit,
	                  size == LONG_JUMP ? "\x0f\x1f\x44\x00\x00" : "\x66\x0f\x1f\x44\x00\x00");
	return call->wants_trampoline ? call->address + size : 0;
}

void put_jump_to_module(struct edit *edit, uint32_t target)
{
	buffer_put_byte(&edit->annex, JUMP);
	put_distance_to_module(edit, target);
}

bool can_move(const struct instruction *instruction)
{
	return instruction->flow != FLOW_UNMOVABLE &&
	       !(instruction->flow == FLOW_INDIRECT_CALL && instruction->uses_stack_pointer);
}

/* A moved call returns to its old place, where unwinders and the function's handlers expect it. */
static void put_push_of_return_address(struct edit *edit, const struct instruction *call)
{
	PUT(edit,
	    "\x48\x89\x44\x24\xf0\x48\x8d\x05"); /* mov %rax, -16(%rsp); lea end(%rip), %rax */
	put_distance_to_module(edit, end_of(call));
	PUT(edit, "\x50"); /* push %rax */
	note_origin(edit, ORIGIN_CALLED, 0);
	PUT(edit, "\x48\x8b\x44\x24\xf8"); /* mov -8(%rsp), %rax */
}

static void put_branch(struct edit *edit, const struct instruction *branch)
{
	uint8_t opcode = branch->bytes[branch->relative_at - 1];

	if (opcode >= 0xe0) {
		/* loop and jrcxz have no long form: they branch over a short jump, to a long one.
		 */
		buffer_put(&edit->annex, branch->bytes, branch->relative_at);
		PUT(edit, "\x02\xeb\x05\xe9");
	} else {
		buffer_put(&edit->annex, (uint8_t[]){ 0x0f, 0x80 | (opcode & 0x0f) }, 2);
	}
	put_distance_to_module(edit, branch->target);
}

static void put_copy(struct edit *edit, const struct instruction *instruction)
{
	uint8_t bytes[LONGEST_INSTRUCTION];

	memcpy(bytes, instruction->bytes, instruction->size);
	if (instruction->flow == FLOW_INDIRECT_CALL)
		bytes[instruction->modrm_at] ^= MODRM_CALL_RIP ^ MODRM_JUMP_RIP;
	if (instruction->relative_at) {
		uint32_t distance = instruction->target - (annex_size(edit) + instruction->size);

		memcpy(bytes + instruction->relative_at, &distance, sizeof(distance));
		add_fixup(edit, annex_size(edit) + instruction->relative_at);
	}
	buffer_put(&edit->annex, bytes, instruction->size);
}

/*
 * In the middle of a function the flags and the red zone matter too. The hook is called as if by a
 * function whose stack arguments are the registers, and whose return address is the stack pointer.
 */
static void put_probe_call(struct edit *edit, uint32_t at, uint32_t function)
{
	enum {
		RED_ZONE = 128,
		FRAME = RED_ZONE + 8 + 17 * 8,
		STORE = 0x89,
		STACK_POINTER = 4
	};

	PUT(edit, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
	note_origin(edit, at, RED_ZONE);
	PUT(edit, "\x9c"); /* pushf */
	note_origin(edit, at, RED_ZONE + 8);
	PUT(edit, "\x48\x8d\xa4\x24\x78\xff\xff\xff"); /* lea -136(%rsp), %rsp */
	note_origin(edit, at, FRAME);
	for (uint8_t number = 0; number < 16; number++)
		if (number != STACK_POINTER)
			buffer_put(&edit->annex,
			           (uint8_t[]){ number < 8 ? 0x48 : 0x4c, STORE,
			                        0x84 | (number & 7) << 3, 0x24, 8 + 8 * number, 0,
			                        0, 0 },
			           8);
	PUT(edit, "\x48\x8d\x84\x24\x10\x01\x00\x00");     /* lea 272(%rsp), %rax */
	PUT(edit, "\x48\x89\x04\x24\x48\x89\x44\x24\x28"); /* to (%rsp) and 40(%rsp) */
	PUT(edit, "\x48\x8b\x44\x24\x08");                 /* mov 8(%rsp), %rax */
	put_hook_call(edit, HOOK_ENTRY, function);
	PUT(edit, "\x48\x8d\xa4\x24\x88\x00\x00\x00");
	note_origin(edit, at, RED_ZONE + 8);
	PUT(edit, "\x9d");
	note_origin(edit, at, RED_ZONE);
	PUT(edit, "\x48\x8d\xa4\x24\x80\x00\x00\x00");
	note_origin(edit, at, 0);
}

void put_moved(struct edit *edit, const struct instruction *instruction)
{
	bool is_indirect =
		instruction->flow == FLOW_INDIRECT_CALL || instruction->flow == FLOW_INDIRECT_JUMP;
	uint32_t library_call = is_indirect && instruction->relative_at
	                                ? edit->library_call_at(edit->context, instruction->target)
	                                : 0;
	uint32_t probe = instruction->flow == FLOW_NOTHING && edit->take_probe_at
	                         ? edit->take_probe_at(edit->context, instruction->address)
	                         : 0;

	note_origin(edit, instruction->address, 0);
	if (probe)
		put_probe_call(edit, instruction->address, probe - 1);
	if (is_call(instruction))
		put_push_of_return_address(edit, instruction);
	if (library_call)
		put_hook_call(edit, HOOK_LIBRARY_JUMP, library_call - 1);
	else if (instruction->flow == FLOW_BRANCH)
		put_branch(edit, instruction);
	else if (is_direct(instruction))
		put_jump_to_module(edit, instruction->target);
	else
		put_copy(edit, instruction);
}

void put_jump_back(struct edit *edit, const struct instruction *last_moved)
{
	if (falls_through(last_moved) && !is_call(last_moved)) {
		note_origin(edit, end_of(last_moved), 0);
		put_jump_to_module(edit, end_of(last_moved));
	}
}

void redirect_within_annex(struct edit *edit, uint32_t branch_end, uint32_t annex_offset)
{
	uint32_t distance = annex_offset - branch_end;

	for (size_t i = edit->fixups.count; i-- > 0 && !edit->annex.failed;) {
		if (edit->fixups.items[i] == branch_end - 4) {
			edit->fixups.items[i] = edit->fixups.items[--edit->fixups.count];
			memcpy(edit->annex.data + branch_end - 4, &distance, sizeof(distance));
			return;
		}
	}
}

/* The code around a system call may be using the red zone. */
static void put_call_below_red_zone(struct edit *edit, enum hook hook, uint32_t origin)
{
	note_origin(edit, origin, 0);
	PUT(edit, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
	note_origin(edit, origin, 128);
	put_call_through_table(edit, hook);
	PUT(edit, "\x48\x8d\xa4\x24\x80\x00\x00\x00");
	note_origin(edit, origin, 0);
}

/* The first hook leaves an enum syscall_verdict in %ecx. */
void put_watched_syscall(struct edit *edit, uint32_t at)
{
	put_call_below_red_zone(edit, HOOK_BEFORE_SYSCALL, at);
	PUT(edit, "\x83\xf9\x01\x0f\x82"); /* cmp $1, %ecx; jb */
	put_distance_to_module(edit, at);
	PUT(edit, "\x0f\x87"); /* ja */
	put_distance_to_module(edit, at + 2);
	PUT(edit, "\x0f\x05");
	put_call_below_red_zone(edit, HOOK_AFTER_SYSCALL, at + 2);
	put_jump_to_module(edit, at + 2);
}
