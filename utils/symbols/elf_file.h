/* An executable or shared library on disk. Addresses are the file's own, before any load bias. */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "symbols/file_image.h"

/* The parts of .gnu.hash. */
struct export_index {
	Elf_Data *symbols; /* NULL if there is no such section */
	size_t names;      /* the section that holds them */
	struct bytes buckets, hashes;
	uint64_t first; /* the symbol that the first hash is of */
};

enum {
	BUILD_ID_ROOM = 41
};

struct elf_file {
	char *path; /* set if the file is from elf_file_read() */
	Elf *elf;
	GElf_Ehdr header;
	struct bytes contents;
	ARRAY(GElf_Phdr) segments; /* the loadable ones */
	GElf_Phdr thread_segment;  /* all zero if there is none */
	uint64_t lowest_address, highest_address;
	uint64_t dynamic_address; /* 0 if there is no dynamic section */
	const char *interpreter;  /* NULL if the file names none */
	struct export_index exports;
	char build_id[BUILD_ID_ROOM];
	void *owned_memory;
	struct file_image image; /* set if the file is from elf_file_read() */
};

/* A GOT slot that the loader fills with the address of a function in another module. */
struct import {
	uint64_t slot;
	const char *name;
};

typedef ARRAY(struct import) import_list;

/* Strings and bytes from a file live until it is closed. No descriptor stays open. */
struct elf_file *elf_file_open(const char *path, struct error *error);

/*
 * Reads a file into memory, for a file that is kept open for long. See file_image.h for its debug
 * sections.
 */
struct elf_file *elf_file_read(const char *path, struct error *error);

/* Takes over `memory`, which came from malloc. */
struct elf_file *elf_file_from_memory(void *memory, size_t size);
void elf_file_close(struct elf_file *file);

static inline const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
	FOR_EACH(segment, &file->segments)
		if (address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

/* In hex, and cut to the room that there is. */
void spell_build_id(char text[BUILD_ID_ROOM], struct bytes id);

bool elf_file_is_code(const struct elf_file *file, uint64_t address);

/* The end of the section of code that holds the address. UINT64_MAX if none does. */
uint64_t elf_file_section_end(const struct elf_file *file, uint64_t address);

/* The bytes from the address to the end of its segment. Empty if the file has nothing there. */
static inline struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, address);

	if (!segment)
		return bytes_of(NULL, 0);

	uint64_t skipped = address - segment->p_vaddr;
	return bytes_part(file->contents, segment->p_offset + skipped, segment->p_filesz - skipped);
}

/* Returns NULL if there is no such section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name);

bool elf_file_is_stripped(const struct elf_file *file);

bool elf_file_holds_go(const struct elf_file *file);

/* Returns SHT_SYMTAB, or SHT_DYNSYM if the file is stripped. */
uint32_t elf_file_best_table(const struct elf_file *file);

/* The first needed library whose name starts with `prefix`, or NULL. */
const char *elf_file_needed(const struct elf_file *file, const char *prefix);

/* A static PIE counts too. The dynamic loader names no interpreter either, but does not count. */
bool elf_file_is_static_program(const struct elf_file *file);

/* Lists the imports, sorted by slot. */
bool elf_file_imports(const struct elf_file *file, import_list *imports);

/* The address of a symbol that the file exports, or 0. */
uint64_t elf_file_export(const struct elf_file *file, const char *name);

/* The same, for a search of many files. `hash` is from elf_gnu_hash(). */
uint64_t elf_file_export_by_hash(const struct elf_file *file, const char *name, uint32_t hash);

/*
 * Calls visit() for each entry of the symbol tables of this type, until it returns false. A symbol
 * that exists only for old programs, such as `cfree`, is reported as local.
 */
typedef bool (*symbol_visitor)(void *context, const GElf_Sym *symbol, const char *name);
bool elf_file_visit_symbols(const struct elf_file *file, uint32_t table_type, symbol_visitor visit,
                            void *context);

/* Visits each relocation. The symbol is all zero, and the name empty, where there is none. */
typedef bool (*relocation_visitor)(void *context, const GElf_Rela *relocation,
                                   const GElf_Sym *symbol, const char *name);
bool elf_file_visit_relocations(const struct elf_file *file, relocation_visitor visit,
                                void *context);
