/* Sections of DWARF that are compressed with zstd, which libelf unpacks only from 0.189 on. */
#pragma once

#include "symbols/elf_file.h"

typedef ARRAY(Elf_Data *) unpacked_sections;

/* Makes libelf see them as plain ones. False if one is damaged, or too large for memory. */
bool unpack_zstd_sections(Elf *elf, unpacked_sections *unpacked);

/* Leaves them empty. The file must still be open. */
void unpacked_sections_free(unpacked_sections *unpacked);
