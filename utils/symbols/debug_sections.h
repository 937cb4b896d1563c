/* Sections of DWARF that are compressed with zstd, which libelf unpacks only from 0.189 on. */
#pragma once

#include "symbols/elf_file.h"

typedef ARRAY(Elf_Data *) unpacked_sections;

/*
 * Decompresses the sections, so that libelf sees plain ones. False if one is damaged, or too large
 * for memory.
 */
bool unpack_zstd_sections(Elf *elf, unpacked_sections *unpacked);

/* Frees the data, and leaves the sections empty. The file must still be open. */
void unpacked_sections_free(unpacked_sections *unpacked);
