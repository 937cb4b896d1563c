#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>

#include "abi.h"
#include "symbols/implied_sections.h"

enum {
	HIDDEN_VERSION = 0x8000
};

static void index_exports(struct elf_file *file);

void spell_build_id(char text[BUILD_ID_ROOM], struct bytes id)
{
	*text = '\0';
	for (size_t i = 0; i < MIN(bytes_left(&id), BUILD_ID_ROOM / 2); i++)
		snprintf(text + 2 * i, 3, "%02x", id.next[i]);
}

static void read_build_id(struct elf_file *file)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

	if (size > 0)
		spell_build_id(file->build_id, bytes_of(id, (size_t)size));
}

static bool read_headers(struct elf_file *file)
{
	size_t count, size;

	if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
	    elf_getphdrnum(file->elf, &count) < 0)
		return false;

	const char *contents = elf_rawfile(file->elf, &size);
	file->contents = bytes_of(contents, contents ? size : 0);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, (int)i, &segment))
			return false;
		if (segment.p_type == PT_DYNAMIC) {
			file->dynamic_address = segment.p_vaddr;
		} else if (segment.p_type == PT_TLS) {
			file->thread_segment = segment;
		} else if (segment.p_type == PT_INTERP) {
			struct bytes name =
				bytes_part(file->contents, segment.p_offset, segment.p_filesz);

			file->interpreter = bytes_string(&name);
		} else if (segment.p_type == PT_LOAD) {
			if (!file->segments.count)
				file->lowest_address = segment.p_vaddr;
			file->highest_address =
				MAX(file->highest_address, segment.p_vaddr + segment.p_memsz);
			if (!ARRAY_PUSH(&file->segments, segment))
				return false;
		}
	}
	read_build_id(file);
	index_exports(file);
	return true;
}

static struct elf_file *adopt_as_it_is(Elf *elf, void *memory)
{
	struct elf_file *file = calloc(1, sizeof(*file));

	if (!file) {
		elf_end(elf);
		free(memory);
		return NULL;
	}
	file->elf = elf;
	file->owned_memory = memory;
	if (read_headers(file))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *adopt(Elf *elf, void *memory)
{
	struct elf_file *file = adopt_as_it_is(elf, memory);
	struct buffer copy = { 0 };

	if (!file || !put_with_implied_sections(&copy, file)) {
		buffer_free(&copy);
		return file;
	}
	elf_file_close(file);
	return adopt_as_it_is(elf_memory((char *)copy.data, copy.size), copy.data);
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (descriptor < 0) {
		fail_errno(error, "cannot read %s", path);
		return NULL;
	}
	elf_version(EV_CURRENT);

	/* The mapping is private, since libdw decompresses sections in place. */
	struct elf_file *file = adopt(elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL), NULL);
	if (file)
		elf_cntl(file->elf, ELF_C_FDDONE);
	else
		fail(error, "%s is not an ELF file", path);
	return file;
}

struct elf_file *elf_file_read(const char *path, struct error *error)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct file_image image = { 0 };
	struct elf_file *file = NULL;

	elf_version(EV_CURRENT);
	if (descriptor < 0 || !file_image_read(&image, descriptor, path))
		fail_errno(error, "cannot read %s", path);
	else if (!(file = adopt(elf_memory(image.bytes, image.size), NULL)))
		fail(error, "%s is not an ELF file", path);
	if (!file) {
		file_image_free(&image);
		return NULL;
	}
	file->image = image;
	file->path = strdup(path);
	return file;
}

struct elf_file *elf_file_from_memory(void *memory, size_t size)
{
	elf_version(EV_CURRENT);
	return adopt(elf_memory(memory, size), memory);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	free(file->path);
	free(file->owned_memory);
	file_image_free(&file->image);
	free(file->segments.items);
	free(file);
}

uint64_t elf_file_section_end(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    address - header.sh_addr < header.sh_size)
			return header.sh_addr + header.sh_size;
	return UINT64_MAX;
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, address);

	return segment && (segment->p_flags & PF_X);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *its_name = gelf_getshdr(section, header)
		                               ? elf_strptr(file->elf, names, header->sh_name)
		                               : NULL;

		if (its_name && equals(its_name, name) && header->sh_type != SHT_NOBITS)
			return section;
	}
	return NULL;
}

struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return elf_file_section(file, name, &header)
	               ? bytes_part(file->contents, header.sh_offset, header.sh_size)
	               : bytes_of(NULL, 0);
}

/* Steps through the sections of one type. `*section` starts as NULL. */
static Elf_Data *next_table(const struct elf_file *file, uint32_t type, Elf_Scn **section,
                            GElf_Shdr *header)
{
	while ((*section = elf_nextscn(file->elf, *section))) {
		Elf_Data *data = gelf_getshdr(*section, header) && header->sh_type == type
		                         ? elf_getdata(*section, NULL)
		                         : NULL;

		if (data)
			return data;
	}
	return NULL;
}

bool elf_file_is_stripped(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	return !next_table(file, SHT_SYMTAB, &section, &header);
}

bool elf_file_holds_go(const struct elf_file *file)
{
	GElf_Shdr section;

	return elf_file_section(file, ".go.buildinfo", &section) ||
	       elf_file_section(file, ".note.go.buildid", &section) ||
	       elf_file_section(file, ".gopclntab", &section);
}

uint32_t elf_file_best_table(const struct elf_file *file)
{
	return elf_file_is_stripped(file) ? SHT_DYNSYM : SHT_SYMTAB;
}

const char *elf_file_needed(const struct elf_file *file, const char *prefix)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = next_table(file, SHT_DYNAMIC, &section, &header);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		const char *name = entry.d_tag == DT_NEEDED
		                           ? elf_strptr(file->elf, header.sh_link, entry.d_un.d_val)
		                           : NULL;

		if (name && starts_with(name, prefix))
			return name;
	}
	return NULL;
}

bool elf_file_is_static_program(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = next_table(file, SHT_DYNAMIC, &section, &header);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE))
			return !file->interpreter;
	return !file->interpreter && file->header.e_type == ET_EXEC;
}

bool elf_file_visit_symbols(const struct elf_file *file, uint32_t table_type, symbol_visitor visit,
                            void *context)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	GElf_Versym version;
	Elf_Data *versions = table_type == SHT_DYNSYM ? next_table(file, SHT_GNU_versym,
	                                                           &(Elf_Scn *){ NULL }, &header)
	                                              : NULL;

	for (Elf_Data *data; (data = next_table(file, table_type, &section, &header));) {
		for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

			if (versions && gelf_getversym(versions, i, &version) &&
			    (version & HIDDEN_VERSION))
				symbol.st_info =
					GELF_ST_INFO(STB_LOCAL, GELF_ST_TYPE(symbol.st_info));
			if (name && *name && !visit(context, &symbol, name))
				return false;
		}
	}
	return true;
}

struct export_search {
	const char *name;
	uint64_t address;
};

static bool check_export(void *context, const GElf_Sym *symbol, const char *name)
{
	struct export_search *search = context;

	if (symbol->st_shndx != SHN_UNDEF && name && equals(name, search->name))
		search->address = symbol->st_value;
	return !search->address;
}

/*
 * .gnu.hash holds four counts, a Bloom filter, the buckets, and a hash for each symbol from the
 * first hashed one on.
 */
static void index_exports(struct elf_file *file)
{
	struct export_index *index = &file->exports;
	GElf_Shdr hashes, symbols;

	if (!next_table(file, SHT_GNU_HASH, &(Elf_Scn *){ NULL }, &hashes) ||
	    !(index->symbols = next_table(file, SHT_DYNSYM, &(Elf_Scn *){ NULL }, &symbols)))
		return;
	index->names = symbols.sh_link;
	index->hashes = bytes_part(file->contents, hashes.sh_offset, hashes.sh_size);

	uint64_t bucket_count = bytes_fixed(&index->hashes, 4);
	index->first = bytes_fixed(&index->hashes, 4);
	bytes_take(&index->hashes, 4 + 8 * bytes_fixed(&index->hashes, 4));
	index->buckets = bytes_take(&index->hashes, 4 * bucket_count);
}

uint64_t elf_file_export_by_hash(const struct elf_file *file, const char *name, uint32_t hash)
{
	struct export_search search = { name, 0 };
	struct export_index index = file->exports;
	GElf_Sym symbol;

	if (!index.symbols) {
		elf_file_visit_symbols(file, SHT_DYNSYM, check_export, &search);
		return search.address;
	}
	bytes_take(&index.buckets, 4 * (hash % MAX(bytes_left(&index.buckets) / 4, 1)));

	uint64_t position = bytes_fixed(&index.buckets, 4);
	bytes_take(&index.hashes, 4 * (position - index.first));
	for (bool is_last = !position; !is_last && !search.address; position++) {
		uint64_t its_hash = bytes_fixed(&index.hashes, 4);

		if ((its_hash ^ hash) <= 1 && gelf_getsym(index.symbols, (int)position, &symbol))
			check_export(&search, &symbol,
			             elf_strptr(file->elf, index.names, symbol.st_name));
		is_last = (its_hash & 1) || index.hashes.failed;
	}
	return search.address;
}

uint64_t elf_file_export(const struct elf_file *file, const char *name)
{
	return elf_file_export_by_hash(file, name, (uint32_t)elf_gnu_hash(name));
}

bool elf_file_visit_relocations(const struct elf_file *file, relocation_visitor visit,
                                void *context)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header, symbols_header;
	GElf_Rela relocation;

	for (Elf_Data *data; (data = next_table(file, SHT_RELA, &section, &header));) {
		Elf_Scn *table = header.sh_link ? elf_getscn(file->elf, header.sh_link) : NULL;
		Elf_Data *symbols = table && gelf_getshdr(table, &symbols_header)
		                            ? elf_getdata(table, NULL)
		                            : NULL;

		for (int i = 0; (header.sh_flags & SHF_ALLOC) && gelf_getrela(data, i, &relocation);
		     i++) {
			int index = (int)GELF_R_SYM(relocation.r_info);
			GElf_Sym symbol = { 0 };
			const char *name = NULL;

			if (index && symbols && gelf_getsym(symbols, index, &symbol))
				name = elf_strptr(file->elf, symbols_header.sh_link,
				                  symbol.st_name);
			if (!visit(context, &relocation, &symbol, name ? name : ""))
				return false;
		}
	}
	return true;
}

static bool collect_import(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                           const char *name)
{
	uint32_t type = (uint32_t)GELF_R_TYPE(relocation->r_info);
	uint8_t kind = GELF_ST_TYPE(symbol->st_info);
	bool fills_slot = type == JUMP_SLOT_RELOCATION || type == GLOBAL_DATA_RELOCATION;
	import_list *imports = context;

	if (!fills_slot || !*name ||
	    (kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE))
		return true;
	return ARRAY_PUSH(imports, (struct import){ relocation->r_offset, name });
}

static int by_slot(const void *left, const void *right)
{
	return COMPARE(((const struct import *)left)->slot, ((const struct import *)right)->slot);
}

bool elf_file_imports(const struct elf_file *file, import_list *imports)
{
	if (!elf_file_visit_relocations(file, collect_import, imports))
		return false;
	ARRAY_SORT(imports, by_slot);
	return true;
}
