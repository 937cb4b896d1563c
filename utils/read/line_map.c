#include "read/line_map.h"

#include <inttypes.h>

#include "base/text.h"
#include "read/module_build.h"
#include "symbols/debug_gap.h"
#include "symbols/disassembly.h"

#define LINKAGE_TABLE "[PLT]"

struct mapped_module {
	struct module_build build;
	bool is_open, has_lines;
	struct map functions; /* by the address of a symbol */
};

struct traced_code {
	struct extent extent;
	uint32_t function;
};

struct line_map {
	struct view *view;
	const char *directory;
	struct mapped_module *modules;
	ARRAY(struct traced_code) traced; /* sorted */
	ARRAY(struct source_file *) files;

	/* The values of these are pointers into the pool, or else numbers from 1. */
	struct string_map files_by_path, functions_by_key;
	struct map files_by_pointer, inlined_functions;
	struct map line_numbers, frame_numbers, positions;

	inline_stack frames;
	line_row_list rows;
	struct pool pool;
	bool failed; /* memory ran out */
};

static int by_start(const void *left_code, const void *right_code)
{
	const struct extent *left = left_code, *right = right_code;

	return left->module != right->module ? COMPARE(left->module, right->module)
	                                     : COMPARE(left->start, right->start);
}

struct line_map *line_map_create(struct view *view, const char *directory)
{
	const struct trace *trace = view_trace(view);
	struct line_map *map = calloc(1, sizeof(*map));

	if (!map)
		return NULL;
	map->view = view;
	map->directory = directory;
	map->modules = calloc(trace_modules(trace)->count + 1, sizeof(*map->modules));
	for (uint32_t id = 1; id < trace_functions(trace)->count; id++) {
		const struct trace_function *function = trace_function(trace, id);
		struct extent extent = { function->module, function->offset,
			                 function->offset + function->size };

		if (has_own_code(trace, function))
			map->failed |=
				!ARRAY_PUSH(&map->traced, (struct traced_code){ extent, id });
	}
	ARRAY_SORT(&map->traced, by_start);
	if (map->modules && !map->failed)
		return map;
	line_map_free(map);
	return NULL;
}

void line_map_free(struct line_map *map)
{
	if (!map)
		return;
	for (size_t i = 0; map->modules && i < trace_modules(view_trace(map->view))->count; i++) {
		module_build_close(&map->modules[i].build);
		map_free(&map->modules[i].functions);
	}
	FOR_EACH(file, &map->files)
		source_file_free(*file);
	free(map->modules);
	free(map->traced.items);
	free(map->files.items);
	string_map_free(&map->files_by_path);
	string_map_free(&map->functions_by_key);
	map_free(&map->files_by_pointer);
	map_free(&map->inlined_functions);
	map_free(&map->line_numbers);
	map_free(&map->frame_numbers);
	map_free(&map->positions);
	free(map->frames.items);
	free(map->rows.items);
	pool_free(&map->pool);
	free(map);
}

void line_map_look_in(struct line_map *map, const char *directory)
{
	map->directory = directory;
}

static const char *module_path(const struct line_map *map, uint32_t id)
{
	const char *path = trace_modules(view_trace(map->view))->items[id].path;

	return path ? path : "[unknown]";
}

/* NULL if the build is not to be had. */
static struct module_build *build_of(struct line_map *map, uint32_t id)
{
	struct mapped_module *module = &map->modules[id];

	if (!module->is_open)
		map->failed |= !module_build_open(&module->build, view_trace(map->view), id);
	module->is_open = true;
	return module->build.code && !map->failed ? &module->build : NULL;
}

uint64_t file_address(const struct line_map *map, uint32_t module, uint64_t offset)
{
	const struct elf_file *code = map->modules[module].build.code;

	return offset + (code ? code->lowest_address : 0);
}

static const struct traced_code *traced_at(const struct line_map *map, uint32_t module,
                                           uint64_t offset)
{
	const struct extent key = { module, offset, 0 };
	size_t count = PARTITION_POINT(code, &map->traced, by_start(code, &key) <= 0);
	const struct traced_code *last = count ? &map->traced.items[count - 1] : NULL;

	return last && last->extent.module == module && offset < last->extent.end ? last : NULL;
}

uint32_t traced_function_at(const struct line_map *map, uint32_t module, uint64_t offset)
{
	const struct traced_code *code = traced_at(map, module, offset);

	return code ? code->function : 0;
}

static bool find_linkage_table(const struct elf_file *file, uint64_t address, struct extent *extent)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr header;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (elf_file_section(file, names[i], &header) &&
		    address - header.sh_addr < header.sh_size) {
			extent->start = header.sh_addr - file->lowest_address;
			extent->end = extent->start + header.sh_size;
			return true;
		}
	}
	return false;
}

/* Returns the symbol's name, or NULL. The trace's name comes first, since other views show that. */
static const char *find_symbol(struct line_map *map, uint32_t module, uint64_t offset,
                               struct extent *extent)
{
	const struct module_build *build = build_of(map, module);
	const struct traced_code *traced = traced_at(map, module, offset);
	uint64_t address = file_address(map, module, offset);

	*extent = traced ? traced->extent : (struct extent){ module, offset, offset + 1 };
	if (traced || !build)
		return traced ? view_function(map->view, traced->function)->name : NULL;
	if (find_linkage_table(build->code, address, extent))
		return LINKAGE_TABLE;

	const struct symbol *symbol = symbol_at(&build->symbols.functions, address);
	if (!symbol)
		return NULL;
	extent->start = symbol->address - build->code->lowest_address;
	extent->end = extent->start + symbol->size;
	return symbol->name;
}

bool find_extent(struct line_map *map, uint32_t module, uint64_t offset, struct extent *extent)
{
	find_symbol(map, module, offset, extent);
	return !map->failed;
}

static void *keep(struct line_map *map, const void *data, size_t size)
{
	void *copy = pool_copy(&map->pool, data, size);

	map->failed |= !copy;
	return copy;
}

static char *keep_text(struct line_map *map, struct buffer *text)
{
	map->failed |= text->failed;
	return keep(map, buffer_text(text), text->size + 1);
}

/* Units may spell one file's path in several ways. */
static struct source_file *intern_file(struct line_map *map, const struct source_place *place)
{
	AUTO_FREE char *real_path = *place->path == '/' ? realpath(place->path, NULL) : NULL;
	const char *key = real_path ? real_path : place->path;
	struct source_file *file = (void *)(uintptr_t)string_map_get(&map->files_by_path, key);

	if (file)
		return file;
	key = keep(map, key, strlen(key) + 1);
	file = keep(map,
	            &(struct source_file){ (uint32_t)map->files.count + 1,
	                                   strstr(place->path, "/.") ? key : place->path,
	                                   place->root ? place->path + place->root
	                                               : file_name(place->path),
	                                   .written_by = UINT64_MAX, .placed_by = UINT64_MAX },
	            sizeof(*file));
	map->failed = map->failed || !ARRAY_PUSH(&map->files, file) ||
	              !string_map_set(&map->files_by_path, key, (uintptr_t)file);
	return map->failed ? NULL : file;
}

/*
 * A file that was moved into place keeps its old time, but not that of its inode. The latter tells
 * nothing if the whole tree has been copied since the recording.
 */
static void limit_age(struct line_map *map, struct source_file *file,
                      const struct module_build *build)
{
	uint64_t end = recording_end(view_trace(map->view));

	file->written_by = MIN(file->written_by, build->linked_at);
	if (build->placed_at <= end)
		file->placed_by = end;
}

static struct source_file *file_of(struct line_map *map, uint32_t module,
                                   const struct source_place *place)
{
	if (!place->path)
		return NULL;

	struct source_file *file =
		(void *)(uintptr_t)map_get(&map->files_by_pointer, (uintptr_t)place->path);
	if (!file && (file = intern_file(map, place))) {
		limit_age(map, file, &map->modules[module].build);
		map->modules[module].has_lines = true;
		map->failed |=
			!map_set(&map->files_by_pointer, (uintptr_t)place->path, (uintptr_t)file);
	}
	if (file)
		file->last_line = MAX(file->last_line, place->line);
	return file;
}

static const struct source_function *intern_function(struct line_map *map, uint32_t module,
                                                     const char *symbol,
                                                     const struct source_place *definition)
{
	struct source_function function = { (uint32_t)map->functions_by_key.table.count + 1,
		                            .symbol = symbol, .module = module,
		                            .file = file_of(map, module, definition),
		                            .line = definition->line };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };

	put_function_name(&name, symbol, view_settings(map->view)->demangling);
	buffer_printf(&key, "%u %u %u ", module, function.file ? function.file->id : 0,
	              function.line);

	size_t name_start = key.size;
	put_printable(&key, name.data, name.size);

	uint64_t known = string_map_get(&map->functions_by_key, buffer_text(&key));
	if (known)
		return (void *)(uintptr_t)known;

	const char *kept_key = keep_text(map, &key);
	if (map->failed)
		return NULL;
	function.name = kept_key + name_start;
	function.symbol = keep(map, symbol, strlen(symbol) + 1);

	const struct source_function *kept = keep(map, &function, sizeof(function));
	map->failed =
		map->failed || !string_map_set(&map->functions_by_key, kept_key, (uintptr_t)kept);
	return kept;
}

static const struct source_function *cached_function(struct line_map *map, struct map *cache,
                                                     uint64_t key, uint32_t module,
                                                     const struct inline_frame *frame)
{
	const struct source_function *function = (void *)(uintptr_t)map_get(cache, key);

	if (!function && (function = intern_function(map, module, frame->name, &frame->definition)))
		map->failed |= !map_set(cache, key, (uintptr_t)function);
	return function;
}

/* The definition is looked up at a symbol's end, since its start may be a patchable entry. */
static const struct source_function *compiled_function(struct line_map *map, uint32_t module,
                                                       uint64_t offset)
{
	struct mapped_module *home = &map->modules[module];
	struct extent extent;
	struct inline_frame frame = { .name = find_symbol(map, module, offset, &extent) };
	uint64_t key = frame.name ? extent.start : UINT64_MAX;
	AUTO_BUFFER struct buffer name = { 0 };

	if (map_get(&home->functions, key))
		return (void *)(uintptr_t)map_get(&home->functions, key);
	if (!frame.name) {
		buffer_printf(&name, "[%s]", file_name(module_path(map, module)));
		frame.name = buffer_text(&name);
	} else if (build_of(map, module)) {
		map->failed |= !line_table_frames(
			home->build.lines, file_address(map, module, extent.end - 1), &map->frames);
		if (map->frames.count)
			frame.definition = map->frames.items->definition;
	}
	return cached_function(map, &home->functions, key, module, &frame);
}

/* Gives each pair a number from 1. */
static uint64_t number_of(struct line_map *map, struct map *numbers, uint64_t high, uint64_t low)
{
	uint64_t key = high << 32 | low;

	if (!map_get(numbers, key))
		map->failed |= !map_set(numbers, key, numbers->count + 1);
	return map_get(numbers, key);
}

static const struct position *intern_position(struct line_map *map, struct position position)
{
	if (map->failed)
		return NULL;

	uint64_t line = number_of(map, &map->line_numbers, position.file ? position.file->id : 0,
	                          position.line);
	uint64_t key = (uint64_t)(position.caller ? position.caller->id : 0) << 32 |
	               number_of(map, &map->frame_numbers, position.function->id, line);
	const struct position *kept = (void *)(uintptr_t)map_get(&map->positions, key);

	position.id = (uint32_t)map->positions.count + 1;
	if (!kept && (kept = keep(map, &position, sizeof(position))))
		map->failed |= !map_set(&map->positions, key, (uintptr_t)kept);
	return map->failed ? NULL : kept;
}

const struct position *position_at(struct line_map *map, uint32_t module, uint64_t offset)
{
	const struct source_function *function = compiled_function(map, module, offset);
	const struct module_build *build = build_of(map, module);
	const struct position *position = NULL;

	map->frames.count = 0;
	if (build)
		map->failed |= !line_table_frames(build->lines, file_address(map, module, offset),
		                                  &map->frames);
	if (!map->frames.count)
		return intern_position(map, (struct position){ .function = function });
	FOR_EACH(frame, &map->frames) {
		struct source_file *file =
			frame->place.line ? file_of(map, module, &frame->place) : NULL;

		if (position)
			function = cached_function(map, &map->inlined_functions, frame->key, module,
			                           frame);
		position = intern_position(map, (struct position){ 0, function, file,
		                                                   file ? frame->place.line : 0,
		                                                   position });
	}
	return position;
}

bool locate_definition(struct line_map *map, uint32_t id, struct definition *definition)
{
	const struct trace_function *function = view_function(map->view, id);

	*definition = (struct definition){ function->source ? function->source : "", function->line,
		                           NULL };
	if (!id || !has_own_code(view_trace(map->view), function))
		return true;

	const struct position *entry = position_at(map, function->module, function->offset);
	const struct source_function *found = entry ? outermost(entry)->function : NULL;
	if (found && found->file)
		*definition = (struct definition){ found->file->path, found->line, found->file };
	return entry != NULL;
}

bool list_code_rows(struct line_map *map, struct extent extent, code_row_list *rows)
{
	const struct module_build *build = build_of(map, extent.module);
	uint64_t base = file_address(map, extent.module, 0);

	rows->count = 0;
	if (!build)
		return !map->failed;
	if (!line_table_rows(build->lines, base + extent.start, base + extent.end, &map->rows))
		return false;
	FOR_EACH(row, &map->rows)
		if (!ARRAY_PUSH(rows, (struct code_row){ row->address - base,
		                                         file_of(map, extent.module, &row->place),
		                                         row->place.line, row->is_statement }))
			return false;
	return !map->failed;
}

/* Names the target of a call, or of a jump that leaves the function. */
static const char *instruction_text(struct line_map *map, struct extent extent,
                                    const struct listed_instruction *instruction)
{
	uint64_t offset = instruction->target - file_address(map, extent.module, 0);
	struct extent other;
	const char *symbol = instruction->target && (offset < extent.start || offset >= extent.end)
	                             ? find_symbol(map, extent.module, offset, &other)
	                             : NULL;
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	if (!symbol)
		return instruction->text;
	put_demangled(&name, symbol, view_settings(map->view)->demangling);
	buffer_printf(&text, "%s <", instruction->text);
	put_printable(&text, name.data, name.size);
	buffer_put_byte(&text, '>');
	return keep_text(map, &text);
}

bool list_instructions(struct line_map *map, struct extent extent, code_line_list *lines)
{
	const struct module_build *build = build_of(map, extent.module);
	uint64_t base = file_address(map, extent.module, 0);
	instruction_list instructions = { 0 };

	lines->count = 0;
	if (build)
		map->failed |= !disassemble_range(build->code, base + extent.start,
		                                  base + extent.end, &instructions, &map->pool);
	FOR_EACH(instruction, &instructions) {
		struct code_line line = { instruction->address - base,
			                  instruction_text(map, extent, instruction) };

		map->failed |= !ARRAY_PUSH(lines, line);
	}
	free(instructions.items);
	return !map->failed;
}

bool has_source_text(struct line_map *map, struct source_file *file)
{
	return file && source_file_read(file, map->directory) == SOURCE_FOUND;
}

bool lacks_all_lines(const struct line_map *map, uint32_t module)
{
	return map->modules[module].is_open && !map->modules[module].has_lines;
}

void put_missing_lines(struct buffer *out, const struct line_map *map, uint32_t id)
{
	const struct mapped_module *module = &map->modules[id];
	const char *path = module_path(map, id);
	AUTO_BUFFER struct buffer line = { 0 };

	if (module->build.state != BUILD_FOUND)
		buffer_printf(&line,
		              "%s %s, so its lines are not known; put the build that ran into a "
		              "directory, and name that with --with-syms",
		              path,
		              module->build.state == BUILD_MISSING
		                      ? "is not on this machine"
		                      : "has changed since the recording");
	else if (has_debug_gap(module->build.info))
		put_debug_gap(&line, module->build.info, path);
	else
		buffer_printf(&line,
		              "%s has no line numbers for this code; build it with -g, or install "
		              "its debug file",
		              file_name(path));
	put_printable(out, line.data, line.size);
	buffer_put_byte(out, '\n');
}

void put_unread_sources(struct buffer *out, const struct line_map *map, enum source_state state,
                        const struct source_file *first)
{
	size_t count = 0;

	FOR_EACH(file, &map->files) {
		if ((*file)->state == state) {
			first = first ? first : *file;
			count++;
		}
	}
	if (!count)
		return;
	put_printable(out, first->path, strlen(first->path));
	if (count > 1)
		buffer_printf(out, " and %zu more", count - 1);
	if (state == SOURCE_CHANGED)
		buffer_printf(out, " %s changed after the build, and %s left out",
		              count > 1 ? "were" : "was", count > 1 ? "are" : "is");
	else
		buffer_put_text(out, " cannot be read");
	buffer_put_text(out, "; --source-dir names a directory with the sources that ran\n");
}
