/* The functions of one module, one per address: an alias is not a function of its own. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "symbols/listing.h"
#include "symbols/unwind_table.h"

enum symbol_flag {
	SYMBOL_FRAGMENT =
		1 << 0, /* reached by a jump from the function it is part of, as .cold code is */
	SYMBOL_UNNAMED =
		1 << 1, /* known only from the unwind table, and called "module+0xoffset" */
	SYMBOL_IN_FOREIGN_FRAME =
		1 << 2, /* the unwind table shows that it starts with a frame already set up */
	SYMBOL_WEAK = 1 << 3,       /* all its names are weak, so no caller can rely on its code */
	SYMBOL_SPLIT_BODY = 1 << 4, /* see is_split_body() */
};

struct symbol {
	uint64_t address, size;
	const char *name;
	const struct code_range *unwind; /* the entry that starts here, or NULL */
	uint8_t flags;
	uint8_t rank; /* among aliases, the lowest gives the name */
};

typedef ARRAY(struct symbol) symbol_list;

/* A function whose resolver chooses among several versions when the module is loaded. */
struct ifunc {
	const char *name;
	uint64_t resolver;
	uint64_t version; /* the address of one of them, once add_implied_names() knows any */
	uint8_t rank;
};

typedef ARRAY(uint64_t) address_list;

struct symbol_table {
	symbol_list functions;       /* sorted, and none overlaps the next */
	symbol_list aliases;         /* the other names, sorted by address */
	symbol_list variables;       /* sorted */
	symbol_list linkage_entries; /* of the PLT, if the linker has named them */
	ARRAY(struct ifunc) ifuncs;  /* the best known names come first */
	code_range_list unwind_ranges;
	struct pool names;
};

/*
 * `debug` and `listing` have the symbols that `file` was stripped of, or are NULL. All must outlive
 * the table.
 */
bool symbol_table_read(struct symbol_table *table, const struct elf_file *file,
                       const struct elf_file *debug, const struct symbol_listing *listing,
                       const char *module_name);

/* Reads only the named functions, from a file that need not hold their code. A size may be 0. */
bool symbol_table_read_names(struct symbol_table *table, const struct elf_file *debug);

/* Reads only the functions within a few hundred bytes of these addresses, which is much faster. */
bool symbol_table_read_near(struct symbol_table *table, const struct elf_file *file,
                            const char *module_name, address_list *addresses);

/* Makes a function of one of the `linkage_entries`. Returns false when memory runs out. */
bool symbol_table_admit(struct symbol_table *table, const struct elf_file *file,
                        const struct symbol *entry);

void symbol_table_free(struct symbol_table *table);

/* The symbol around an address, or NULL. */
struct symbol *symbol_at(const symbol_list *list, uint64_t address);

/* The first symbol at or after an address, which may be the end of the list. */
struct symbol *symbol_from(const symbol_list *list, uint64_t address);
