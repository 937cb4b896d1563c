#include "symbols/disassembly.h"

#include "abi.h"
#include "base/capstone.h"
#include "instruction.h"

#define UNKNOWN "(unknown instruction)"

static const struct cpu {
	unsigned machine;
	cs_arch family;
	cs_mode mode;
	unsigned least_size;
} cpus[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, 1 },
	/* Capstone 6 has renamed this family, and kept its number. */
	{ EM_AARCH64, CS_ARCH_ARM + 1, CS_MODE_LITTLE_ENDIAN, 4 },
};

static bool is_jump_or_call(const cs_insn *decoded)
{
	for (size_t i = 0; i < decoded->detail->groups_count; i++)
		if (decoded->detail->groups[i] == CS_GRP_JUMP ||
		    decoded->detail->groups[i] == CS_GRP_CALL)
			return true;
	return false;
}

/* On both CPUs, a fixed target is the whole of the last operand. */
static uint64_t target_of(const cs_insn *decoded)
{
	const char *space = strrchr(decoded->op_str, ' ');
	const char *operand = space ? space + 1 : decoded->op_str;
	char *end;
	uint64_t target = strtoull(operand + (*operand == '#'), &end, 0);

	return !*end && is_jump_or_call(decoded) ? target : 0;
}

struct listing {
	const struct capstone *capstone;
	const struct cpu *cpu;
	csh handle;
	cs_insn *decoded;
	struct pool *pool;
};

/*
 * Capstone loses its step at an instruction that is newer than itself, so our own decoder gives the
 * length where it can. Returns 0 if it cannot.
 */
static size_t known_size(const struct listing *listing, const uint8_t *bytes, size_t left)
{
	struct code code = { bytes, 0, (uint32_t)MIN(left, MAX_INSTRUCTION_SIZE) };
	struct instruction instruction;

	return listing->cpu->machine == NATIVE_MACHINE && decode(&code, 0, &instruction)
	               ? instruction.size
	               : 0;
}

static bool list_code(const struct listing *listing, struct bytes code, uint64_t address,
                      instruction_list *instructions)
{
	const cs_insn *decoded = listing->decoded;

	while (bytes_left(&code) >= listing->cpu->least_size) {
		struct listed_instruction next = { address, UNKNOWN, 0 };
		const uint8_t *bytes = code.next;
		size_t left = bytes_left(&code), size = known_size(listing, bytes, left);

		if (listing->capstone->disasm_iter(listing->handle, &bytes, &left, &address,
		                                   listing->decoded) &&
		    (!size || size == decoded->size)) {
			next.text = pool_printf(listing->pool, *decoded->op_str ? "%-7s %s" : "%s",
			                        decoded->mnemonic, decoded->op_str);
			next.target = target_of(decoded);
			size = decoded->size;
		}
		size = size ? size : listing->cpu->least_size;
		address = next.address + size;
		bytes_take(&code, size);
		if (!next.text || !ARRAY_PUSH(instructions, next))
			return false;
	}
	return true;
}

bool disassemble_range(const struct elf_file *file, uint64_t start, uint64_t end,
                       instruction_list *instructions, struct pool *pool)
{
	struct listing listing = { load_capstone(), .pool = pool };
	const struct capstone *capstone = listing.capstone;

	for (size_t i = 0; i < COUNT_OF(cpus); i++)
		if (cpus[i].machine == file->header.e_machine)
			listing.cpu = &cpus[i];
	if (!capstone || !listing.cpu ||
	    capstone->open(listing.cpu->family, listing.cpu->mode, &listing.handle) != CS_ERR_OK)
		return true;
	capstone->option(listing.handle, CS_OPT_DETAIL, CS_OPT_ON);
	listing.decoded = capstone->malloc(listing.handle);

	bool is_fine =
		listing.decoded &&
		list_code(&listing, bytes_part(elf_file_bytes_at(file, start), 0, end - start),
	                  start, instructions);
	if (listing.decoded)
		capstone->free(listing.decoded, 1);
	capstone->close(&listing.handle);
	return is_fine;
}
