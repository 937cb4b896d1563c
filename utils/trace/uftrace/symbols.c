/* The .sym and .dbg files, and the way from an address to a symbol. */

#include "trace/uftrace/data.h"

#define FUNCTION_TYPES "TtwWP"
#define END_MARKER '?'

uint32_t add_function(struct uftrace_data *data, struct trace_function function)
{
	struct trace *trace = data->trace;

	function.library = function.source = "";
	return function.name && trace->functions.count < MAX_FUNCTIONS &&
	                       ARRAY_PUSH(&trace->functions, function)
	               ? (uint32_t)trace->functions.count - 1
	               : 0;
}

/* "ADDRESS [SIZE] TYPE NAME". Without a size, a symbol ends where the next line's starts. */
static bool take_symbol(struct uftrace_data *data, struct symbol_file *file, char *line)
{
	char *rest;
	struct symbol_line symbol = { .offset = strtoull(line, &rest, 16) };

	if (rest == line || strnlen(rest, 4) < 4)
		return true;
	if (rest[2] != ' ')
		symbol.size = strtoull(rest, &rest, 16);
	if (strnlen(rest, 4) < 4)
		return true;

	struct symbol_line *last = file->symbols.count ? &ARRAY_LAST(&file->symbols) : NULL;
	if (last && !last->size && last->offset < symbol.offset) {
		last->size = symbol.offset - last->offset;
		if (last->function)
			data->trace->functions.items[last->function].size = (uint32_t)last->size;
	}
	if (rest[1] == END_MARKER || (last && last->offset >= symbol.offset))
		return true;
	symbol.name = rest + 3;
	rest[3 + strcspn(symbol.name, "\t")] = '\0';
	if (strchr(FUNCTION_TYPES, rest[1]))
		symbol.function = add_function(
			data, (struct trace_function){ .name = symbol.name,
		                                       .module = file->module,
		                                       .offset = symbol.offset,
		                                       .size = (uint32_t)symbol.size,
		                                       .flags = rest[1] == 'P' ? TRACE_LIBRARY_CALL
		                                                               : 0 });
	return ARRAY_PUSH(&file->symbols, symbol);
}

static struct symbol_line *symbol_at(const struct symbol_file *file, uint64_t offset)
{
	size_t count = PARTITION_POINT(symbol, &file->symbols, symbol->offset <= offset);
	struct symbol_line *symbol = count ? &file->symbols.items[count - 1] : NULL;

	return symbol && offset - symbol->offset < symbol->size ? symbol : NULL;
}

static bool take_debug_lines(struct uftrace_data *data, struct symbol_file *file, char *text)
{
	struct symbol_line *symbol = NULL;

	for (char *line, *rest; (line = next_line(&text));) {
		if ((rest = after(line, "E: ")) && !note_enums(&file->enums, rest))
			return false;
		if ((rest = after(line, "F: ")))
			symbol = symbol_at(file, strtoull(rest, NULL, 16));
		if (!symbol || !symbol->function)
			continue;
		if ((rest = after(line, "A: ")) || (rest = after(line, "R: ")))
			symbol->specs[*line == 'R'] = rest;
		if ((rest = after(line, "L: "))) {
			struct trace_function *function =
				&data->trace->functions.items[symbol->function];

			function->line = (uint32_t)strtoul(rest, &rest, 10);
			function->source = rest + strspn(rest, " ");
		}
	}
	return true;
}

static bool load_symbol_file(struct uftrace_data *data, const char *name)
{
	struct trace *trace = data->trace;
	char *text = read_whole_file(data, name, NULL);
	char *stem = pool_printf(&trace->pool, "%.*s", (int)(strlen(name) - strlen(".sym")), name);
	char *debug_name = stem ? pool_printf(&trace->pool, "%s.dbg", stem) : NULL;
	struct symbol_file *file = pool_alloc(&trace->pool, sizeof(*file));
	struct trace_module module = { stem, "" };

	if (!debug_name || !file || !ARRAY_PUSH(&data->symbol_files, file))
		return false;
	file->module = (uint32_t)trace->modules.count;
	for (char *line, *rest; (line = next_line(&text));) {
		if ((rest = after(line, "# path name: ")))
			module.path = rest;
		else if ((rest = after(line, "# build-id: ")))
			module.build_id = rest;
		else if (!take_symbol(data, file, line))
			return false;
	}
	return ARRAY_PUSH(&trace->modules, module) &&
	       string_map_set(&data->files_by_path, module.path, (uintptr_t)file) &&
	       string_map_set(&data->files_by_name, stem, (uintptr_t)file) &&
	       take_debug_lines(data, file, read_whole_file(data, debug_name, NULL));
}

bool load_symbol_files(struct uftrace_data *data)
{
	return for_each_file(data, "*.sym", load_symbol_file);
}

bool add_mapping(struct uftrace_data *data, struct session *session, const char *path,
                 struct mapping mapping)
{
	uint64_t file = string_map_get(&data->files_by_path, path);

	mapping.file = (struct symbol_file *)(uintptr_t)(file ? file
	                                                      : string_map_get(&data->files_by_name,
	                                                                       file_name(path)));
	if (!mapping.file || !mapping.file->symbols.count)
		return !equals(path, session->path) ||
		       trace_warn(data->trace,
		                  "%s has no symbols of %s, so its functions have no names",
		                  data->trace->path, path);
	if (!mapping.end)
		mapping.end = mapping.start + ARRAY_LAST(&mapping.file->symbols).offset +
		              ARRAY_LAST(&mapping.file->symbols).size;
	return ARRAY_PUSH(&session->mappings, mapping) &&
	       ARRAY_PUSH(&data->trace->loads,
	                  (struct trace_load){ session->id, mapping.file->module, mapping.since,
	                                       mapping.start });
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
	return mapping->start <= address && address < mapping->end;
}

static const struct mapping *mapping_at(const struct session *session, uint64_t address,
                                        uint64_t time)
{
	const struct mapping *mappings = session->mappings.items;
	size_t end = PARTITION_POINT(mapping, &session->mappings, mapping->since <= time),
	       first = 0;

	for (; first < end && !mappings[first].since; first++)
		if (holds(&mappings[first], address))
			return &mappings[first];
	/* A library may take the place of an unloaded one. */
	while (end-- > first)
		if (holds(&mappings[end], address))
			return &mappings[end];
	return NULL;
}

const struct symbol_line *find_symbol(const struct session *session, uint64_t address,
                                      uint64_t time, struct symbol_file **file)
{
	const struct mapping *mapping = mapping_at(session, address, time);

	*file = mapping ? mapping->file : NULL;
	return mapping ? symbol_at(mapping->file, address - mapping->start) : NULL;
}
