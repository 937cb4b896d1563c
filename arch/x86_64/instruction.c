#include "instruction.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#include "base/parallel.h"

#define CAPSTONE_FUNCTIONS(X)                                                                      \
	X(open) X(option) X(malloc) X(free) X(close) X(disasm_iter) X(insn_group) X(regs_access)
#define DECLARE(name) __typeof__(cs_##name) *name;
#define LOOK_UP(name) is_complete = is_complete && (capstone.name = dlsym(library, "cs_" #name));

/*
 * Relocating the library's tables for all CPUs takes a quarter of a short recording. So it is not
 * linked: readers never load it, and the recorder does while the program starts.
 */
static struct {
	CAPSTONE_FUNCTIONS(DECLARE)
	bool is_loaded;
} capstone;

struct disassembler {
	csh handle;
	cs_insn *last; /* NULL until the first use */
	pthread_t loader;
	bool is_loading;
};

const char disassembler_library[] = CAPSTONE_LIBRARY;

static void load_library(void)
{
	void *library = dlopen(disassembler_library, RTLD_LAZY);
	bool is_complete = library != NULL;

	CAPSTONE_FUNCTIONS(LOOK_UP)
	capstone.is_loaded = is_complete;
}

static void *prepare(void *argument)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct disassembler *disassembler = argument;

	pthread_once(&once, load_library);
	if (capstone.is_loaded &&
	    capstone.open(CS_ARCH_X86, CS_MODE_64, &disassembler->handle) == CS_ERR_OK &&
	    capstone.option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		disassembler->last = capstone.malloc(disassembler->handle);
	return NULL;
}

struct disassembler *disassembler_create(void)
{
	struct disassembler *disassembler = calloc(1, sizeof(*disassembler));

	if (!disassembler)
		return NULL;
	disassembler->is_loading = start_errand(&disassembler->loader, prepare, disassembler);
	if (!disassembler->is_loading)
		prepare(disassembler);
	return disassembler;
}

bool disassembler_works(struct disassembler *disassembler)
{
	if (UNLIKELY(disassembler->is_loading))
		pthread_join(disassembler->loader, NULL);
	disassembler->is_loading = false;
	return disassembler->last != NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler_works(disassembler))
		capstone.free(disassembler->last, 1);
	if (disassembler->handle)
		capstone.close(&disassembler->handle);
	free(disassembler);
}

static enum flow flow_of(const struct disassembler *disassembler)
{
	const cs_insn *decoded = disassembler->last;
	bool has_immediate = decoded->detail->x86.op_count &&
	                     decoded->detail->x86.operands[0].type == X86_OP_IMM;

	switch (decoded->id) {
	case X86_INS_NOP:
	case X86_INS_INT3:
		return FLOW_NOTHING;
	case X86_INS_SYSCALL:
		return FLOW_SYSCALL;
	case X86_INS_CALL:
		return has_immediate ? FLOW_CALL : FLOW_INDIRECT_CALL;
	case X86_INS_JMP:
		return has_immediate ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case X86_INS_RET:
	case X86_INS_UD2:
	case X86_INS_HLT:
		return FLOW_STOP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return FLOW_BRANCH;
	case X86_INS_XBEGIN:
	case X86_INS_LCALL:
	case X86_INS_LJMP:
		return FLOW_UNMOVABLE;
	default:
		return has_immediate && capstone.insn_group(disassembler->handle, decoded,
		                                            CS_GRP_JUMP)
		               ? FLOW_BRANCH
		               : FLOW_NEXT;
	}
}

/* Capstone 4 misreports where some displacements are. One always follows its ModRM byte directly.
 */
static void note_rip_operand(struct instruction *instruction, int64_t displacement)
{
	instruction->target = end_of(instruction) + (uint32_t)displacement;
	instruction->relative_size = 4;
	for (uint8_t at = 2; at + 4 <= instruction->size; at++) {
		if ((instruction->bytes[at - 1] & 0xc7) == 0x05 &&
		    load_int32(instruction->bytes + at) == displacement) {
			instruction->relative_at = at;
			return;
		}
	}
	instruction->flow = FLOW_UNMOVABLE;
}

static void note_operands(struct instruction *instruction, const cs_x86 *details)
{
	for (const cs_x86_op *operand = details->operands;
	     operand < details->operands + details->op_count; operand++) {
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			note_rip_operand(instruction, operand->mem.disp);
		else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_EIP)
			instruction->flow = FLOW_UNMOVABLE;
		instruction->uses_stack_pointer |=
			operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RSP;
	}
	if (is_direct(instruction)) {
		instruction->relative_size = instruction->size >= 5 ? 4 : 1;
		instruction->relative_at = instruction->size - instruction->relative_size;
		instruction->target = (uint32_t)details->operands[0].imm;
	} else if (instruction->flow == FLOW_INDIRECT_CALL) {
		const uint8_t *opcode = memchr(instruction->bytes, 0xff, instruction->size);

		instruction->modrm_at = (uint8_t)(opcode + 1 - instruction->bytes);
	}
}

bool decode(struct disassembler *disassembler, const struct code *code, uint32_t address,
            struct instruction *instruction)
{
	if (address < code->start || address >= code->end || !disassembler_works(disassembler))
		return false;

	const uint8_t *bytes = code_at(code, address);
	size_t left = code->end - address;
	uint64_t next = address;
	*instruction = (struct instruction){ .bytes = bytes, .address = address };
	if (!capstone.disasm_iter(disassembler->handle, &bytes, &left, &next, disassembler->last))
		return false;
	instruction->size = (uint8_t)disassembler->last->size;
	instruction->flow = flow_of(disassembler);
	note_operands(instruction, &disassembler->last->detail->x86);
	return true;
}

/* 64 and 32 bits, either of which replaces the whole register, and then the smaller parts. */
#define LEGACY(x)                                                                                  \
	{                                                                                          \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H   \
	}
#define POINTER(x)                                                                                 \
	{                                                                                          \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L                            \
	}
#define NUMBERED(n)                                                                                \
	{                                                                                          \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B                    \
	}

enum {
	REGISTER_NAMES = 5
};

static const uint16_t register_names[16][REGISTER_NAMES] = {
	LEGACY(A),    LEGACY(C),    LEGACY(D),    LEGACY(B),    POINTER(SP),  POINTER(BP),
	POINTER(SI),  POINTER(DI),  NUMBERED(8),  NUMBERED(9),  NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

static bool lists_register(const uint16_t *list, size_t count, unsigned number, size_t names)
{
	for (size_t i = 0; i < count; i++)
		for (size_t name = 0; name < names; name++)
			if (list[i] && list[i] == register_names[number][name])
				return true;
	return false;
}

enum register_use last_use_of(struct disassembler *disassembler, unsigned number)
{
	const cs_insn *decoded = disassembler->last;
	const cs_x86_op *operands = decoded->detail->x86.operands;
	bool is_first = decoded->detail->x86.op_count && operands[0].type == X86_OP_REG &&
	                lists_register(&(uint16_t){ (uint16_t)operands[0].reg }, 1, number, 2);
	cs_regs read, written;
	uint8_t read_count, written_count;

	if (is_first && (decoded->id == X86_INS_CALL || decoded->id == X86_INS_JMP))
		return REGISTER_CALLED;
	if (is_first && decoded->id == X86_INS_XOR && operands[1].type == X86_OP_REG &&
	    operands[1].reg == operands[0].reg)
		return REGISTER_OVERWRITTEN;
	if (decoded->id == X86_INS_NOP)
		return REGISTER_UNTOUCHED;
	if (capstone.regs_access(disassembler->handle, decoded, read, &read_count, written,
	                         &written_count) != CS_ERR_OK ||
	    lists_register(read, read_count, number, REGISTER_NAMES))
		return REGISTER_READ;
	return lists_register(written, written_count, number, 2) ? REGISTER_OVERWRITTEN
	                                                         : REGISTER_UNTOUCHED;
}
