#include "plan/module_file.h"

#include <elfutils/libdw.h>

#include "protocol/plan.h"
#include "protocol/python.h"
#include "scan.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/python_build.h"
#include "symbols/std_types.h"
#include "symbols/symbol_directory.h"

enum home {
	ANYWHERE,
	IN_LIBC,
	IN_STATIC_PROGRAM,
	IN_PYTHON,
	ONLY_IMPORTED, /* in a static libc both are one function, so their calls cannot be told
	                  apart */
};

static const struct known_function {
	const char *name;
	enum home home;
	enum landmark_kind kind;
	unsigned value;
} known_functions[] = {
	{ "_dl_debug_state", ANYWHERE, LANDMARK_ROLE, ROLE_LOADER },
	{ "longjmp", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	{ "_longjmp", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	{ "siglongjmp", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	{ "__longjmp_chk", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	/* Below glibc 2.34, libpthread's longjmp and siglongjmp lead here. */
	{ "__libc_longjmp", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	{ "__libc_siglongjmp", IN_LIBC, LANDMARK_ROLE, ROLE_LONGJMP },
	{ "__sigsetjmp", IN_LIBC, LANDMARK_HELPER, ROLE_LONGJMP },
	{ "__sigjmp_save", IN_LIBC, LANDMARK_HELPER, ROLE_NONE }, /* the rest of __sigsetjmp */
	{ "setcontext", IN_LIBC, LANDMARK_ROLE, ROLE_SETCONTEXT },
	{ "swapcontext", IN_LIBC, LANDMARK_ROLE, ROLE_SWAPCONTEXT },
	{ "syscall", IN_LIBC, LANDMARK_SYSCALL, 0 },
	{ "_Unwind_SetGR", ANYWHERE, LANDMARK_ROLE, ROLE_LANDING },
	{ "_Unwind_GetCFA", ANYWHERE, LANDMARK_HELPER, ROLE_LANDING },
	{ "_Unwind_ForcedUnwind", ANYWHERE, LANDMARK_ROLE, ROLE_THREAD_EXIT },
	{ "_Unwind_Find_FDE", ANYWHERE, LANDMARK_ROLE, ROLE_FIND_FRAME },
	{ PYTHON_EVALUATOR, IN_PYTHON, LANDMARK_ROLE, ROLE_PYTHON_EVALUATOR },
	{ "_PyEval_SetProfile", IN_PYTHON, LANDMARK_ROLE, ROLE_PYTHON_PROFILER },
	{ "mcount", IN_STATIC_PROGRAM, LANDMARK_HOOK, HOOK_MCOUNT },
	{ "_mcount", IN_STATIC_PROGRAM, LANDMARK_HOOK, HOOK_MCOUNT },
	{ "__fentry__", IN_STATIC_PROGRAM, LANDMARK_HOOK, HOOK_FENTRY },
	{ "__cyg_profile_func_enter", ONLY_IMPORTED, LANDMARK_HOOK, HOOK_CYG_ENTER },
	{ "__cyg_profile_func_exit", ONLY_IMPORTED, LANDMARK_HOOK, HOOK_CYG_EXIT },
	{ "__monstartup", IN_STATIC_PROGRAM, LANDMARK_GMON, 0 },
	{ "_mcleanup", IN_STATIC_PROGRAM, LANDMARK_GMON, 0 },
};

static const struct known_function *find_known(const char *name)
{
	for (const struct known_function *known = known_functions;
	     known < known_functions + COUNT_OF(known_functions); known++)
		if (known->name[0] == name[0] && known->name[1] == name[1] &&
		    equals(known->name, name))
			return known;
	return NULL;
}

unsigned hook_named(const char *name)
{
	const struct known_function *known = find_known(name);

	return known && known->kind == LANDMARK_HOOK ? known->value : HOOK_COUNT;
}

static bool is_at_home(enum home home, const struct module_file *file)
{
	switch (home) {
	case IN_LIBC:
		return file->is_libc;
	case IN_STATIC_PROGRAM:
		return file->is_static;
	case IN_PYTHON:
		return file->python_version;
	default:
		return home == ANYWHERE;
	}
}

static bool note_landmark(void *context, const GElf_Sym *symbol, const char *name)
{
	struct module_file *file = context;

	if (symbol->st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return true;

	const struct known_function *known = find_known(name);
	if (!known || !is_at_home(known->home, file))
		return true;
	FOR_EACH(landmark, &file->landmarks)
		if (landmark->address == symbol->st_value && landmark->kind == known->kind)
			return true;
	return ARRAY_PUSH(&file->landmarks,
	                  (struct landmark){ symbol->st_value, known->kind, known->value });
}

static bool starts_programs(const char *import)
{
	static const char *const names[] = { "system", "popen", "fexecve" };

	return starts_with(import, "execl") || starts_with(import, "execv") ||
	       starts_with(import, "posix_spawn") || is_one_of(import, names, COUNT_OF(names));
}

/* The program python3 may be no more than a call of Py_BytesMain() in libpython3.X.so. */
static void survey_python(struct module_file *file, const char *name)
{
	const char *library = elf_file_needed(file->elf, "libpython3.");
	unsigned version = library ? (unsigned)atoi(library + strlen("libpython3."))
	                           : python_version_in(file->elf);

	if (file->is_static || version < OLDEST_PYTHON || version > NEWEST_PYTHON)
		return;
	file->python_version = library ? 0 : (uint8_t)version;
	file->is_python_itself = is_name_of_python(name);
}

static bool survey(struct module_file *file)
{
	const char *name = file_name(file->path);
	uint32_t table = elf_file_best_table(file->elf);

	file->is_go = elf_file_holds_go(file->elf);
	file->is_static = elf_file_is_static_program(file->elf);
	file->is_libc = file->is_static || starts_with(name, "libc.so") ||
	                starts_with(name, "libc-2.") || starts_with(name, "libdl-2.") ||
	                starts_with(name, "libpthread-2.");
	survey_python(file, name);
	if (!elf_file_imports(file->elf, &file->imports) ||
	    !elf_file_visit_symbols(file->elf, table, note_landmark, file))
		return false;
	FOR_EACH(import, &file->imports) {
		file->imports_hooks |= hook_named(import->name) != HOOK_COUNT;
		file->loads_libraries |=
			equals(import->name, "dlopen") || equals(import->name, "dlmopen");
		file->runs_other_code |= file->loads_libraries || starts_programs(import->name);
	}
	return true;
}

struct module_file *module_file_open(const char *path, const char *reachable_path,
                                     const char *symbol_directory, struct error *error)
{
	struct module_file *file = calloc(1, sizeof(*file));

	if (!file) {
		fail_memory(error);
		return NULL;
	}
	file->symbol_directory = symbol_directory;
	file->elf = elf_file_read(reachable_path, error);
	if (file->elf && file->elf->highest_address - file->elf->lowest_address >= MAX_MODULE_SIZE)
		file->elf->highest_address =
			file->elf->lowest_address + MAX_MODULE_SIZE - 1; /* the rest is data */
	if (file->elf && (file->path = strdup(path)) && survey(file))
		return file;
	if (file->elf)
		fail_memory(error);
	module_file_close(file);
	return NULL;
}

void module_file_close(struct module_file *file)
{
	if (!file)
		return;
	map_free(&file->call_sites);
	pool_free(&file->pool);
	symbol_table_free(&file->symbols);
	listing_free(&file->listing);
	if (file->unwind_rules)
		dwarf_cfi_end(file->unwind_rules);
	debug_info_close(file->debug_info);
	elf_file_close(file->debug);
	elf_file_close(file->elf);
	free(file->imports.items);
	free(file->landmarks.items);
	free(file->path);
	free(file);
}

static const struct elf_file *separate_debug_file(struct module_file *file)
{
	if (!file->has_sought_debug_file)
		file->debug = find_debug_file(file->elf, file->path, file->symbol_directory);
	file->has_sought_debug_file = true;
	return file->debug;
}

static bool seek_listing(struct module_file *file)
{
	struct symbol_search search = { file->symbol_directory, file->path, file->elf->build_id,
		                        &file->pool };

	listing_free(&file->listing);
	if (search.directory && !find_listing_in_text(&file->listing, &search))
		return false;
	fit_listing(&file->listing, file->elf);
	return true;
}

const struct listed_symbol *module_listed_function(const struct module_file *file, uint64_t address)
{
	const struct listed_symbol *symbol =
		listed_starting_at(&file->listing, module_offset(file, address));

	return symbol && symbol->kind == LISTED_FUNCTION && !symbol->is_doubtful ? symbol : NULL;
}

bool module_lacks_names(const struct module_file *file)
{
	bool has_unnamed = false;

	if (file->debug || !elf_file_is_stripped(file->elf))
		return false;
	FOR_EACH(function, &file->symbols.functions) {
		const struct listed_symbol *listed =
			module_listed_function(file, function->address);

		if (listed && !elf_file_export(file->elf, listed->name))
			return false;
		has_unnamed |= function->flags & SYMBOL_UNNAMED;
	}
	return has_unnamed;
}

/* Its entries have 8 or 16 bytes, and may follow a head that pushes. */
static bool is_linkage_table(const struct module_file *file, const struct symbol *symbol)
{
	const GElf_Phdr *segment = elf_file_segment_at(file->elf, symbol->address);
	struct code code = segment ? module_code(file, segment) : (struct code){ 0 };
	uint32_t start = module_offset(file, symbol->address), end = start + (uint32_t)symbol->size;

	return (symbol->flags & SYMBOL_UNNAMED) && symbol->size % 8 == 0 &&
	       ((symbol->flags & SYMBOL_FRAGMENT) || linkage_entry_slot(&code, start)) &&
	       (linkage_entry_slot(&code, end - 8) || linkage_entry_slot(&code, end - 16));
}

/* The PLT has unwind entries too, and without section headers only its code tells what it is. */
static void drop_linkage_tables(struct module_file *file)
{
	symbol_list *functions = &file->symbols.functions;
	size_t kept = 0;

	if (elf_file_section(file->elf, ".text", &(GElf_Shdr){ 0 }))
		return;
	FOR_EACH(function, functions)
		if (!is_linkage_table(file, function))
			functions->items[kept++] = *function;
	functions->count = kept;
}

const struct symbol_table *module_symbols(struct module_file *file, bool names_matter)
{
	if (file->has_symbols)
		return &file->symbols;

	bool lacks_names = names_matter && elf_file_is_stripped(file->elf);
	if (names_matter && !seek_listing(file))
		return NULL;
	symbol_table_free(&file->symbols);
	file->has_symbols = symbol_table_read(
		&file->symbols, file->elf, lacks_names ? separate_debug_file(file) : NULL,
		lacks_names ? &file->listing : NULL, file_name(file->path));
	if (file->has_symbols)
		drop_linkage_tables(file);
	return file->has_symbols ? &file->symbols : NULL;
}

const struct symbol_table *module_landmark_symbols(struct module_file *file,
                                                   const place_list *system_calls)
{
	address_list addresses = { 0 };
	bool is_read = true;

	if (file->has_symbols)
		return &file->symbols;
	FOR_EACH(landmark, &file->landmarks)
		is_read &= ARRAY_PUSH(&addresses, landmark->address);
	FOR_EACH(segment, &file->elf->segments) {
		struct code code = module_code(file, segment);

		for (uint32_t at = code.start;
		     file->is_libc && at < code.end && next_spawn_number(&code, &at); at++)
			is_read &= ARRAY_PUSH(&addresses, file->elf->lowest_address + at);
	}
	FOR_EACH(at, system_calls)
		is_read &= ARRAY_PUSH(&addresses, file->elf->lowest_address + *at);
	symbol_table_free(&file->symbols);
	is_read &= symbol_table_read_near(&file->symbols, file->elf, file_name(file->path),
	                                  &addresses);
	free(addresses.items);
	return is_read ? &file->symbols : NULL;
}

static const struct elf_file *module_debug_file(struct module_file *file)
{
	GElf_Shdr header;

	if (elf_file_section(file->elf, ".debug_info", &header) ||
	    elf_file_section(file->elf, ".zdebug_info", &header))
		return file->elf;
	return separate_debug_file(file);
}

struct debug_info *module_debug_info(struct module_file *file)
{
	if (!file->debug_info) {
		file_image_read_debug_sections(&file->elf->image);
		file->debug_info = debug_info_open(module_debug_file(file), file->symbol_directory);
	}
	if (file->debug_info)
		file->debug_info->module = file->elf;
	return file->debug_info;
}

static int compare_slot(const void *slot, const void *import)
{
	return COMPARE(*(const uint64_t *)slot, ((const struct import *)import)->slot);
}

enum string_layout module_string_layout(struct module_file *file)
{
	for (size_t i = 0; !file->string_layout && i < file->imports.count; i++)
		file->string_layout = (uint8_t)(string_layout_in(file->imports.items[i].name) + 1);
	for (size_t i = 0; !file->string_layout && i < file->symbols.functions.count; i++)
		file->string_layout =
			(uint8_t)(string_layout_in(file->symbols.functions.items[i].name) + 1);
	if (!file->string_layout)
		file->string_layout = STRING_GNU + 1;
	return (enum string_layout)(file->string_layout - 1);
}

const struct import *module_import_at(const struct module_file *file, uint64_t slot)
{
	const import_list *imports = &file->imports;

	return imports->count ? bsearch(&slot, imports->items, imports->count,
	                                sizeof(*imports->items), compare_slot)
	                      : NULL;
}

struct code module_code(const struct module_file *file, const GElf_Phdr *segment)
{
	struct bytes bytes = elf_file_bytes_at(file->elf, segment->p_vaddr);
	uint32_t start = module_offset(file, segment->p_vaddr);
	bool is_code = (segment->p_flags & PF_X) &&
	               segment->p_vaddr + segment->p_filesz <= file->elf->highest_address;

	return (struct code){ bytes.next, start,
		              start + (is_code ? (uint32_t)bytes_left(&bytes) : 0) };
}

struct code function_code(const struct module_file *file, const struct code *code,
                          const struct symbol *function)
{
	uint32_t start = module_offset(file, function->address);

	if (start < code->start || start >= code->end)
		return (struct code){ code->bytes, code->start, code->start };
	return (struct code){ code_at(code, start), start, start + (uint32_t)function->size };
}
