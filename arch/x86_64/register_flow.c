/*
 * Which general registers the commonest instructions read and overwrite. Any other instruction
 * counts as reading all of them, which only makes a counter near it save one.
 */
#include "instruction.h"

/*
 * What each opcode does:
 *   .  unknown                  -  uses no register        a  reads %rax
 *   m  reads its r/m operand    b  the same, as a byte     v  the same, and the other is a vector
 *   r  reads both operands      B  the same, as bytes      x  as r, but clears a register by itself
 *   l  loads a register         L  the same, from a byte   s  stores a register
 *   i  stores a constant        k  sets the opcode's register        p  reads that
 *   c  as b, and reads %rcx     g  a group: it depends on ModRM
 */
static const char first_map[] = "BrBraa..BrBraa.."
				"BrBraa..BrBraa.."
				"BrBraa..BxBxaa.."
				"BxBxaa..BrBraa.."
				"................"
				"ppppppppkkkkkkkk"
				"...l....-l-l...."
				"----------------"
				"bm.mBr..BsBl.l.."
				"........a......."
				"........aa......"
				"........kkkkkkkk"
				"bm....bi........"
				"bmcc............"
				".........-.-...."
				"......gg......gg";

static const char second_map[] = "................"
				 "vvvvvvvv.......-"
				 "........vvvvvvvv"
				 "................"
				 "rrrrrrrrrrrrrrrr"
				 ".vvvvvvvvvvvvvvv"
				 "vvvvvvvvvvvvvvvv"
				 "vvvvvvv.......vv"
				 "----------------"
				 "bbbbbbbbbbbbbbbb"
				 "...r...........r"
				 "......Ll..m...Ll"
				 "..v...v........."
				 "vvvvvvvvvvvvvvvv"
				 "vvvvvvvvvvvvvvvv"
				 ".vvvvvv.vvvvvvv.";

enum {
	RAX = 1 << 0,
	RCX = 1 << 1,
	/* With -fnon-call-exceptions a handler may read these after any access to memory. */
	CALLEE_SAVED = 0xf028,
	GENERAL_REGISTERS = 0xffff,
};

struct operands {
	uint32_t named;   /* in ModRM's register field */
	uint32_t direct;  /* its r/m operand, if that is a register */
	uint32_t address; /* what it takes to reach that in memory */
	unsigned operation;
};

static uint32_t register_bit(unsigned number, bool is_extended)
{
	return 1U << ((number & 7) + (is_extended ? 8 : 0));
}

static struct operands operands_of(const uint8_t *modrm, uint8_t rex)
{
	struct operands found = { register_bit(*modrm >> 3, rex & 4),
		                  .operation = *modrm >> 3 & 7 };
	bool has_sib = (*modrm & 7) == 4;
	uint8_t base = has_sib && *modrm < 0xc0 ? modrm[1] : *modrm;

	if (*modrm >= 0xc0) {
		found.direct = register_bit(base, rex & 1);
		return found;
	}
	found.address = CALLEE_SAVED | register_bit(base, rex & 1) |
	                (has_sib ? register_bit(modrm[1] >> 3, rex & 2) : 0);
	return found;
}

/* Without a REX prefix, the byte registers 4 to 7 are the second bytes of the first four. */
static uint32_t as_bytes(uint32_t registers, uint8_t rex)
{
	return rex ? registers : registers | registers >> 4;
}

static struct register_flow of_form(char form, struct operands in, uint8_t opcode, uint8_t rex)
{
	uint32_t operand = in.direct | in.address, byte = as_bytes(in.direct, rex) | in.address;

	switch (form) {
	case '-':
		return (struct register_flow){ 0 };
	case 'a':
		return (struct register_flow){ .read = RAX };
	case 'm':
	case 'v':
		return (struct register_flow){ .read = operand };
	case 'b':
		return (struct register_flow){ .read = byte };
	case 'c':
		return (struct register_flow){ .read = byte | operand | RCX };
	case 'x':
	case 'r':
		return form == 'x' && in.named == in.direct
		               ? (struct register_flow){ 0, in.named }
		               : (struct register_flow){ .read = operand | in.named };
	case 'B':
		return (struct register_flow){ .read = byte | as_bytes(in.named, rex) };
	case 'l':
	case 'L':
		return (struct register_flow){ form == 'l' ? operand : byte, in.named };
	case 's':
		return (struct register_flow){ in.named | in.address, in.direct };
	case 'i':
		return (struct register_flow){ in.operation ? GENERAL_REGISTERS : in.address,
			                       in.direct };
	case 'k':
		return (struct register_flow){ 0, register_bit(opcode, rex & 1) };
	case 'p':
		return (struct register_flow){ .read = register_bit(opcode, rex & 1) };
	case 'g': /* test, not and neg; inc and dec */
		if (in.operation < (opcode < 0xf8 ? 4 : 2))
			return (struct register_flow){ byte, opcode < 0xf8 && in.operation == 0
				                                     ? FLAGS_REGISTER
				                                     : 0 };
		break;
	default:
		break;
	}
	return (struct register_flow){ .read = GENERAL_REGISTERS };
}

struct register_flow register_flow_of(const struct instruction *instruction)
{
	const uint8_t *next = instruction->bytes;
	bool is_narrow = false;

	for (; *next == 0x66 || *next == 0xf2 || *next == 0xf3 || *next == 0x2e || *next == 0x64;
	     next++)
		is_narrow |= *next == 0x66;

	uint8_t rex = (*next & 0xf0) == 0x40 ? *next++ : 0;
	bool is_escaped = *next == 0x0f;
	uint8_t opcode = next[is_escaped];
	struct register_flow flow = of_form(
		(is_escaped ? second_map : first_map)[opcode],
		instruction->modrm_at ? operands_of(instruction->bytes + instruction->modrm_at, rex)
				      : (struct operands){ 0 },
		opcode, rex);

	/* A no-op of one byte may be an SDT probe, whose arguments are in any registers. */
	if (instruction->flow == FLOW_NOTHING && instruction->size > 1)
		return (struct register_flow){ 0 };
	/* A write of 16 bits keeps the others. */
	if (is_narrow)
		flow.read |= flow.overwritten & GENERAL_REGISTERS;
	if (instruction->flags_use == FLAGS_READ)
		flow.read |= FLAGS_REGISTER;
	if (instruction->flags_use == FLAGS_SET || (is_escaped && (opcode & 0xfe) == 0x2e))
		flow.overwritten |= FLAGS_REGISTER; /* the latter is comisd and its kin */
	return flow;
}
