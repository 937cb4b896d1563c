/* A module's DWARF, indexed in one pass over its units. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/pool.h"
#include "symbols/debug_sections.h"
#include "symbols/die.h"
#include "symbols/elf_file.h"

struct debug_info {
	const struct elf_file *module; /* the file with the code; its owner sets this */
	Dwarf *dwarf;                  /* NULL if the file has none that can be read */
	unpacked_sections unpacked;
	struct elf_file *supplement;    /* see supplement.h */
	Dwarf *shared_dwarf;            /* that of the supplement */
	const char *missing_supplement; /* its path, if it was not found. Nothing is indexed then */
	bool has_llvm_units;
	bool is_unreadable;            /* the file has DWARF, but it cannot be read */
	const char *unread_split_file; /* the first split file that could not be read, or NULL */
	ARRAY(Dwarf_Die) entries;
	struct map functions;             /* positions in `entries` plus 1, by address */
	struct string_map enums, structs; /* positions in `entries` plus 1, by name */
	struct map std_types;             /* see std_types.h */
	struct map closure_scopes;        /* positions as above, by die_key() of a Rust closure */
	struct map paths;                 /* full paths, by libdw's pointer to a file's name */
	struct pool pool;
	bool failed; /* memory ran out */
};

struct source_place {
	const char *path;
	uint32_t root; /* the length of the compile directory, if the path starts with it */
	uint32_t line;
};

/*
 * `file` may be NULL, which gives an empty index. `directory` is that of --with-syms, or NULL.
 * Returns NULL when memory runs out.
 */
struct debug_info *debug_info_open(const struct elf_file *file, const char *directory);

/* The same without the index, for a caller that reads only a few units. */
struct debug_info *debug_info_open_unindexed(const struct elf_file *file, const char *directory);
void debug_info_close(struct debug_info *info);

/* Finds the function, or the part of one, that starts at the address. */
bool debug_info_function(const struct debug_info *info, uint64_t address, Dwarf_Die *function);

/* Returns the first address at which DWARF's description of the function at `address` is valid. */
uint64_t debug_info_body(const struct debug_info *info, uint64_t address);

/* Returns the address after the no-ops or the call of __fentry__ that a function begins with. */
uint64_t debug_info_past_hook_room(const struct debug_info *info, uint64_t address);

/* Finds the struct that holds what a Rust closure has captured. */
bool debug_info_environment(const struct debug_info *info, Dwarf_Die *closure,
                            Dwarf_Die *environment);

/* Finds a type by its own name or by a typedef's. Namespaces are ignored. */
bool debug_info_type(const struct debug_info *info, const char *name, bool is_enum,
                     Dwarf_Die *type);

/* A line of a file that libdw names for this unit. All zero if the name is NULL. */
struct source_place debug_info_place(struct debug_info *info, Dwarf_Die *unit, const char *name,
                                     uint32_t line);

/* The place that two attributes of an entry give, such as DW_AT_call_file and DW_AT_call_line. */
struct source_place debug_info_place_of(struct debug_info *info, Dwarf_Die *die,
                                        unsigned file_attribute, unsigned line_attribute);

/* Where the function at an address is defined. All zero if that is not known. */
struct source_place debug_info_source(struct debug_info *info, uint64_t address);

/* "shop.c:28", for an address in the function that starts at `start`. False if it is not known. */
bool put_line_of(struct buffer *out, const struct debug_info *info, uint64_t start,
                 uint64_t address);
