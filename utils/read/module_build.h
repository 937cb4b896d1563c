/* The files of the very build of a module that a trace has recorded. */
#pragma once

#include "read/trace.h"
#include "symbols/line_table.h"
#include "symbols/symbol_table.h"

enum build_state {
	BUILD_FOUND,
	BUILD_MISSING,
	BUILD_REPLACED, /* another build has its path now */
};

struct module_build {
	enum build_state state;
	struct elf_file *code;  /* NULL unless it was found. A debug file may stand in for it */
	struct elf_file *debug; /* a separate one, or NULL */
	struct symbol_table symbols;
	struct debug_info *info;
	struct line_table *lines;

	/* In nanoseconds since 1970. */
	uint64_t linked_at;
	uint64_t placed_at; /* when the file came to its path. UINT64_MAX if it is not there */
};

/*
 * Looks at the module's path, in the directory of --with-syms, and last asks debuginfod. False when
 * memory runs out. Close it even then.
 */
bool module_build_open(struct module_build *build, const struct trace *trace, uint32_t module);
void module_build_close(struct module_build *build);

/* When the trace was last written to, in nanoseconds since 1970. */
uint64_t recording_end(const struct trace *trace);
