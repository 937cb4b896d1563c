/* The encodings are in the Arm Architecture Reference Manual, "A64 Instruction Set Encoding". */
#include "instruction.h"

enum {
	STACK_POINTER = 31,
	FRAME_POINTER = 29,
};

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	int64_t sign = 1LL << (width - 1);

	return (bit_field(word, lowest, width) ^ sign) - sign;
}

enum relation relation_of(uint32_t word)
{
	if ((word & 0x1f000000) == 0x10000000)
		return word >> 31 ? RELATION_PAGE_ADDRESS : RELATION_ADDRESS;
	return (word & 0x3b000000) == 0x18000000 ? RELATION_LITERAL : RELATION_NONE;
}

static enum flow flow_of(uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000)
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	if ((word & 0x7c000000) == 0x34000000 || word >> 24 == 0x54)
		return FLOW_BRANCH;
	if ((word & 0xfe000000) == 0xd6000000)
		return bit_field(word, 22, 2)   ? FLOW_RETURN
		       : bit_field(word, 21, 1) ? FLOW_INDIRECT_CALL
		                                : FLOW_INDIRECT_JUMP;
	if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000)
		return FLOW_TRAP;
	return word == NO_OPERATION ? FLOW_NOTHING : word == SYSTEM_CALL ? FLOW_SYSCALL : FLOW_NEXT;
}

int64_t full_target_of(const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);
	int64_t address = instruction->address;
	int64_t split = signed_field(word, 5, 19) * 4 + bit_field(word, 29, 2);

	if (relation_of(word) == RELATION_ADDRESS)
		return address + split;
	if (relation_of(word) == RELATION_PAGE_ADDRESS)
		return ((address >> PAGE_BITS) + split) * (1 << PAGE_BITS);
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
		return address + signed_field(word, 0, 26) * INSTRUCTION_SIZE;
	if (instruction->flow == FLOW_BRANCH || relation_of(word) == RELATION_LITERAL)
		return address +
		       signed_field(word, 5, tests_bit(word) ? 14 : 19) * INSTRUCTION_SIZE;
	return 0;
}

static void describe_stack_use(uint32_t word, struct instruction *instruction)
{
	bool sets_stack_pointer =
		(word & 0xbf80001f) == (0x91000000 | STACK_POINTER); /* add or sub */
	bool pops = base_register(word) == STACK_POINTER &&
	            ((word & 0x3bc00000) == 0x28c00000 || (word & 0x3b600c00) == 0x38400400);

	instruction->switches_stack = sets_stack_pointer && base_register(word) != STACK_POINTER &&
	                              base_register(word) != FRAME_POINTER;
	instruction->adjusts_stack = (sets_stack_pointer && !instruction->switches_stack) || pops ||
	                             signs_return_address(word ^ 0x80);
}

bool decode(const struct code *code, uint32_t address, struct instruction *instruction)
{
	if (address < code->start || address >= code->end ||
	    code->end - address < INSTRUCTION_SIZE || address % INSTRUCTION_SIZE)
		return false;

	uint32_t word = word_at(code, address);
	enum flow flow = flow_of(word);
	enum relation relation = relation_of(word);
	*instruction = (struct instruction){
		.bytes = code_at(code, address),
		.address = address,
		.size = INSTRUCTION_SIZE,
		.flow = flow,
		.operand_use = relation == RELATION_ADDRESS   ? OPERAND_ADDRESS
		               : relation == RELATION_LITERAL ? OPERAND_DATA
		                                              : OPERAND_NONE,
		.flags_use = FLAGS_KEPT, /* it does not matter, since all hooks keep them */
		.is_fixed = flow == FLOW_SYSCALL || flow == FLOW_TRAP ||
		            is_branch_target_mark(word) ||
		            (flow == FLOW_INDIRECT_CALL && !is_plain_indirect(word)),
		/* An add of two registers, or a load with an index. */
		.is_indexed =
			(word & 0xff000000) == 0x8b000000 || (word & 0x3b200c00) == 0x38200800,
	};
	instruction->target = (uint32_t)full_target_of(instruction);
	describe_stack_use(word, instruction);
	return true;
}

/* The registers that the four usual fields name. */
struct operands {
	uint32_t first, base, third, index;
};

static struct register_sets of_immediate_arithmetic(uint32_t word, struct operands named)
{
	unsigned group = bit_field(word, 23, 3), operation = bit_field(word, 29, 2);

	if (group <= 1)
		return (struct register_sets){ 0, named.first };
	if (group == 5) /* movk keeps the other bits */
		return (struct register_sets){ operation == 3 ? named.first : 0, named.first };
	if (group == 6 && operation == 1) /* so does bfm */
		return (struct register_sets){ named.base | named.first, named.first };
	return (struct register_sets){ named.base | (group == 7 ? named.index : 0), named.first };
}

static struct register_sets of_register_arithmetic(uint32_t word, struct operands named)
{
	if ((word & 0x1fe00000) == 0x1a400000) /* ccmp and ccmn */
		return (struct register_sets){
			named.base | (bit_field(word, 11, 1) ? 0 : named.index), 0
		};
	if ((word & 0x5fe00000) == 0x5ac00000) /* one source */
		return (struct register_sets){ named.base, named.first };
	return (struct register_sets){ named.base | named.index |
		                               (bit_field(word, 24, 5) == 0x1b ? named.third : 0),
		                       named.first };
}

static struct register_sets of_branch_or_system(uint32_t word, struct operands named)
{
	if ((word & 0x7c000000) == 0x34000000 || word >> 21 == 0xd50 >> 1)
		return (struct register_sets){ named.first, 0 };
	if (word >> 20 == 0xd53) /* mrs */
		return (struct register_sets){ 0, named.first };
	return (struct register_sets){ (word & 0xfe000000) == 0xd6000000 ? named.base : 0, 0 };
}

static struct register_sets of_load_or_store(uint32_t word, struct operands named)
{
	unsigned group = bit_field(word, 28, 2);
	bool is_vector = bit_field(word, 26, 1), is_pair = group == 2;
	bool has_index = group == 3 && !bit_field(word, 24, 1) && bit_field(word, 21, 1);
	uint32_t values = is_vector ? 0 : named.first | (is_pair ? named.third : 0);

	if (relation_of(word) == RELATION_LITERAL)
		return (struct register_sets){ 0, values };
	if (has_index && bit_field(word, 10, 2) == 0) /* an atomic operation */
		return (struct register_sets){ named.base | named.index, values };

	uint32_t address = named.base | (has_index ? named.index : 0);
	if (bit_field(word, 22, group == 3 ? 2 : 1))
		return (struct register_sets){ address, values };
	return (struct register_sets){ address | values, 0 };
}

/* Only conversions and copies reach a general register. */
static struct register_sets of_vector_operation(uint32_t word, struct operands named)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000,
	     copies = (word & 0xbfe08400) == 0x0e000400;
	unsigned conversion = bit_field(word, 16, 3), copy = bit_field(word, 11, 4);

	if ((converts && (conversion == 2 || conversion == 3 || conversion == 7)) ||
	    (copies && (copy == 1 || copy == 3)))
		return (struct register_sets){ named.base, 0 };
	return (struct register_sets){ 0, converts || (copies && copy > 3) ? named.first : 0 };
}

struct register_sets registers_of(uint32_t word)
{
	struct operands named = { 1U << first_register(word), 1U << base_register(word),
		                  1U << bit_field(word, 10, 5), 1U << bit_field(word, 16, 5) };
	unsigned group = bit_field(word, 25, 4);

	if (group >> 1 == 4)
		return of_immediate_arithmetic(word, named);
	if (group >> 1 == 5)
		return of_branch_or_system(word, named);
	if ((group & 5) == 4)
		return of_load_or_store(word, named);
	if ((group & 7) == 5)
		return of_register_arithmetic(word, named);
	return (group & 7) == 7 ? of_vector_operation(word, named) : (struct register_sets){ 0 };
}
