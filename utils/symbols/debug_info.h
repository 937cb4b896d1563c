/* A module's DWARF, indexed in one pass over its units. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/pool.h"
#include "symbols/elf_file.h"

struct debug_info {
	const struct elf_file *module; /* the file with the code; its owner sets this */
	Dwarf *dwarf;                  /* NULL if the file has none that can be read */
	ARRAY(Dwarf_Die) entries;
	struct map functions;             /* positions in `entries` plus 1, by address */
	struct string_map enums, structs; /* the same, by name */
	struct map std_strings;           /* by die_key(), the entries of libstdc++'s string */
	struct map paths;                 /* full paths, by libdw's pointer to a file's name */
	struct pool pool;
	bool failed; /* memory ran out */
};

struct source_place {
	const char *path;
	uint32_t root; /* the length of the compile directory, if the path starts with it */
	uint32_t line;
};

/* `file` may be NULL, which gives an empty index. NULL when memory runs out. */
struct debug_info *debug_info_open(const struct elf_file *file);
void debug_info_close(struct debug_info *info);

/* The function, or part of one, that starts at the address. */
bool debug_info_function(const struct debug_info *info, uint64_t address, Dwarf_Die *function);

/* By its own name or a typedef's. Namespaces are ignored. */
bool debug_info_type(const struct debug_info *info, const char *name, bool is_enum,
                     Dwarf_Die *type);

/* Where the function at an address is defined. All zero if that is not known. */
struct source_place debug_info_source(struct debug_info *info, uint64_t address);

/* "shop.c:28", for an address in the function that starts at `start`. False if it is not known. */
bool put_line_of(struct buffer *out, const struct debug_info *info, uint64_t start,
                 uint64_t address);

#define FOR_EACH_CHILD(child, parent)                                                              \
	for (Dwarf_Die child##_entry,                                                              \
	     *child = dwarf_child(parent, &child##_entry) == 0 ? &child##_entry : NULL;            \
	     child; child = dwarf_siblingof(child, child) == 0 ? child : NULL)

/* Unlike an offset, it is unique across split and supplementary files. */
static inline uint64_t die_key(const Dwarf_Die *die)
{
	return (uintptr_t)die->addr;
}

/* These also look in the entry's abstract origin and specification. */
const char *die_name(Dwarf_Die *die); /* "" if it has none */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* The type of an entry, without typedefs and qualifiers. False for void. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

bool die_is_struct(Dwarf_Die *die); /* or class, or union */

/* Whether it was compiled with -g1 or the like, so that it looks as if it had no values. */
bool die_lacks_types(Dwarf_Die *function);

/* Whether the entry's unit was compiled by clang or another front end of LLVM. */
bool die_is_from_llvm(Dwarf_Die *die);

/* Where the description of the function at `address` begins to hold. */
uint64_t debug_info_body(const struct debug_info *info, uint64_t address);
