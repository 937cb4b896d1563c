#include "symbols/debug_info.h"

#include "abi.h"
#include "symbols/debug_file.h"
#include "symbols/std_types.h"

/*
 * rustc puts a closure and its environment in one namespace, and their names are equal after these
 * prefixes.
 */
#define CLOSURE "{closure#"
#define CLOSURE_ENVIRONMENT "{closure_env#"

enum {
	DEEPEST_SCOPE = 64
};

/* Returns the entry's position plus 1, or 0 when memory runs out. */
static uint64_t add_entry(struct debug_info *info, const Dwarf_Die *die)
{
	info->failed |= !ARRAY_PUSH(&info->entries, *die);
	return info->failed ? 0 : info->entries.count;
}

static void index_function(struct debug_info *info, Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;

	if (!dwarf_hasattr(function, DW_AT_low_pc) && !dwarf_hasattr(function, DW_AT_ranges))
		return;
	/* Code that the linker has dropped is left at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
		if (start && start < end && !map_get(&info->functions, start))
			info->failed |= !add_entry(info, function) ||
			                !map_set(&info->functions, start, info->entries.count);
}

static void index_type(struct debug_info *info, const char *name, Dwarf_Die *type)
{
	struct string_map *names = dwarf_tag(type) == DW_TAG_enumeration_type ? &info->enums
	                           : die_is_struct(type)                      ? &info->structs
	                                                                      : NULL;

	if (names && *name && !dwarf_hasattr(type, DW_AT_declaration) &&
	    !string_map_get(names, name))
		info->failed |=
			!add_entry(info, type) || !string_map_set(names, name, info->entries.count);
}

static void index_closures(struct debug_info *info, Dwarf_Die *scope)
{
	uint64_t position = add_entry(info, scope);

	FOR_EACH_CHILD(child, scope)
		if (starts_with(die_name(child), CLOSURE))
			info->failed |= !map_set(&info->closure_scopes, die_key(child), position);
}

static void index_scope(struct debug_info *info, Dwarf_Die *scope, unsigned depth)
{
	bool has_closures = false;

	if (dwarf_tag(scope) == DW_TAG_namespace)
		info->failed |= !note_std_types(&info->std_types, scope, depth);
	FOR_EACH_CHILD(child, scope) {
		int tag = dwarf_tag(child);
		bool is_struct = die_is_struct(child);
		Dwarf_Die type;

		if (tag == DW_TAG_subprogram)
			index_function(info, child);
		else if (is_struct || tag == DW_TAG_enumeration_type)
			index_type(info, die_name(child), child);
		else if (tag == DW_TAG_typedef && die_type(child, &type))
			index_type(info, die_name(child), &type);
		has_closures |= is_struct && starts_with(die_name(child), CLOSURE_ENVIRONMENT);
		if (depth < DEEPEST_SCOPE &&
		    (is_struct || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		     tag == DW_TAG_lexical_block ||
		     (tag == DW_TAG_subprogram && !dwarf_hasattr(child, DW_AT_declaration))))
			index_scope(info, child, depth + 1);
	}
	if (has_closures)
		index_closures(info, scope);
}

static const char *split_file_of(Dwarf_Die *skeleton)
{
	const char *name = die_unit_text(skeleton, DW_AT_dwo_name);

	return *name ? name : die_unit_text(skeleton, DW_AT_GNU_dwo_name);
}

/* Returns false if the DWARF has no units. */
static bool index_units(struct debug_info *info, Dwarf *dwarf)
{
	Dwarf_Die unit_entry, split_entry;
	uint8_t kind;
	bool has_units = false;

	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &unit_entry, &split_entry) == 0;
	     has_units = true) {
		Dwarf_Die *root = kind == DW_UT_skeleton ? &split_entry : &unit_entry;

		info->has_llvm_units |= root->addr && die_is_from_llvm(root);
		if (root->addr)
			index_scope(info, root, 0);
		else if (kind == DW_UT_skeleton && !info->unread_split_file)
			info->unread_split_file = split_file_of(&unit_entry);
	}
	return has_units;
}

static Dwarf *open_dwarf(struct debug_info *info, const struct elf_file *file)
{
	return file && unpack_zstd_sections(file->elf, &info->unpacked)
	               ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)
	               : NULL;
}

/* Left to itself, libdw looks in few places, and takes a file of any build. */
static void take_supplement(struct debug_info *info, const struct elf_file *file,
                            const char *directory)
{
	struct supplement_link link;

	if (!read_supplement_link(file, &link) || link.is_to_itself)
		return;
	info->supplement = find_supplement(file, &link, directory);
	info->shared_dwarf = open_dwarf(info, info->supplement);
	if (info->shared_dwarf)
		dwarf_setalt(info->dwarf, info->shared_dwarf);
	else
		info->missing_supplement = link.path;
}

struct debug_info *debug_info_open_unindexed(const struct elf_file *file, const char *directory)
{
	struct debug_info *info = calloc(1, sizeof(*info));

	if (info && (info->dwarf = open_dwarf(info, file)))
		take_supplement(info, file, directory);
	return info;
}

struct debug_info *debug_info_open(const struct elf_file *file, const char *directory)
{
	struct debug_info *info = debug_info_open_unindexed(file, directory);
	GElf_Shdr header;

	if (!info || !file || info->missing_supplement)
		return info;
	if (!info->dwarf || !index_units(info, info->dwarf))
		info->is_unreadable = elf_file_section(file, ".debug_info", &header) != NULL;
	if (info->shared_dwarf)
		index_units(info, info->shared_dwarf);
	if (!info->failed)
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	unpacked_sections_free(&info->unpacked);
	elf_file_close(info->supplement);
	free(info->entries.items);
	map_free(&info->functions);
	string_map_free(&info->enums);
	string_map_free(&info->structs);
	map_free(&info->std_types);
	map_free(&info->closure_scopes);
	map_free(&info->paths);
	pool_free(&info->pool);
	free(info);
}

static bool entry_at(const struct debug_info *info, uint64_t position, Dwarf_Die *die)
{
	if (position)
		*die = info->entries.items[position - 1];
	return position != 0;
}

uint64_t debug_info_past_hook_room(const struct debug_info *info, uint64_t address)
{
	struct bytes code =
		info->module ? elf_file_bytes_at(info->module, address) : (struct bytes){ 0 };

	return address + hook_room_size(code.next, bytes_left(&code));
}

uint64_t debug_info_body(const struct debug_info *info, uint64_t address)
{
	return map_get(&info->functions, address) ? address
	                                          : debug_info_past_hook_room(info, address);
}

bool debug_info_function(const struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
	return entry_at(info, map_get(&info->functions, debug_info_body(info, address)), function);
}

bool debug_info_environment(const struct debug_info *info, Dwarf_Die *closure,
                            Dwarf_Die *environment)
{
	Dwarf_Die origin = die_origin(closure), scope;

	if (!entry_at(info, map_get(&info->closure_scopes, die_key(&origin)), &scope))
		return false;

	const char *ending = die_name(&origin) + strlen(CLOSURE);
	FOR_EACH_CHILD(child, &scope) {
		const char *name = die_name(child);

		if (starts_with(name, CLOSURE_ENVIRONMENT) &&
		    equals(name + strlen(CLOSURE_ENVIRONMENT), ending)) {
			*environment = *child;
			return true;
		}
	}
	return false;
}

bool debug_info_type(const struct debug_info *info, const char *name, bool is_enum, Dwarf_Die *type)
{
	const char *colon = strchr(name, '<') ? NULL : strrchr(name, ':');

	return entry_at(
		info,
		string_map_get(is_enum ? &info->enums : &info->structs, colon ? colon + 1 : name),
		type);
}

/* dwarf_decl_file() knows neither split units nor the file number 0 of DWARF 5. */
static const char *named_file(Dwarf_Die *die, unsigned file_attribute, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Half version;
	Dwarf_Files *files;

	if (dwarf_formudata(die_attribute(die, file_attribute, &attribute), &number) != 0 ||
	    !dwarf_cu_die(attribute.cu, unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (number == 0 && version < 5) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

/* The length of the directory and its slash, if the path is in it. */
static size_t root_of(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (!length || !starts_with(path, directory) || path[length] != '/')
		return 0;
	while (starts_with(path + length, "/./"))
		length += 2;
	return length + 1;
}

static bool is_system_header(const char *path)
{
	return starts_with(path, "/usr/include/") || strstr(path, "/include/c++/");
}

/*
 * For inlined code from a system header, such as that of std::mutex, finds the place where the
 * program used it.
 */
static void leave_system_headers(Dwarf_Die *scope, uint64_t address, unsigned depth,
                                 const char **path, int *number)
{
	FOR_EACH_CHILD(child, scope) {
		Dwarf_Die unit;
		Dwarf_Files *files;

		if (depth == DEEPEST_SCOPE || dwarf_haspc(child, address) <= 0)
			continue;
		leave_system_headers(child, address, depth + 1, path, number);
		if (!is_system_header(*path) || dwarf_tag(child) != DW_TAG_inlined_subroutine ||
		    !dwarf_diecu(child, &unit, NULL, NULL) ||
		    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
			return;

		const char *caller = dwarf_filesrc(
			files, die_number(child, DW_AT_call_file, SIZE_MAX), NULL, NULL);
		if (caller) {
			*path = caller;
			*number = (int)die_number(child, DW_AT_call_line, 0);
		}
		return;
	}
}

bool put_line_of(struct buffer *out, const struct debug_info *info, uint64_t start,
                 uint64_t address)
{
	Dwarf_Die function, unit;
	Dwarf_Line *line = debug_info_function(info, start, &function) &&
	                                   dwarf_diecu(&function, &unit, NULL, NULL)
	                           ? dwarf_getsrc_die(&unit, address)
	                           : NULL;
	const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	int number;

	if (!path || dwarf_lineno(line, &number) != 0 || !number)
		return false;
	if (is_system_header(path))
		leave_system_headers(&function, address, 0, &path, &number);
	buffer_printf(out, "%s:%d", path + root_of(path, die_unit_text(&unit, DW_AT_comp_dir)),
	              number);
	return true;
}

struct source_place debug_info_place(struct debug_info *info, Dwarf_Die *unit, const char *name,
                                     uint32_t line)
{
	if (!name)
		return (struct source_place){ 0 };

	const char *directory = die_unit_text(unit, DW_AT_comp_dir);
	const char *path = *name == '/' || !*directory || root_of(name, directory)
	                           ? name
	                           : (const char *)map_get(&info->paths, (uintptr_t)name);
	if (!path) {
		path = pool_printf(&info->pool, "%s/%s", directory, name);
		if (!path || !map_set(&info->paths, (uintptr_t)name, (uintptr_t)path)) {
			info->failed = true;
			return (struct source_place){ 0 };
		}
	}
	return (struct source_place){ path, (uint32_t)root_of(path, directory), line };
}

struct source_place debug_info_place_of(struct debug_info *info, Dwarf_Die *die,
                                        unsigned file_attribute, unsigned line_attribute)
{
	Dwarf_Die unit;
	const char *name = named_file(die, file_attribute, &unit);

	return debug_info_place(info, &unit, name, (uint32_t)die_number(die, line_attribute, 0));
}

struct source_place debug_info_source(struct debug_info *info, uint64_t address)
{
	Dwarf_Die function;

	return debug_info_function(info, address, &function)
	               ? debug_info_place_of(info, &function, DW_AT_decl_file, DW_AT_decl_line)
	               : (struct source_place){ 0 };
}
