#include "plan/counted_lines.h"

#include "plan/selection.h"
#include "symbols/demangle.h"

static bool is_chosen(const struct draft *draft, const struct symbol *function, bool is_program,
                      struct buffer *text)
{
	struct filter *patterns = draft->planner->settings.line_patterns;
	bool is_wanted = false;

	for (const struct symbol *name = function; name;
	     name = next_name(draft->module, function, name)) {
		text->size = 0;
		put_function_name(text, name->name,
		                  filter_needs_names(patterns) ? DEMANGLE_SIMPLE : DEMANGLE_NONE);
		is_wanted |= filter_patching(patterns,
		                             &(struct function_facts){
						     .name = buffer_text(text),
						     .symbol = name->name,
						     .module = file_name(draft->module->file->path),
						     .is_in_executable = is_program,
					     }) == PATCH_WANTED;
	}
	return is_wanted;
}

/* A pattern without a module is for the program's own code, which is what has hooks by default. */
void choose_counted_lines(struct draft *draft)
{
	const struct plan_settings *settings = &draft->planner->settings;
	struct module *module = draft->module;
	const symbol_list *functions = &module->file->symbols.functions;
	bool is_program = draft->has_hooks || (module->is_executable &&
	                                       (draft->neighbours->is_patched_unasked ||
	                                        settings->patched_programs == PATCH_NO_PROGRAM));
	AUTO_BUFFER struct buffer text = { 0 };

	if (!settings->line_patterns || module->file->is_go ||
	    !filter_patches_module(settings->line_patterns, file_name(module->file->path),
	                           is_program))
		return;
	if (!make_choices(draft->planner, module)) {
		draft->failed = true;
		return;
	}
	FOR_EACH(function, functions)
		draft->counts_lines |= module->choices[function - functions->items].counts_lines =
			is_chosen(draft, function, is_program, &text);
}

static int by_reader(const void *left, const void *right)
{
	return COMPARE(((const struct table_entry *)left)->reader,
	               ((const struct table_entry *)right)->reader);
}

static bool is_dead_end(const struct draft *draft, const struct transfer *call)
{
	const struct extent *callee = code_map_function_at(&draft->map, call->target);
	uint32_t slot, import = callee ? NO_FUNCTION : import_behind(draft, call, &slot);

	if (import != NO_FUNCTION)
		return never_returns(
			draft->module->file->imports.items[import - draft->local_count].name);
	if (!callee || call->flow != FLOW_CALL || callee->is_unsound || callee->runs_off_its_end)
		return false;
	FOR_EACH_TRANSFER(transfer, &draft->map, callee)
	{
		if (transfer->flow != FLOW_CALL && transfer->flow != FLOW_INDIRECT_CALL)
			return false;
	}
	return true;
}

/* Only before a return, whose one byte may have no room for a door. */
static void find_dead_ends(const struct draft *draft, const struct extent *function)
{
	struct instruction next;

	FOR_EACH_TRANSFER(call, &draft->map, function)
	{
		call->never_returns =
			(call->flow == FLOW_CALL || call->flow == FLOW_INDIRECT_CALL) &&
			code_map_decode(&draft->map, call->at + call->size, &next) &&
			next.flow == FLOW_RETURN && is_dead_end(draft, call);
	}
}

static void count_function(struct draft *draft, struct extent *function, uint32_t owner)
{
	uint32_t first_id = draft->module->first_function;
	struct counted_code code = { first_id + owner,
		                     .name = draft_symbol_of(draft, function)->name,
		                     .is_fragment = function->is_fragment };

	/* A jump to the start passes the call of mcount again, so it has always been a call. */
	function->loops_are_calls = draft_choice_of(draft, function)->hooking == HOOKING_COMPILED;
	find_dead_ends(draft, function);
	code.refusal = flow_graph_make(&code.graph, &draft->rewriter, function,
	                               &draft->planner->edge_counter_count);
	if (code.refusal) {
		code.function = first_id + draft_index_of(draft, function);
		flow_graph_free(&code.graph);
	} else {
		draft->failed |= !flow_graph_add_cases(&code.graph, &draft->table_entries);
	}
	if (!ARRAY_PUSH(&draft->counted_code, code)) {
		draft->failed = true;
		flow_graph_free(&code.graph);
	}
}

void draft_counted_lines(struct draft *draft)
{
	const struct choice *choices = draft->module->choices;

	if (!draft->counts_lines || !draft->module->first_function)
		return;
	ARRAY_SORT(&draft->table_entries, by_reader);
	FOR_EACH(function, &draft->map.functions) {
		uint32_t index = draft_index_of(draft, function);
		uint32_t owner = choices[index].owner ? choices[index].owner - 1 : index;

		if (function->start != function->end &&
		    (choices[index].counts_lines || choices[owner].counts_lines))
			count_function(draft, function, owner);
	}
	/* As a probe's do, the patches stay in while tracing is off. */
	draft->failed |= !ARRAY_PUSH(&draft->functions,
	                             (struct plan_function){ .flags = FUNCTION_IS_PROBE });
	draft->rewriter.edge_function = (uint32_t)draft->functions.count;
}

void pass_on_counted_lines(struct draft *draft)
{
	FOR_EACH(code, &draft->counted_code) {
		if (draft->failed || !ARRAY_PUSH(&draft->planner->counted_code, *code)) {
			draft->failed = true;
			flow_graph_free(&code->graph);
		}
	}
	draft->counted_code.count = 0;
}
