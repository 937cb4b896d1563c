#include "symbols/supplement.h"

/* DWARF 5 has a version and a flag before the path, and the length of the id after it. */
bool read_supplement_link(const struct elf_file *file, struct supplement_link *link)
{
	struct bytes section = elf_file_section_bytes(file, ".debug_sup");
	bool is_standard = bytes_left(&section);

	if (!is_standard)
		section = elf_file_section_bytes(file, ".gnu_debugaltlink");
	link->is_to_itself = is_standard && bytes_fixed(&section, 3) >> 16;
	link->path = bytes_string(&section);
	spell_build_id(link->id, bytes_take(&section, is_standard ? bytes_varint(&section)
	                                                          : bytes_left(&section)));
	return !section.failed;
}
