#include "read/late_symbols.h"

#include "read/scan.h"
#include "read/trace_private.h"
#include "symbols/symbol_directory.h"

struct module_state {
	struct symbol_listing listing;
	bool is_sought, is_fetched, lacked_names, got_names;
};

static bool has_code(const struct trace *trace, const struct trace_function *function)
{
	return function->name && function->size && function->kind != KIND_LIBRARY_CALL &&
	       function->module < trace->modules.count &&
	       trace->modules.items[function->module].path;
}

static bool is_unnamed(const struct trace *trace, const struct trace_function *function)
{
	const char *module = file_name(trace->modules.items[function->module].path);

	return starts_with(function->name, module) &&
	       starts_with(function->name + strlen(module), "+0x");
}

static int by_offset(const void *left, const void *right)
{
	return COMPARE(((const struct listed_symbol *)left)->offset,
	               ((const struct listed_symbol *)right)->offset);
}

/* Takes the names that another trace has for the functions of that module. */
static bool list_traced_functions(struct symbol_listing *listing, const struct trace *other,
                                  const struct symbol_search *search)
{
	FOR_EACH(function, &other->functions) {
		if (!has_code(other, function) || is_unnamed(other, function))
			continue;

		const struct trace_module *module = &other->modules.items[function->module];
		if (!equals(module->build_id, search->build_id) ||
		    (!*search->build_id &&
		     !equals(file_name(module->path), file_name(search->path))))
			continue;

		struct listed_symbol symbol = {
			.offset = function->offset,
			.size = function->size,
			.name = pool_string(search->pool, function->name),
			.source = *function->source ? pool_string(search->pool, function->source)
			                            : NULL,
			.source_root = function->source_root,
			.line = function->line,
			.kind = LISTED_FUNCTION,
			.has_size = true,
		};
		if (!symbol.name || !ARRAY_PUSH(&listing->symbols, symbol))
			return false;
	}
	ARRAY_SORT(&listing->symbols, by_offset);
	return true;
}

/* NULL unless the directory of --with-syms is itself a trace. */
static struct trace *open_symbol_trace(const struct trace *trace)
{
	struct trace *other = trace->symbol_directory ? trace_create(trace->source) : NULL;

	if (other)
		other->path = trace->symbol_directory;
	if (other && scan_trace(other, &(struct error){ "" }) == 0)
		return other;
	trace_close(other);
	return NULL;
}

/* Without a build id, only the functions' addresses can show that a file is of another build. */
static bool seek_listing(struct trace *trace, const struct trace *other,
                         const struct trace_function *function, struct module_state *state)
{
	const struct trace_module *module = &trace->modules.items[function->module];
	struct symbol_search search = { trace->symbol_directory, module->path, module->build_id,
		                        &trace->pool };

	if (search.directory && !state->is_sought && !find_listing(&state->listing, &search))
		return false;
	if (other && !state->is_sought && !state->listing.symbols.count &&
	    !list_traced_functions(&state->listing, other, &search))
		return false;
	state->is_sought = true;
	if (!state->listing.symbols.count && !state->is_fetched && is_unnamed(trace, function)) {
		state->is_fetched = true;
		if (!fetch_listing(&state->listing, &search))
			return false;
	}
	if (!*module->build_id && listing_cuts(&state->listing, function->offset, function->size))
		listing_free(&state->listing);
	return true;
}

static void complete_function(struct trace *trace, struct trace_function *function,
                              struct module_state *state)
{
	const struct listed_symbol *symbol = listed_at(&state->listing, function->offset);
	bool lacks_name = is_unnamed(trace, function);

	state->lacked_names |= lacks_name;
	/* A list without sizes may leave functions out, and then their neighbours seem larger. */
	if (!symbol || symbol->kind != LISTED_FUNCTION ||
	    (!symbol->has_size && symbol->offset != function->offset))
		return;
	state->got_names |= lacks_name;
	trace->has_late_symbols = true;
	if (lacks_name)
		function->name = symbol->name;
	if (symbol->source && !*function->source) {
		function->source = symbol->source;
		function->source_root = symbol->source_root;
		function->line = symbol->line;
	}
}

bool take_late_symbols(struct trace *trace)
{
	AUTO_FREE struct module_state *states = calloc(trace->modules.count + 1, sizeof(*states));
	struct trace *other = open_symbol_trace(trace);
	bool is_fine = states != NULL;

	FOR_EACH(function, &trace->functions)
		if (is_fine && has_code(trace, function))
			is_fine = seek_listing(trace, other, function, &states[function->module]);
	trace_close(other);
	FOR_EACH(function, &trace->functions)
		if (is_fine && has_code(trace, function))
			complete_function(trace, function, &states[function->module]);
	for (size_t i = 0; states && i < trace->modules.count; i++) {
		if (is_fine && trace->symbol_directory && states[i].lacked_names &&
		    !states[i].got_names)
			is_fine = trace_warn(trace, NO_SYMBOLS_THERE, trace->symbol_directory,
			                     file_name(trace->modules.items[i].path));
		listing_free(&states[i].listing);
	}
	return is_fine;
}
