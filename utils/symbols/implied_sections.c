#include "symbols/implied_sections.h"

#include <dwarf.h>

/* The first ones have fixed positions, since others link to them. */
enum {
	NAMES = 1,
	DYNAMIC_NAMES,
	DYNAMIC_SYMBOLS,
};

struct section_list {
	const struct elf_file *file;
	struct bytes dynamic;
	struct buffer headers, names;
};

static uint64_t dynamic_value(const struct section_list *list, uint64_t tag)
{
	for (struct bytes entries = list->dynamic; bytes_left(&entries);) {
		uint64_t its_tag = bytes_fixed(&entries, 8), value = bytes_fixed(&entries, 8);

		if (its_tag == tag || its_tag == DT_NULL)
			return its_tag == tag ? value : 0;
	}
	return 0;
}

/* It ends with its segment at the latest. One that is nowhere still takes up its position. */
static void add_section(struct section_list *list, const char *name, Elf64_Shdr header)
{
	struct bytes rest = elf_file_bytes_at(list->file, header.sh_addr);

	if (!header.sh_addr || !bytes_left(&rest)) {
		buffer_fill(&list->headers, 0, sizeof(header));
		return;
	}
	header.sh_name = (uint32_t)list->names.size;
	header.sh_flags |= SHF_ALLOC;
	header.sh_offset = (uint64_t)(rest.next - list->file->contents.next);
	header.sh_size = MIN(header.sh_size, bytes_left(&rest));
	header.sh_size -= header.sh_entsize ? header.sh_size % header.sh_entsize : 0;
	buffer_put_string(&list->names, name);
	buffer_put(&list->headers, &header, sizeof(header));
}

static void add_table(struct section_list *list, const char *name, uint32_t type, uint64_t tag,
                      uint64_t size, uint64_t entry_size)
{
	add_section(list, name,
	            (Elf64_Shdr){ .sh_type = type,
	                          .sh_addr = dynamic_value(list, tag),
	                          .sh_size = size,
	                          .sh_link = type == SHT_DYNSYM ? DYNAMIC_NAMES : DYNAMIC_SYMBOLS,
	                          .sh_entsize = entry_size });
}

/* Only the hash table tells. In .gnu.hash, the last symbol ends the chain that starts last. */
static uint64_t count_hashed_symbols(const struct section_list *list, uint64_t *hash_size)
{
	uint64_t address = dynamic_value(list, DT_GNU_HASH), last = 0;
	struct bytes table =
		elf_file_bytes_at(list->file, address ? address : dynamic_value(list, DT_HASH));
	const uint8_t *start = table.next;
	uint64_t bucket_count = bytes_fixed(&table, 4), first = bytes_fixed(&table, 4);

	if (!address)
		return dynamic_value(list, DT_HASH) ? first : 0;
	bytes_take(&table, 4 + 8 * bytes_fixed(&table, 4));
	for (struct bytes buckets = bytes_take(&table, 4 * bucket_count); bytes_left(&buckets);) {
		uint64_t bucket = bytes_fixed(&buckets, 4);

		last = MAX(last, bucket);
	}
	if (last)
		bytes_take(&table, 4 * (last - first));
	while (last && !table.failed && !(bytes_fixed(&table, 4) & 1))
		last++;
	*hash_size = table.failed ? 0 : (uint64_t)(table.next - start);
	return last ? last + 1 : first;
}

/* A table that hashes no symbol does not tell how many are imported. */
static uint64_t count_relocated_symbols(const struct section_list *list, uint64_t tag,
                                        uint64_t size_tag)
{
	struct bytes rest = elf_file_bytes_at(list->file, dynamic_value(list, tag));
	struct bytes table = bytes_take(&rest, dynamic_value(list, size_tag));
	uint64_t count = 0;

	while (bytes_left(&table)) {
		struct bytes entry = bytes_take(&table, sizeof(Elf64_Rela));

		bytes_take(&entry, offsetof(Elf64_Rela, r_info));

		uint64_t symbol = ELF64_R_SYM(bytes_fixed(&entry, 8));
		count = MAX(count, symbol + 1);
	}
	return count;
}

static void add_dynamic_sections(struct section_list *list)
{
	uint64_t hash_size = 0, hashed = count_hashed_symbols(list, &hash_size);
	uint64_t for_data = count_relocated_symbols(list, DT_RELA, DT_RELASZ);
	uint64_t for_calls = count_relocated_symbols(list, DT_JMPREL, DT_PLTRELSZ);
	uint64_t count = MAX(hashed, MAX(for_data, for_calls));

	add_table(list, ".dynstr", SHT_STRTAB, DT_STRTAB, dynamic_value(list, DT_STRSZ), 0);
	add_table(list, ".dynsym", SHT_DYNSYM, DT_SYMTAB, count * sizeof(Elf64_Sym),
	          sizeof(Elf64_Sym));
	add_table(list, ".gnu.hash", SHT_GNU_HASH, DT_GNU_HASH, hash_size, 0);
	add_table(list, ".gnu.version", SHT_GNU_versym, DT_VERSYM, count * sizeof(Elf64_Versym),
	          sizeof(Elf64_Versym));
	add_table(list, ".rela.dyn", SHT_RELA, DT_RELA, dynamic_value(list, DT_RELASZ),
	          sizeof(Elf64_Rela));
	add_table(list, ".rela.plt", SHT_RELA, DT_JMPREL, dynamic_value(list, DT_PLTRELSZ),
	          sizeof(Elf64_Rela));
}

/* Every linker starts .eh_frame_hdr with four bytes of format, and the distance to .eh_frame. */
static void add_unwind_table(struct section_list *list, uint64_t index_address)
{
	struct bytes index = elf_file_bytes_at(list->file, index_address);

	if ((bytes_fixed(&index, 4) & 0xffff) != (1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8))
		return;
	add_section(list, ".eh_frame",
	            (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
	                          .sh_addr = index_address + 4 +
	                                     (uint64_t)(int32_t)bytes_fixed(&index, 4),
	                          .sh_size = UINT64_MAX });
}

/* A segment may hold several notes, and those that matter here are known by their sections. */
static void add_notes(struct section_list *list, const GElf_Phdr *segment)
{
	struct bytes notes = bytes_part(list->file->contents, segment->p_offset, segment->p_filesz);
	uint64_t alignment = segment->p_align == 8 ? 8 : 4;

	while (bytes_left(&notes)) {
		uint64_t done = segment->p_filesz - bytes_left(&notes);
		uint64_t name_size = bytes_fixed(&notes, 4), data_size = bytes_fixed(&notes, 4),
			 type = bytes_fixed(&notes, 4);
		struct bytes name = bytes_take(&notes, name_size + -name_size % 4);
		const char *owner = bytes_string(&name);

		bytes_take(&notes, data_size + -data_size % alignment);
		if (notes.failed || !owner)
			return;
		add_section(list,
		            equals(owner, "Go")              ? ".note.go.buildid"
		            : !equals(owner, "GNU")          ? ".note"
		            : type == NT_GNU_ABI_TAG         ? ".note.ABI-tag"
		            : type == NT_GNU_PROPERTY_TYPE_0 ? ".note.gnu.property"
		                                             : ".note",
		            (Elf64_Shdr){ .sh_type = SHT_NOTE,
		                          .sh_addr = segment->p_vaddr + done,
		                          .sh_size = segment->p_filesz - bytes_left(&notes) - done,
		                          .sh_addralign = alignment });
	}
}

static void add_segment(struct section_list *list, const GElf_Phdr *segment)
{
	if (segment->p_type == PT_DYNAMIC)
		add_section(list, ".dynamic",
		            (Elf64_Shdr){ .sh_type = SHT_DYNAMIC,
		                          .sh_addr = segment->p_vaddr,
		                          .sh_size = segment->p_filesz,
		                          .sh_link = DYNAMIC_NAMES,
		                          .sh_entsize = sizeof(Elf64_Dyn) });
	else if (segment->p_type == PT_GNU_EH_FRAME)
		add_unwind_table(list, segment->p_vaddr);
	else if (segment->p_type == PT_NOTE)
		add_notes(list, segment);
}

static void put_copy(struct buffer *out, const struct section_list *list)
{
	const struct elf_file *file = list->file;
	Elf64_Ehdr header = file->header;
	Elf64_Shdr names = { .sh_type = SHT_STRTAB,
		             .sh_offset = bytes_left(&file->contents),
		             .sh_size = list->names.size };

	buffer_put(out, file->contents.next, bytes_left(&file->contents));
	buffer_put(out, list->names.data, list->names.size);
	buffer_fill(out, 0, -out->size % sizeof(uint64_t));
	header.e_shoff = out->size;
	header.e_shentsize = sizeof(Elf64_Shdr);
	header.e_shnum = (uint16_t)(list->headers.size / sizeof(Elf64_Shdr));
	header.e_shstrndx = NAMES;
	buffer_put(out, list->headers.data, list->headers.size);
	if (out->failed)
		return;
	memcpy(out->data, &header, sizeof(header));
	memcpy(out->data + header.e_shoff + NAMES * sizeof(names), &names, sizeof(names));
}

bool put_with_implied_sections(struct buffer *out, const struct elf_file *file)
{
	struct section_list list = { .file = file };
	GElf_Phdr segment;

	if (elf_nextscn(file->elf, NULL) || !file->segments.count ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (file->dynamic_address)
		list.dynamic = elf_file_bytes_at(file, file->dynamic_address);
	buffer_put_byte(&list.names, 0);
	buffer_fill(&list.headers, 0, DYNAMIC_NAMES * sizeof(Elf64_Shdr));
	add_dynamic_sections(&list);
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		add_segment(&list, &segment);

	bool is_whole = !list.headers.failed && !list.names.failed &&
	                list.headers.size < SHN_LORESERVE * sizeof(Elf64_Shdr);
	if (is_whole)
		put_copy(out, &list);
	buffer_free(&list.headers);
	buffer_free(&list.names);
	return is_whole && !out->failed;
}
