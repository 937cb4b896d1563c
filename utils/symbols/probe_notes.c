#include "symbols/probe_notes.h"

enum {
	NOTE_TYPE = 3,
	WORD = sizeof(uint64_t)
};

static struct bytes take_padded(struct bytes *notes, uint64_t size)
{
	struct bytes part = bytes_take(notes, size);

	bytes_take(notes, MIN(-size % sizeof(uint32_t), bytes_left(notes)));
	return part;
}

bool read_probe_notes(const struct elf_file *file, probe_note_list *notes)
{
	struct bytes all = elf_file_section_bytes(file, ".note.stapsdt");
	GElf_Shdr base;
	bool has_base = elf_file_section(file, ".stapsdt.base", &base);

	while (bytes_left(&all)) {
		uint64_t owner_size = bytes_fixed(&all, sizeof(uint32_t));
		uint64_t size = bytes_fixed(&all, sizeof(uint32_t));
		uint64_t type = bytes_fixed(&all, sizeof(uint32_t));
		struct bytes owner = take_padded(&all, owner_size), body = take_padded(&all, size);
		struct probe_note note = { .address = bytes_fixed(&body, WORD) };
		/*
		 * The file may have been relocated since it was linked, which does not update its
		 * notes.
		 */
		uint64_t linked_base = bytes_fixed(&body, WORD),
			 shift = has_base ? base.sh_addr - linked_base : 0;

		note.address += shift;
		note.semaphore = bytes_fixed(&body, WORD);
		note.semaphore += note.semaphore ? shift : 0;
		note.provider = bytes_string(&body);
		note.name = bytes_string(&body);
		note.arguments = bytes_string(&body);

		if (type == NOTE_TYPE && equals(bytes_string(&owner), "stapsdt") && !body.failed &&
		    elf_file_is_code(file, note.address) && !ARRAY_PUSH(notes, note))
			return false;
	}
	return true;
}
