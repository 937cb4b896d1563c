#include "symbols/debug_sections.h"

#include <zstd.h>

enum {
	COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 on */
};

static bool unpack(Elf *elf, Elf_Data *data, size_t size, unpacked_sections *unpacked)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	void *plain = data && data->d_size >= skipped ? malloc(MAX(size, 1)) : NULL;

	if (!plain ||
	    ZSTD_decompress(plain, size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
	            size ||
	    !ARRAY_PUSH(unpacked, data)) {
		free(plain);
		return false;
	}
	data->d_buf = plain;
	data->d_size = size;
	data->d_type = ELF_T_BYTE;
	return true;
}

bool unpack_zstd_sections(Elf *elf, unpacked_sections *unpacked)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Chdr packing;

		if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
		    packing.ch_type != COMPRESSED_WITH_ZSTD)
			continue;
		/*
		 * A libelf that can decompress the section must do so itself: it keeps the
		 * compressed bytes too, and libdw would use those.
		 */
		if (elf_compress(section, 0, 0) == 1)
			continue;
		header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		if (!unpack(elf, elf_getdata(section, NULL), packing.ch_size, unpacked) ||
		    !gelf_update_shdr(section, &header))
			return false;
	}
	return true;
}

void unpacked_sections_free(unpacked_sections *unpacked)
{
	FOR_EACH(data, unpacked) {
		free((*data)->d_buf);
		(*data)->d_buf = NULL;
		(*data)->d_size = 0;
	}
	free(unpacked->items);
}
