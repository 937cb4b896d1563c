/* Capstone only spells each instruction, since it loses its step at one that is newer than itself.
 */
#include "symbols/disassembly.h"

#include "base/capstone.h"
#include "instruction.h"

#define UNKNOWN "(unknown instruction)"

struct listing {
	const struct capstone *capstone;
	csh handle;
	cs_insn *spelt;
	struct pool *pool;
};

static const char *spell(const struct listing *listing, const struct instruction *instruction,
                         uint64_t address)
{
	const cs_insn *spelt = listing->spelt;
	const uint8_t *bytes = instruction->bytes;
	size_t left = instruction->size;

	if (!listing->capstone->disasm_iter(listing->handle, &bytes, &left, &address,
	                                    listing->spelt) ||
	    left)
		return UNKNOWN;
	return pool_printf(listing->pool, *spelt->op_str ? "%-7s %s" : "%s", spelt->mnemonic,
	                   spelt->op_str);
}

static bool list_code(const struct listing *listing, const struct code *code, uint64_t base,
                      instruction_list *instructions)
{
	for (uint32_t at = code->start; at < code->end;) {
		struct listed_instruction next = { base + at, UNKNOWN, 0 };
		struct instruction instruction;

		if (decode(code, at, &instruction)) {
			next.text = spell(listing, &instruction, next.address);
			next.target = is_direct(&instruction) ? base + instruction.target : 0;
			at += instruction.size;
		} else {
			at += INSTRUCTIONS_HAVE_ONE_SIZE ? MAX_INSTRUCTION_SIZE : 1;
		}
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
	struct bytes bytes = bytes_part(elf_file_bytes_at(file, start), 0, end - start);
	uint64_t base = file->lowest_address;

	if (!capstone || end - base > INT32_MAX ||
	    capstone->open(CAPSTONE_FAMILY, CAPSTONE_MODE, &listing.handle) != CS_ERR_OK)
		return true;
	listing.spelt = capstone->malloc(listing.handle);

	struct code code = { bytes.next, (uint32_t)(start - base),
		             (uint32_t)(start - base + bytes_left(&bytes)) };
	bool is_fine = listing.spelt && list_code(&listing, &code, base, instructions);
	if (listing.spelt)
		capstone->free(listing.spelt, 1);
	capstone->close(&listing.handle);
	return is_fine;
}
