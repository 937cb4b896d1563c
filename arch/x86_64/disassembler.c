#include "disassembler.h"

#include <pthread.h>

#include "base/capstone.h"
#include "code/arch.h"

static struct {
	pthread_mutex_t lock;
	const struct capstone *library;
	csh handle;
	cs_insn *decoded; /* NULL if the library is missing */
	bool was_wanted;
} capstone = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void load_library(void)
{
	const struct capstone *library = capstone.library = load_capstone();

	capstone.was_wanted = true;
	if (library && library->open(CS_ARCH_X86, CS_MODE_64, &capstone.handle) == CS_ERR_OK &&
	    library->option(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		capstone.decoded = library->malloc(capstone.handle);
}

const char *missing_disassembler(void)
{
	return capstone.was_wanted && !capstone.decoded ? CAPSTONE_LIBRARY : NULL;
}

/* Capstone 4 gives some AVX-512 instructions a wrong length, and then all else is wrong too. */
static bool disassemble(const struct instruction *instruction)
{
	const uint8_t *bytes = instruction->bytes;
	size_t left = instruction->size;
	uint64_t address = instruction->address;

	if (!capstone.was_wanted)
		load_library();
	return capstone.decoded &&
	       capstone.library->disasm_iter(capstone.handle, &bytes, &left, &address,
	                                     capstone.decoded) &&
	       left == 0;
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

static enum register_use use_in_decoded(unsigned number)
{
	const cs_insn *decoded = capstone.decoded;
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
	if (capstone.library->regs_access(capstone.handle, decoded, read, &read_count, written,
	                                  &written_count) != CS_ERR_OK ||
	    lists_register(read, read_count, number, REGISTER_NAMES))
		return REGISTER_READ;
	return lists_register(written, written_count, number, 2) ? REGISTER_OVERWRITTEN
	                                                         : REGISTER_UNTOUCHED;
}

enum register_use register_use_of(const struct instruction *instruction, unsigned number)
{
	pthread_mutex_lock(&capstone.lock);

	enum register_use use = disassemble(instruction) ? use_in_decoded(number) : REGISTER_READ;
	pthread_mutex_unlock(&capstone.lock);
	return use;
}
