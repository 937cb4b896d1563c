/* Loads the .sym and .dbg files, and finds the symbol of an address. */

#include "read/uftrace/data.h"
#include "symbols/symbol_directory.h"

/* That of Python functions. No map has it, and their "addresses" are 1, 2, 3 and so on. */
#define FAKE_MODULE "python.fake"

uint32_t add_function(struct uftrace_data *data, struct trace_function function)
{
	struct trace *trace = data->trace;

	function.library = "";
	function.source = function.source ? function.source : "";
	return function.name && trace->functions.count < MAX_FUNCTIONS &&
	                       ARRAY_PUSH(&trace->functions, function)
	               ? (uint32_t)trace->functions.count - 1
	               : 0;
}

static int by_offset(const void *left, const void *right)
{
	return COMPARE(((const struct listed_symbol *)left)->offset,
	               ((const struct listed_symbol *)right)->offset);
}

/*
 * The functions from --with-syms replace the trace's own. The specs of the trace's functions are
 * kept, since they say how the values were stored.
 */
static bool take_late_functions(struct trace *trace, struct symbol_listing *own,
                                const struct trace_module *module)
{
	struct symbol_listing late = { 0 };
	bool is_fine =
		find_listing(&late, &(struct symbol_search){ trace->symbol_directory, module->path,
	                                                     module->build_id, &trace->pool });
	size_t kept = 0;

	FOR_EACH(symbol, &late.symbols) {
		const struct listed_symbol *same = listed_starting_at(own, symbol->offset);

		if (!same)
			continue;
		symbol->name = same->name;
		memcpy(symbol->specs, same->specs, sizeof(symbol->specs));
		if (same->source)
			*symbol = *same;
	}
	FOR_EACH(symbol, &own->symbols)
		if (!listed_starting_at(&late, symbol->offset))
			own->symbols.items[kept++] = *symbol;
	own->symbols.count = kept;
	FOR_EACH(symbol, &late.symbols)
		is_fine = is_fine && ARRAY_PUSH(&own->symbols, *symbol);
	ARRAY_SORT(&own->symbols, by_offset);
	listing_free(&late);
	return is_fine;
}

static void add_listed_functions(struct uftrace_data *data, struct symbol_file *file)
{
	FOR_EACH(symbol, &file->listing.symbols) {
		struct trace_function function = {
			.name = symbol->name,
			.source = symbol->source,
			.source_root = symbol->source_root,
			.line = symbol->line,
			.module = file->module,
			.offset = symbol->offset,
			.size = (uint32_t)symbol->size,
			.kind = symbol->kind == LISTED_IMPORT ? KIND_LIBRARY_CALL : KIND_CODE,
		};

		if (symbol->kind != LISTED_DATA)
			symbol->function = add_function(data, function);
	}
}

static bool load_symbol_file(struct uftrace_data *data, const char *name)
{
	struct trace *trace = data->trace;
	char *stem = pool_printf(&trace->pool, "%.*s", (int)(strlen(name) - strlen(".sym")), name);
	char *debug_name = stem ? pool_printf(&trace->pool, "%s.dbg", stem) : NULL;
	struct symbol_file *file = pool_alloc(&trace->pool, sizeof(*file));

	if (!debug_name || !file || !ARRAY_PUSH(&data->symbol_files, file))
		return false;

	struct symbol_listing *listing = &file->listing;
	if (!listing_take_symbols(listing, read_whole_file(data, name, NULL)))
		return false;
	if (equals(stem, FAKE_MODULE)) {
		listing->path = NULL;
		FOR_EACH(symbol, &listing->symbols)
			symbol->size = 1;
	}
	if (!listing_take_debug_lines(listing, read_whole_file(data, debug_name, NULL)))
		return false;

	struct trace_module module = { listing->path ? listing->path : stem,
		                       listing->build_id ? listing->build_id : "", 0 };
	if (trace->symbol_directory && !take_late_functions(trace, listing, &module))
		return false;
	file->module = (uint32_t)trace->modules.count;
	add_listed_functions(data, file);
	return ARRAY_PUSH(&trace->modules, module) &&
	       string_map_set(&data->files_by_path, module.path, (uintptr_t)file) &&
	       string_map_set(&data->files_by_name, stem, (uintptr_t)file);
}

bool load_symbol_files(struct uftrace_data *data)
{
	return for_each_file(data, "*.sym", load_symbol_file);
}

bool warn_of_missing_names(struct uftrace_data *data)
{
	struct trace *trace = data->trace;

	FOR_EACH(file, &data->symbol_files)
		if (trace->symbol_directory && (*file)->lacks_names &&
		    !trace_warn(trace, NO_SYMBOLS_THERE, trace->symbol_directory,
		                file_name(trace->modules.items[(*file)->module].path)))
			return false;
	return true;
}

bool add_mapping(struct uftrace_data *data, struct session *session, const char *path,
                 struct mapping mapping)
{
	uint64_t file = string_map_get(&data->files_by_path, path);

	mapping.file = (struct symbol_file *)(uintptr_t)(file ? file
	                                                      : string_map_get(&data->files_by_name,
	                                                                       file_name(path)));
	if (!mapping.file || !mapping.file->listing.symbols.count)
		return !equals(path, session->path) ||
		       trace_warn(data->trace,
		                  "%s has no symbols of %s, so its functions have no names",
		                  data->trace->path, path);
	if (!mapping.end)
		mapping.end = mapping.start + ARRAY_LAST(&mapping.file->listing.symbols).offset +
		              ARRAY_LAST(&mapping.file->listing.symbols).size;
	return ARRAY_PUSH(&session->mappings, mapping) &&
	       ARRAY_PUSH(&data->trace->loads,
	                  (struct trace_load){ session->id, mapping.file->module, mapping.since,
	                                       mapping.start });
}

bool add_python_mapping(struct uftrace_data *data, struct session *session)
{
	return !string_map_get(&data->files_by_name, FAKE_MODULE) ||
	       add_mapping(data, session, FAKE_MODULE, (struct mapping){ 0 });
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

const struct listed_symbol *find_symbol(const struct session *session, uint64_t address,
                                        uint64_t time, struct symbol_file **file)
{
	const struct mapping *mapping = mapping_at(session, address, time);

	*file = mapping ? mapping->file : NULL;
	return mapping ? listed_at(&mapping->file->listing, address - mapping->start) : NULL;
}
