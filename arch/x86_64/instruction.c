/*
 * The length of an instruction follows from its opcode map, not from what it does. So this knows
 * instructions that no disassembler does yet, and is quick enough to decode a whole program. The
 * maps are in Intel's manual, volume 2, appendix A, and in its specification of APX.
 */
#include "instruction.h"

/*
 * What follows each opcode:
 *   .  nothing          m  a ModRM byte          x  no instruction     p  a prefix or an escape
 *   b  8 bits           B  ModRM and 8 bits      j  a distance of 8 bits
 *   z  16 or 32 bits    Z  ModRM and the same    J  a distance of 32 bits
 *   w  16 bits          v  16, 32 or 64 bits     a  an absolute address
 *   e  24 bits          t, T  ModRM; and for test, as b or z           D  ModRM and 32 bits
 */
static const char one_byte_map[] = "mmmmbzxxmmmmbzxp"
				   "mmmmbzxxmmmmbzxx"
				   "mmmmbzpxmmmmbzpx"
				   "mmmmbzpxmmmmbzpx"
				   "pppppppppppppppp"
				   "................"
				   "xxpmppppzZbB...."
				   "jjjjjjjjjjjjjjjj"
				   "BZxBmmmmmmmmmmmm"
				   "..........x....."
				   "aaaa....bz......"
				   "bbbbbbbbvvvvvvvv"
				   "BBw.ppBZe.w..bx."
				   "mmmmxpx.mmmmmmmm"
				   "jjjjbbbbJJxj...."
				   "p.pp..tT......mm";

static const char two_byte_map[] = "mmmmx.....x.xm.B"
				   "mmmmmmmmmmmmmmmm"
				   "bbbbxxxxmmmmmmmm" /* a control register's ModRM has no more */
				   "......x.pxpxxxxx"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "BBBBmmm.mmxxmmmm"
				   "JJJJJJJJJJJJJJJJ"
				   "mmmmmmmmmmmmmmmm"
				   "...mBmmm...mBmmm"
				   "mmmmmmmmmmBmmmmm"
				   "mmBmBBBm........"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm"
				   "mmmmmmmmmmmmmmmm";

/* For the first map: k keeps the flags, r reads them, s sets them all; g and f depend on ModRM. */
static const char flags_map[] = "ssssss..ssssss.."
				"rrrrrr..rrrrrr.."
				"ssssss..ssssss.."
				"ssssss..ssssss.."
				"................"
				"kkkkkkkkkkkkkkkk"
				"...k....k.k....."
				"rrrrrrrrrrrrrrrr"
				"gg.gsskkkkkk.k.k"
				"kkkkkkkkkk..rs.r"
				"........ss......"
				"kkkkkkkkkkkkkkkk"
				"ggss..kk.k......"
				"gggg......ff...."
				"rrkk....sk.k...."
				".....r..........";

enum opcode_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_APX,
	MAP_MSR = 7,
	MAP_XOP_BYTE,
	MAP_XOP_WORD = 10,
};

enum {
	REX_W = 8,
	REX_R = 4,
	REX_X = 2,
	REX_B = 1,
	STACK_POINTER = 4, /* in a field of ModRM or SIB */
	FRAME_POINTER = 5,
	MAX_READ = 2 * MAX_INSTRUCTION_SIZE,
};

struct encoding {
	const uint8_t *next;
	uint8_t map, opcode, modrm;
	uint8_t rex;
	bool is_vector; /* it has a VEX, EVEX or XOP prefix */
	bool is_narrow, has_short_addresses, repeats, repeats_unequal, is_untracked;
	bool is_stack_based;
	int32_t displacement;
};

static void read_prefixes(struct encoding *in, const uint8_t *limit)
{
	/* Most have no prefix but REX, which comes so much by chance that a branch would cost more.
	 */
	bool has_rex = (*in->next & 0xf0) == 0x40;

	in->rex = *in->next & -has_rex;
	in->next += has_rex;
	for (; one_byte_map[*in->next] == 'p' && in->next < limit; in->next++) {
		uint8_t byte = *in->next;

		if ((byte & 0xf0) == 0x40) {
			in->rex = byte;
			continue;
		}
		if (byte == 0x66)
			in->is_narrow = true;
		else if (byte == 0x67)
			in->has_short_addresses = true;
		else if (byte == 0xf3)
			in->repeats = true;
		else if (byte == 0xf2)
			in->repeats_unequal = true;
		else if (byte == 0x3e)
			in->is_untracked = true;
		else if (byte != LOCK_PREFIX && (byte & 0xe7) != 0x26 && (byte & 0xfe) != 0x64)
			return;
		in->rex = 0; /* it counts only just before the opcode */
	}
}

static char form_in_vector_map(const struct encoding *in)
{
	uint8_t opcode = in->opcode;

	switch (in->map) {
	case MAP_ONE_BYTE:
		return 'x';
	case MAP_0F:
		return opcode == 0x77 ? '.' : two_byte_map[opcode] == 'B' ? 'B' : 'm';
	case MAP_0F3A:
	case MAP_XOP_BYTE:
		return 'B';
	case MAP_APX:
		if (opcode == 0x24 || opcode == 0x2c)
			return 'B';
		return strchr("BZtT", one_byte_map[opcode]) ? one_byte_map[opcode] : 'm';
	case MAP_MSR:
	case MAP_XOP_WORD:
		return 'D';
	default:
		return in->map < MAP_XOP_WORD ? 'm' : 'x';
	}
}

/* `payload` is how many bytes follow the prefix's first. */
static char read_vector_prefix(struct encoding *in, unsigned payload)
{
	const uint8_t *bytes = in->next;

	in->is_vector = true;
	in->map = payload == 1 ? MAP_0F : bytes[0] & (payload == 2 ? 0x1f : 7);
	in->rex = payload > 1 && (bytes[1] & 0x80) ? REX_W : 0;
	in->is_narrow = payload > 1 && (bytes[1] & 3) == 1;
	in->repeats = payload > 1 && (bytes[1] & 3) == 2;
	in->opcode = bytes[payload];
	in->next += payload + 1;
	return form_in_vector_map(in);
}

static char read_escaped_opcode(struct encoding *in)
{
	in->map = MAP_0F;
	in->opcode = *in->next++;
	if (two_byte_map[in->opcode] != 'p')
		return two_byte_map[in->opcode];
	in->map = in->opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
	in->opcode = *in->next++;
	return in->map == MAP_0F38 ? 'm' : 'B';
}

/* Returns the letter for what follows the opcode. */
static char read_opcode(struct encoding *in)
{
	in->opcode = *in->next++;
	if (LIKELY(one_byte_map[in->opcode] != 'p' && in->opcode != 0x8f))
		return one_byte_map[in->opcode];
	switch (in->opcode) {
	case 0x0f:
		return read_escaped_opcode(in);
	case 0xc5:
		return read_vector_prefix(in, 1);
	case 0xc4:
		return read_vector_prefix(in, 2);
	case 0x62:
		return read_vector_prefix(in, 3);
	case 0x8f:
		return (*in->next & 0x1f) >= MAP_XOP_BYTE ? read_vector_prefix(in, 2) : 'm';
	case 0xd5: /* REX2, whose higher bits also make a register none of the first eight */
		in->rex = (*in->next | *in->next >> 4) & 7;
		in->rex |= *in->next & REX_W;
		in->map = *in->next++ >> 7;
		in->opcode = *in->next++;
		return (in->map ? two_byte_map : one_byte_map)[in->opcode];
	default:
		return one_byte_map[in->opcode];
	}
}

static unsigned register_field(const struct encoding *in)
{
	return in->modrm >> 3 & 7;
}

static void read_modrm(struct encoding *in, struct instruction *out, const uint8_t *first)
{
	out->modrm_at = (uint8_t)(in->next - first);
	in->modrm = *in->next++;

	unsigned mode = in->modrm >> 6, base = in->modrm & 7;
	if (mode == 3)
		return;
	if (base == STACK_POINTER) {
		uint8_t sib = *in->next++;

		base = sib & 7;
		out->is_indexed = (sib >> 3 & 7) != STACK_POINTER || (in->rex & REX_X);
		in->is_stack_based = base == STACK_POINTER && !(in->rex & REX_B);
		if (mode == 0 && base == 5 && out->is_indexed)
			out->operand_use = OPERAND_CONSTANT;
	} else if (mode == 0 && base == 5) {
		out->operand_use = OPERAND_DATA;
		out->relative_at = (uint8_t)(in->next - first);
		out->relative_size = 4;
		out->is_fixed = in->has_short_addresses;
	}
	if (mode == 1) {
		in->displacement = (*in->next++ ^ 0x80) - 0x80; /* with its sign */
	} else if (mode == 2 || base == 5) {
		in->displacement = load_int32(in->next);
		in->next += 4;
	}
}

static unsigned immediate_size(const struct encoding *in, char form)
{
	static const uint8_t sizes[128] = {
		['b'] = 1, ['B'] = 1, ['j'] = 1, ['t'] = 1, ['w'] = 2, ['e'] = 3, ['J'] = 4,
		['D'] = 4, ['z'] = 4, ['Z'] = 4, ['T'] = 4, ['v'] = 4, ['a'] = 8
	};

	if ((form == 't' || form == 'T') && register_field(in) >= 2)
		return 0;
	if (form == 'v' && (in->rex & REX_W))
		return 8;
	if (LIKELY(!in->is_narrow && !in->has_short_addresses && !in->repeats_unequal))
		return sizes[(int)form];
	if (form == 'a' && in->has_short_addresses)
		return 4;
	if (form == 'z' || form == 'Z' || form == 'T' || form == 'v')
		return in->is_narrow && !(in->rex & REX_W) ? 2 : 4;
	if (in->map == MAP_0F && in->opcode == 0x78 && !in->is_vector &&
	    (in->is_narrow || in->repeats_unequal))
		return 2; /* extrq and insertq */
	return sizes[(int)form];
}

static inline enum flags_use flags_use_in_first_map(const struct encoding *in)
{
	static const uint8_t uses[128] = {
		['k'] = FLAGS_KEPT, ['r'] = FLAGS_READ, ['s'] = FLAGS_SET
	};
	bool uses_carry = register_field(in) == 2 || register_field(in) == 3;

	switch (flags_map[in->opcode]) {
	case 'g':
		return uses_carry ? FLAGS_READ : in->opcode <= 0x83 ? FLAGS_SET : FLAGS_UNREAD;
	case 'f': /* fcmov, and not the loads and stores */
		return in->modrm >> 5 == 6 ? FLAGS_READ
		       : in->modrm < 0xc0  ? FLAGS_KEPT
		                           : FLAGS_UNREAD;
	default:
		return uses[(int)flags_map[in->opcode]];
	}
}

static void describe_indirect(const struct encoding *in, struct instruction *out)
{
	unsigned operation = register_field(in);

	if (operation == 2) {
		out->flow = FLOW_INDIRECT_CALL;
		out->flags_use = FLAGS_SET;
		out->is_fixed |= in->is_stack_based || in->is_narrow;
	} else if (operation == 4 || operation == 5) {
		out->flow = FLOW_INDIRECT_JUMP;
		out->is_indexed |= in->is_untracked;
	}
	out->is_fixed |= operation == 3 || operation == 5;
}

static void describe_in_first_map(const struct encoding *in, struct instruction *out)
{
	bool writes_stack_pointer =
		(in->modrm & 0xc7) == (0xc0 | STACK_POINTER) && !(in->rex & REX_B);

	out->flags_use = flags_use_in_first_map(in);
	switch (in->opcode) {
	case 0x01:
		out->is_indexed |= in->modrm >= 0xc0; /* add, of two registers */
		break;
	case 0x50 ... 0x5f:
	case 0xc9:
		out->adjusts_stack = true;
		out->pops = (in->opcode & 0xf8) == 0x58;
		break;
	case 0x81:
	case 0x83:
		out->adjusts_stack = writes_stack_pointer;
		break;
	case 0x89:
		out->adjusts_stack = writes_stack_pointer && register_field(in) == FRAME_POINTER &&
		                     !(in->rex & REX_R);
		out->switches_stack = writes_stack_pointer && !out->adjusts_stack;
		break;
	case 0x8b:
		out->switches_stack = register_field(in) == STACK_POINTER && !(in->rex & REX_R);
		break;
	case 0x8d:
		out->adjusts_stack = register_field(in) == STACK_POINTER && !(in->rex & REX_R);
		if (out->operand_use == OPERAND_DATA)
			out->operand_use = OPERAND_ADDRESS;
		break;
	case 0x90:
		out->flow = (in->rex & REX_B) || in->repeats ? FLOW_NEXT : FLOW_NOTHING;
		break;
	case 0xc2:
	case 0xc3:
		out->flow = FLOW_RETURN;
		break;
	case 0xc7:
		out->is_fixed |= in->modrm == 0xf8; /* xbegin */
		break;
	case 0xcc:
		out->flow = FLOW_NOTHING;
		out->is_fixed = true;
		break;
	case 0xcd:
	case 0xf1:
		out->is_fixed = true;
		break;
	case 0xca:
	case 0xcb:
	case 0xcf:
	case 0xf4:
		out->flow = FLOW_TRAP;
		out->is_fixed = true;
		break;
	case 0xe8:
		out->flow = FLOW_CALL;
		break;
	case 0xe9:
	case 0xeb:
		out->flow = FLOW_JUMP;
		break;
	case 0xff:
		describe_indirect(in, out);
		break;
	default:
		break;
	}
}

static void describe_in_second_map(const struct encoding *in, struct instruction *out)
{
	switch (in->opcode) {
	case 0x05:
		/* A thread may be cancelled while it waits there, and needs unwind rules. */
		out->flow = FLOW_SYSCALL;
		out->is_fixed = true;
		break;
	case 0x0b:
	case 0xb9:
	case 0xff:
		/* A handler may look up where the trap is. */
		out->flow = FLOW_TRAP;
		out->is_fixed = true;
		break;
	case 0x1e:
		out->is_fixed = in->repeats && in->modrm == 0xfa; /* endbr64 */
		out->flags_use = FLAGS_KEPT;
		break;
	case 0x1f:
		/* With a displacement it carries data, as the signature of an rseq handler does. */
		out->is_fixed =
			(uint32_t)in->displacement > UINT16_MAX || out->operand_use == OPERAND_DATA;
		out->flow = out->is_fixed ? FLOW_NEXT : FLOW_NOTHING;
		out->operand_use = OPERAND_NONE;
		out->is_indexed = false;
		out->flags_use = FLAGS_KEPT;
		break;
	case 0x40 ... 0x4f:
	case 0x80 ... 0x9f:
		out->flags_use = FLAGS_READ;
		break;
	case 0x10 ... 0x17:
	case 0x28 ... 0x29:
	case 0xb6 ... 0xb7:
	case 0xbe ... 0xbf:
		out->flags_use = FLAGS_KEPT;
		break;
	default:
		break;
	}
}

/* Its opcodes are mostly those of the first map, but an instruction may leave the flags alone. */
static void describe_in_apx_map(const struct encoding *in, struct instruction *out)
{
	uint8_t opcode = in->opcode;
	bool is_cmov_or_adcx =
		(opcode & 0xf0) == 0x40 || (opcode == 0x66 && (in->is_narrow || in->repeats));
	bool is_ccmp =
		(opcode & 0xfc) == 0x38 || ((opcode & 0xfc) == 0x80 && register_field(in) == 7);
	bool is_ctest =
		(opcode & 0xfe) == 0x84 || ((opcode & 0xfe) == 0xf6 && register_field(in) < 2);

	if (opcode == 0x8f || (opcode == 0xff && register_field(in) == 6)) { /* pop2 and push2 */
		out->adjusts_stack = true;
		out->flags_use = FLAGS_KEPT;
	} else if (is_cmov_or_adcx || is_ccmp || is_ctest ||
	           (opcode < 0xd4 && flags_use_in_first_map(in) == FLAGS_READ)) {
		out->flags_use = FLAGS_READ;
	}
}

static void describe(const struct encoding *in, struct instruction *out)
{
	if (in->map == MAP_ONE_BYTE)
		describe_in_first_map(in, out);
	else if (in->map == MAP_0F && !in->is_vector)
		describe_in_second_map(in, out);
	else if (in->map == MAP_APX)
		describe_in_apx_map(in, out);
	else if (in->map == MAP_0F38 && in->opcode == 0xf6 && !in->is_vector &&
	         (in->is_narrow || in->repeats))
		out->flags_use = FLAGS_READ; /* adcx and adox */
}

static void find_target(const struct encoding *in, struct instruction *out, char form,
                        unsigned immediate)
{
	const uint8_t *last = in->next - immediate;

	if (form == 'j' || form == 'J') {
		out->flow = out->flow ? out->flow : FLOW_BRANCH;
		out->relative_size = (uint8_t)immediate;
		out->relative_at = (uint8_t)(out->size - immediate);
		out->target =
			end_of(out) + (uint32_t)(form == 'j' ? (int8_t)*last : load_int32(last));
		out->is_fixed = in->is_narrow && !(in->rex & REX_W); /* CPUs differ on this */
	} else if (out->relative_at) {
		out->target = end_of(out) + (uint32_t)in->displacement;
	} else if (out->operand_use == OPERAND_CONSTANT) {
		out->target = (uint32_t)in->displacement;
	} else if (immediate >= 4 && in->map == MAP_ONE_BYTE &&
	           (form == 'v' || in->opcode == 0xc7 || in->opcode == 0x68)) {
		out->operand_use = OPERAND_CONSTANT;
		out->target = (uint32_t)load_int32(last);
	}
}

bool decode(const struct code *code, uint32_t address, struct instruction *instruction)
{
	if (address < code->start || address >= code->end)
		return false;

	uint32_t left = code->end - address;
	uint8_t padded[MAX_READ];
	const uint8_t *first = code_at(code, address);
	*instruction = (struct instruction){ .bytes = first, .address = address };
	if (UNLIKELY(left < MAX_READ))
		first = memcpy(memset(padded, 0, sizeof(padded)), first, left);

	struct encoding in = { .next = first };
	read_prefixes(&in, first + MAX_INSTRUCTION_SIZE);

	char form = read_opcode(&in);
	if (form == 'x' || form == 'p')
		return false;
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T' || form == 'D')
		read_modrm(&in, instruction, first);

	unsigned immediate = immediate_size(&in, form);
	size_t size = (size_t)(in.next - first) + immediate;
	if (size > MIN(left, MAX_INSTRUCTION_SIZE))
		return false;
	in.next += immediate;
	instruction->size = (uint8_t)size;
	describe(&in, instruction);
	find_target(&in, instruction, form, immediate);
	return true;
}

bool is_past_prefix(const struct code *code, uint32_t address)
{
	return address > code->start && *code_at(code, address - 1) == LOCK_PREFIX;
}
