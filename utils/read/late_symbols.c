#include "read/late_symbols.h"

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

/* Without a build id, only the functions' addresses can show that a file is of another build. */
static bool seek_listing(struct trace *trace, const struct trace_function *function,
                         struct module_state *state)
{
	const struct trace_module *module = &trace->modules.items[function->module];
	struct symbol_search search = { trace->symbol_directory, module->path, module->build_id,
		                        &trace->pool };

	if (search.directory && !state->is_sought && !find_listing(&state->listing, &search))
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
	bool is_fine = states != NULL;

	FOR_EACH(function, &trace->functions)
		if (is_fine && has_code(trace, function))
			is_fine = seek_listing(trace, function, &states[function->module]);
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
