#include "edit.h"

#include "protocol/syscall_verdict.h"

#define JUMP 0x14000000U
#define CALL 0x94000000U
#define JUMP_TO_REGISTER 0xd61f0000U
#define RETURN 0xd65f03c0U
#define BRANCH_IF_NOT_ZERO 0xb5000000U
#define BRANCH_IF_BIT_SET 0x37000000U
#define PAGE_ADDRESS 0x90000000U
#define ADD_IMMEDIATE 0x91000000U
#define SUBTRACT 0xcb000000U
#define SUBTRACT_IMMEDIATE 0xd1000000U
#define READ_FLAGS 0xd53b4200U
#define WRITE_FLAGS 0xd51b4200U
#define STORE_PAIR 0xa9000000U
#define MOVE 0xaa0003e0U
#define LOAD 0xf9400000U
#define LOAD_LITERAL 0x58000000U
#define PUSH_SCRATCH_AND_LINK 0xa9bf7bf0U
#define POP_SCRATCH_AND_LINK 0xa8c17bf0U

enum {
	SCRATCH = 16, /* any call may change it, so it holds nothing when a function starts */
	PLT_TARGET = 17,
	STACK_POINTER = 31, /* or zero, in other instructions */
	ZERO_REGISTER = 31,
	PUSHED = 16,
	HOOK_TABLE_SIZE = HOOK_COUNT * sizeof(uint64_t),
	HOOK_JUMP_SIZE = 2 * INSTRUCTION_SIZE, /* after the table comes a jump through each entry */
};

static void put_word(struct edit *edit, uint32_t word)
{
	buffer_put(&edit->annex, &word, sizeof(word));
}

static void put_word_with_fixup(struct edit *edit, uint32_t word)
{
	add_fixup(edit, annex_size(edit));
	put_word(edit, word);
}

static uint32_t long_jump(uint32_t operation, uint32_t from, uint32_t to)
{
	return operation | field_of(to - from, 2, 26);
}

/* Gives a branch, or a load of a literal, the distance of so many instructions. */
static uint32_t with_distance(uint32_t word, int count)
{
	uint32_t mask = tests_bit(word) ? 0x3fff : 0x7ffff;

	return (word & ~(mask << 5)) | ((uint32_t)count & mask) << 5;
}

void edit_init(struct edit *edit)
{
	*edit = (struct edit){ 0 };
	note_origin(edit, ORIGIN_CALLED, 0);
	buffer_fill(&edit->annex, 0, HOOK_TABLE_SIZE);
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
		put_word(edit, with_distance(LOAD_LITERAL | SCRATCH,
		                             -HOOK_TABLE_SIZE / INSTRUCTION_SIZE));
		put_word(edit, JUMP_TO_REGISTER | SCRATCH << 5);
	}
}

static void patch_word(struct edit *edit, const struct code *code, uint32_t at, uint32_t word,
                       bool leads_to_annex)
{
	add_patch(edit, code_at(code, at), at, (const uint8_t *)&word, sizeof(word),
	          leads_to_annex);
}

void patch_jump_to_annex(struct edit *edit, const struct code *code, uint32_t at,
                         uint32_t annex_offset)
{
	patch_word(edit, code, at, long_jump(JUMP, at, annex_offset), true);
}

void patch_return(struct edit *edit, const struct code *code, uint32_t at)
{
	uint32_t first = word_at(code, at);

	at = skip_landing_mark(code, at);
	if (signs_return_address(first)) {
		patch_word(edit, code, at, authentication_for(first), false);
		at += INSTRUCTION_SIZE;
	}
	patch_word(edit, code, at, RETURN, false);
}

/* Here the loader keeps all that a call of mcount needs. */
void bind_linkage_entry(struct edit *edit, const struct code *code, uint32_t at, enum hook hook)
{
	(void)edit;
	(void)code;
	(void)at;
	(void)hook;
}

/* The function's entry is patched instead. */
uint32_t patch_compiled_call(struct edit *edit, const struct compiled_call *call)
{
	add_patch(edit, call->bytes, call->address, call->bytes, INSTRUCTION_SIZE, 0);
	silence_when_idle(edit, &(uint32_t){ NO_OPERATION });
	return 0;
}

void put_jump_to_module(struct edit *edit, uint32_t target)
{
	put_word_with_fixup(edit, long_jump(JUMP, annex_size(edit), target));
}

static void put_page_address(struct edit *edit, unsigned number, int64_t target)
{
	uint32_t pages = (uint32_t)((target >> PAGE_BITS) - (annex_size(edit) >> PAGE_BITS));

	put_word_with_fixup(edit, PAGE_ADDRESS | field_of(pages, 0, 2) << 29 |
	                                  field_of(pages, 2, 19) << 5 | number);
}

static void put_address(struct edit *edit, unsigned number, int64_t target)
{
	put_page_address(edit, number, target);
	put_word(edit, ADD_IMMEDIATE | field_of((uint32_t)target, 0, PAGE_BITS) << 10 |
	                       number << 5 | number);
}

static void put_store_of_pair(struct edit *edit, unsigned first, unsigned second, unsigned offset)
{
	put_word(edit, STORE_PAIR | offset / 8 << 15 | second << 10 | STACK_POINTER << 5 | first);
}

static void put_push(struct edit *edit, uint32_t origin)
{
	note_origin(edit, origin, 0);
	put_word(edit, PUSH_SCRATCH_AND_LINK);
	note_origin(edit, origin, PUSHED);
}

static void put_pop(struct edit *edit, uint32_t origin)
{
	put_word(edit, POP_SCRATCH_AND_LINK);
	note_origin(edit, origin, 0);
}

static void put_hook_call(struct edit *edit, enum hook hook)
{
	put_word(edit, long_jump(CALL, annex_size(edit), HOOK_TABLE_SIZE + hook * HOOK_JUMP_SIZE));
}

static void put_entry_site(struct edit *edit, uint32_t function)
{
	put_hook_call(edit, HOOK_ENTRY);
	add_site(edit, annex_size(edit) | IN_ANNEX, function);
}

void put_entry_hook(struct edit *edit, uint32_t function)
{
	put_push(edit, ORIGIN_CALLED);
	put_entry_site(edit, function);
	put_pop(edit, ORIGIN_CALLED);
}

void put_signed_entry_hook(struct edit *edit, uint32_t function, uint32_t at, uint32_t signing)
{
	note_origin(edit, at, 0);
	put_word(edit, authentication_for(signing));
	put_entry_hook(edit, function);
	put_word(edit, signing);
}

/* Outside the PLT, another path may lead here with another function: that passes no hook. */
void patch_library_call(struct edit *edit, struct disassembler *disassembler,
                        const struct code *code, const struct code *host,
                        const struct reference *reference, uint32_t function)
{
	unsigned target = base_register(word_at(code, reference->at));
	bool is_jump = reference->kind == REFERENCE_SLOT_JUMP;

	(void)disassembler;
	(void)host;
	patch_word(edit, code, reference->at,
	           long_jump(is_jump ? JUMP : CALL, reference->at, annex_size(edit)), true);
	put_push(edit, ORIGIN_CALLED);
	if (!is_jump || target != PLT_TARGET) {
		put_address(edit, LINK_REGISTER, reference->target);
		put_word(edit, LOAD | LINK_REGISTER << 5 | LINK_REGISTER);
		put_word(edit, SUBTRACT | target << 16 | LINK_REGISTER << 5 | LINK_REGISTER);
		put_word(edit, with_distance(BRANCH_IF_NOT_ZERO | LINK_REGISTER, 2));
	}
	put_entry_site(edit, function);
	put_pop(edit, ORIGIN_CALLED);
	put_word(edit, JUMP_TO_REGISTER | target << 5);
}

bool can_move(const struct instruction *instruction)
{
	return instruction->flow != FLOW_INDIRECT_CALL || is_plain_indirect(instruction->word);
}

/* If it is taken, it goes to the instruction that is put next. If not, it passes that by. */
static void put_condition(struct edit *edit, const struct instruction *branch)
{
	put_word(edit, with_distance(branch->word, 2));
	put_word(edit, long_jump(JUMP, 0, 2 * INSTRUCTION_SIZE));
}

static void put_literal_load(struct edit *edit, const struct instruction *load)
{
	/* By bit 26 and the top two: w, x, sw and a prefetch; then s, d, q and nothing. */
	static const uint32_t from_register[2][4] = { { 0xb9400000, LOAD, 0xb9800000, 0xf9800000 },
		                                      { 0xbd400000, 0xfd400000, 0x3dc00000 } };

	put_address(edit, SCRATCH, load->target);
	put_word(edit, from_register[field_of(load->word, 26, 1)][load->word >> 30] | SCRATCH << 5 |
	                       first_register(load->word));
}

/* A moved call returns to its old place, where unwinders and the function's handlers expect it. */
static void put_call(struct edit *edit, const struct instruction *call)
{
	if (call->flow == FLOW_INDIRECT_CALL)
		put_word(edit, MOVE | base_register(call->word) << 16 | SCRATCH);
	put_address(edit, LINK_REGISTER, end_of(call));
	note_origin(edit, ORIGIN_CALLED, 0);
	if (call->flow == FLOW_INDIRECT_CALL)
		put_word(edit, JUMP_TO_REGISTER | SCRATCH << 5);
	else
		put_jump_to_module(edit, (uint32_t)call->target);
}

/*
 * In the middle of a function the flags matter too. The hook is called as if by a function whose
 * stack arguments are the registers, and whose return address is the slot that a callee would have.
 */
static void put_probe_call(struct edit *edit, uint32_t at, uint32_t function)
{
	enum {
		WORD = 8,
		REGISTERS_AT = 2 * WORD,
		FRAME = REGISTERS_AT + 32 * WORD,
	};

	put_push(edit, at);
	put_word(edit, SUBTRACT_IMMEDIATE | FRAME << 10 | STACK_POINTER << 5 | STACK_POINTER);
	note_origin(edit, at, PUSHED + FRAME);
	for (unsigned number = 0; number < LINK_REGISTER; number += 2)
		put_store_of_pair(edit, number, number + 1, REGISTERS_AT + number * WORD);
	put_word(edit, ADD_IMMEDIATE | (PUSHED + FRAME) << 10 | STACK_POINTER << 5 | SCRATCH);
	put_store_of_pair(edit, LINK_REGISTER, SCRATCH, REGISTERS_AT + LINK_REGISTER * WORD);
	put_word(edit, SUBTRACT_IMMEDIATE | WORD << 10 | SCRATCH << 5 | SCRATCH);
	put_word(edit, READ_FLAGS | LINK_REGISTER);
	put_store_of_pair(edit, LINK_REGISTER, SCRATCH, 0);
	put_entry_site(edit, function);
	put_word(edit, LOAD | STACK_POINTER << 5 | LINK_REGISTER);
	put_word(edit, WRITE_FLAGS | LINK_REGISTER);
	put_word(edit, ADD_IMMEDIATE | FRAME << 10 | STACK_POINTER << 5 | STACK_POINTER);
	note_origin(edit, at, PUSHED);
	put_pop(edit, at);
}

void put_moved(struct edit *edit, const struct instruction *instruction)
{
	unsigned destination = first_register(instruction->word);
	uint32_t probe = instruction->word == NO_OPERATION && edit->take_probe_at
	                         ? edit->take_probe_at(edit->context, instruction->address)
	                         : 0;

	note_origin(edit, instruction->address, 0);
	if (probe)
		put_probe_call(edit, instruction->address, probe - 1);
	switch (instruction->flow) {
	case FLOW_ADDRESS:
		if (destination != ZERO_REGISTER)
			put_address(edit, destination, instruction->target);
		break;
	case FLOW_PAGE_ADDRESS:
		put_page_address(edit, destination, instruction->target);
		break;
	case FLOW_LITERAL:
		put_literal_load(edit, instruction);
		break;
	case FLOW_CALL:
	case FLOW_INDIRECT_CALL:
		put_call(edit, instruction);
		break;
	case FLOW_BRANCH:
		put_condition(edit, instruction);
		/* fall through */
	case FLOW_JUMP:
		put_jump_to_module(edit, (uint32_t)instruction->target);
		break;
	default:
		put_word(edit, instruction->word);
	}
}

void put_redirected(struct edit *edit, const struct instruction *branch, uint32_t annex_offset)
{
	note_origin(edit, branch->address, 0);
	if (branch->flow == FLOW_BRANCH)
		put_condition(edit, branch);
	put_word(edit, long_jump(JUMP, annex_size(edit), annex_offset));
}

/* The first hook leaves an enum syscall_verdict in the scratch register. */
void put_watched_syscall(struct edit *edit, uint32_t at)
{
	uint32_t after = at + INSTRUCTION_SIZE;

	put_push(edit, at);
	put_hook_call(edit, HOOK_BEFORE_SYSCALL);
	put_word(edit, with_distance(BRANCH_IF_NOT_ZERO | SCRATCH, 3));
	put_pop(edit, at);
	put_jump_to_module(edit, at);

	note_origin(edit, at, PUSHED);
	put_word(edit,
	         with_distance(BRANCH_IF_BIT_SET | __builtin_ctz(SYSCALL_DONE) << 19 | SCRATCH, 5));
	put_pop(edit, at);
	put_word(edit, SYSTEM_CALL);
	put_push(edit, after);
	put_hook_call(edit, HOOK_AFTER_SYSCALL);
	put_pop(edit, after);
	put_jump_to_module(edit, after);
}
