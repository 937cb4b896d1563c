#include "process/unwind.h"

#include <dwarf.h>

#include "scan.h"

enum {
	DEEPEST_EXPRESSION = 8
};

static bool push_operand(const struct unwinding *state, const Dwarf_Op *op, uint64_t cfa,
                         uint64_t *value)
{
	bool is_extended = op->atom == DW_OP_bregx || op->atom == DW_OP_regx;
	uint64_t number = is_extended ? op->number : (uint64_t)op->atom - DW_OP_breg0;

	if (op->atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (number < DWARF_REGISTER_COUNT)
		*value = state->registers[number] + (op->atom == DW_OP_bregx ? op->number2
		                                     : is_extended           ? 0
		                                                             : op->number);
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return atom == DW_OP_drop;
	}
}

/*
 * Evaluates a DWARF expression. Only the operations in the rules of signal frames, the PLT and
 * realigned stacks are supported.
 */
static bool evaluate(const struct unwinding *state, const Dwarf_Op *ops, size_t count, uint64_t cfa,
                     uint64_t *result)
{
	uint64_t stack[DEEPEST_EXPRESSION + 1] = { 0 }, *top = stack;

	for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
		if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (top > stack + 1 && combine(op->atom, top - 1, *top))
			top--;
		else if (top < stack + DEEPEST_EXPRESSION && push_operand(state, op, cfa, top + 1))
			top++;
		else if (op->atom != DW_OP_deref || !state->read_word(state->context, *top, top))
			return false;
	}
	*result = *top;
	return top > stack;
}

/* Leaves `value` alone, and succeeds, if the register keeps its value. */
static bool restore(const struct unwinding *state, Dwarf_Frame *rules, int number, uint64_t cfa,
                    uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	uint64_t place;

	if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
		return false;
	if (!count)
		return !ops;
	if (!evaluate(state, ops, count, cfa, &place))
		return false;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return state->read_word(state->context, place, value);
	*value = place;
	return true;
}

static bool follow_rules(struct unwinding *state, Dwarf_Frame *rules)
{
	struct unwinding caller = *state;
	int return_register = dwarf_frame_info(rules, NULL, NULL, &caller.was_interrupted);
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;

	if (return_register < 0 || return_register >= DWARF_REGISTER_COUNT ||
	    dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(state, ops, count, 0, &cfa))
		return false;
	caller.registers[DWARF_STACK_POINTER] = cfa;
	for (int number = 0; number < DWARF_REGISTER_COUNT; number++)
		if (!restore(state, rules, number, cfa, &caller.registers[number]) &&
		    number == return_register)
			return false;
	caller.pc = caller.registers[return_register];
	*state = caller;
	return true;
}

/* For code without rules, such as a JIT compiler's. */
static bool follow_frame_pointer(struct unwinding *state)
{
	uint64_t *registers = state->registers, record = registers[DWARF_FRAME_POINTER];

	if (record < registers[DWARF_STACK_POINTER])
		return false;
	registers[DWARF_STACK_POINTER] = record + 2 * sizeof(record);
	state->was_interrupted = false;
	return state->read_word(state->context, record, &registers[DWARF_FRAME_POINTER]) &&
	       state->read_word(state->context, record + sizeof(record), &state->pc);
}

/*
 * On a CPU where a call leaves its return address in a register, the linker gives the PLT no unwind
 * rules.
 */
static bool follow_link_register(struct unwinding *state)
{
	if (!DWARF_LINK_REGISTER || !state->was_interrupted ||
	    !dwfl_addrmodule(state->modules, state->pc))
		return false;
	state->pc = state->registers[DWARF_LINK_REGISTER] & ADDRESS_MASK;
	state->was_interrupted = false;
	return true;
}

static Dwarf_Frame *rules_at(Dwfl *modules, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(modules, address);
	Dwarf_Frame *rules;
	Dwarf_Addr bias;
	Dwarf_CFI *table;

	if ((table = dwfl_module_eh_cfi(module, &bias)) &&
	    dwarf_cfi_addrframe(table, address - bias, &rules) == 0)
		return rules;
	if ((table = dwfl_module_dwarf_cfi(module, &bias)) &&
	    dwarf_cfi_addrframe(table, address - bias, &rules) == 0)
		return rules;
	return NULL;
}

bool unwind_step(struct unwinding *state)
{
	AUTO_FREE Dwarf_Frame *rules =
		rules_at(state->modules, state->pc - !state->was_interrupted);

	return (rules ? follow_rules(state, rules)
	              : follow_link_register(state) || follow_frame_pointer(state)) &&
	       state->pc;
}
