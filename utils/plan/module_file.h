/* A module's file, with what a quick look at its symbols reveals. The rest is read on demand. */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "base/pool.h"
#include "instruction.h"
#include "protocol/string_form.h"
#include "symbols/symbol_table.h"

/* Functions that are known by name and matter to the runtime. */
enum landmark_kind {
	LANDMARK_ROLE,    /* `value` is an enum role */
	LANDMARK_HELPER,  /* of that role */
	LANDMARK_HOOK,    /* `value` is the enum hook that it stands for */
	LANDMARK_GMON,    /* starts gprof's timer, or writes gmon.out */
	LANDMARK_SYSCALL, /* libc's syscall() */
};

struct landmark {
	uint64_t address;
	enum landmark_kind kind;
	unsigned value;
};

typedef ARRAY(uint32_t) place_list; /* offsets in a module */

struct module_file {
	char *path;
	struct elf_file *elf;
	import_list imports;
	ARRAY(struct landmark) landmarks;
	bool is_static;
	bool is_libc;
	bool is_go; /* its stacks are too small for a hook, so nothing in it is patched */
	uint8_t python_version; /* the minor one of an interpreter in it that is traced, or 0 */
	bool is_python_itself;  /* it has just that, or a main() that starts one */
	bool imports_hooks;
	bool loads_libraries;
	bool runs_other_code; /* it can do that, or start programs */

	const char *symbol_directory;
	struct elf_file *debug;
	struct debug_info *debug_info;
	struct Dwarf_CFI_s *unwind_rules; /* see frame_rules.h */
	struct symbol_listing listing;    /* from --with-syms, once the symbols are read */
	struct symbol_table symbols;
	bool has_symbols, has_sought_debug_file;
	bool has_listed_values; /* some are placed as a .dbg file says */
	bool gap_hides_values;  /* see debug_gap.h */
	uint8_t string_layout;  /* plus 1, once module_string_layout() has found it */
	struct map call_sites;  /* their texts, by return address */
	struct pool pool;
};

/* `path` is the name to show, and `reachable_path` the one to open. */
struct module_file *module_file_open(const char *path, const char *reachable_path,
                                     const char *symbol_directory, struct error *error);
void module_file_close(struct module_file *file);

/* With `names_matter`, a separate debug file is looked for. The first call decides. NULL when
 * memory runs out. */
const struct symbol_table *module_symbols(struct module_file *file, bool names_matter);

/* At least the functions around its landmarks and watched system calls. Valid until
 * module_symbols(). */
const struct symbol_table *module_landmark_symbols(struct module_file *file,
                                                   const place_list *system_calls);

/* Whether it is stripped, and no other file has named any of its functions. */
bool module_lacks_names(const struct module_file *file);

/* What a .sym file says of the function that starts there, or NULL. */
const struct listed_symbol *module_listed_function(const struct module_file *file,
                                                   uint64_t address);

/* Empty if the module has no DWARF. NULL when memory runs out. */
struct debug_info *module_debug_info(struct module_file *file);

/* That of the C++ library whose names it imports or defines. */
enum string_layout module_string_layout(struct module_file *file);

const struct import *module_import_at(const struct module_file *file, uint64_t slot);

/* The enum hook that a name stands for, or HOOK_COUNT. */
unsigned hook_named(const char *name);

static inline uint32_t module_offset(const struct module_file *file, uint64_t address)
{
	return (uint32_t)(address - file->elf->lowest_address);
}

/* Empty unless it is an executable segment. */
struct code module_code(const struct module_file *file, const GElf_Phdr *segment);

/* The part of `code` that a function takes up; empty if it lies elsewhere. */
struct code function_code(const struct module_file *file, const struct code *code,
                          const struct symbol *function);
