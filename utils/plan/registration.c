#include "plan/registration.h"

#include "filter/condition.h"
#include "format/lock_functions.h"
#include "format/value.h"
#include "plan/selection.h"
#include "plan/values/call_site.h"
#include "symbols/debug_info.h"

/* Gathers functions for one call of write_functions(). */
struct registration {
	struct planner *planner;
	struct module *module;
	ARRAY(struct trace_function) functions;
	struct pool strings;
	bool failed;
};

static bool wants_values(const struct verdict *verdict)
{
	return verdict->value_count || verdict->wants_automatic_arguments ||
	       verdict->wants_automatic_result;
}

/* The recorded type comes first, since a reader knows no other. */
static void settle_condition(struct planner *planner, struct traced_function *traced,
                             const struct callee *callee)
{
	struct condition *condition = &traced->rule.condition;

	if (!(traced->rule.actions & ACTION_CONDITION))
		return;

	const struct parameter *recorded =
		tested_parameter(traced->spec ? &traced->spec->signature : NULL, condition);
	const struct value_type *type = recorded ? recorded->type
	                                         : described_argument(&planner->arguments, callee,
	                                                              condition->argument + 1U);
	if (type)
		fit_condition(condition, type);
}

/* Such calls are mostly tiny, and the few others are what users look for. */
static bool may_wait(const char *name)
{
	return strstr(name, "wait") || (strstr(name, "lock") && !strstr(name, "unlock") &&
	                                !strstr(name, "clock") && !strstr(name, "block"));
}

static void add_function(struct registration *batch, struct trace_function record,
                         const struct verdict *verdict, const struct callee *callee)
{
	struct planner *planner = batch->planner;
	struct traced_function traced = { .rule = verdict->rule };

	if (callee && wants_values(verdict))
		traced.spec = plan_values(&planner->arguments, verdict, callee);
	if (verdict->rule.actions & ACTION_CALLSITE) {
		traced.spec = spec_with_call_site(batch->module->file, traced.spec,
		                                  planner->arguments.max_string);
		batch->failed |= !traced.spec;
	}
	if (callee)
		settle_condition(planner, &traced, callee);
	traced.is_lock = traced.spec && lock_function_named(record.name);
	traced.is_library_call = record.flags & TRACE_LIBRARY_CALL;
	traced.stays_timed = verdict->is_named || (traced.is_library_call && may_wait(record.name));
	record.module = batch->module->trace_id - 1;
	record.signature = traced.spec ? &traced.spec->signature : NULL;
	batch->failed |= !ARRAY_PUSH(&batch->functions, record) ||
	                 !function_table_add(&planner->functions, &traced);
}

static void find_source(struct registration *batch, const struct symbol *function,
                        struct trace_function *record)
{
	struct debug_info *info = module_debug_info(batch->module->file);
	struct source_place place =
		info ? debug_info_source(info, function->address) : (struct source_place){ 0 };
	const struct listed_symbol *listed =
		module_listed_function(batch->module->file, function->address);

	batch->failed |= !info || info->failed;
	if (!place.path && listed)
		place = (struct source_place){ listed->source, listed->source_root, listed->line };
	record->source = place.path;
	record->source_root = place.root;
	record->line = place.line;
}

static void judge_local(struct planner *planner, const struct module *module,
                        const struct symbol *function, const char *source, enum hooking hooking,
                        struct verdict *verdict)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct symbol *name = function;

	do {
		struct function_facts facts = facts_of(planner, module, name, &text);

		facts.source = source;
		if (name == function)
			verdict_init(verdict, planner->settings.filter, &facts);
		if (hooking != HOOKING_NONE)
			filter_judge(planner->settings.filter, &facts, verdict);
	} while ((name = next_name(module, function, name)));
}

static void add_local_function(struct registration *batch, const struct symbol *function,
                               enum hooking hooking)
{
	struct planner *planner = batch->planner;
	struct module_file *file = batch->module->file;
	struct trace_function record = { .name = function->name,
		                         .offset = module_offset(file, function->address),
		                         .size = (uint32_t)function->size };
	struct callee callee = { function->name, file, .address = function->address };
	struct verdict verdict;

	if (planner->settings.records_sources)
		find_source(batch, function, &record);
	judge_local(planner, batch->module, function, record.source, hooking, &verdict);
	if (hooking == HOOKING_BY_NAME && wants_values(&verdict))
		refuse_values(&planner->arguments, &verdict, &callee);
	add_function(batch, record, &verdict,
	             hooking == HOOKING_COMPILED || hooking == HOOKING_PATCH ? &callee : NULL);
}

/* Returns the first id, or 0. */
static uint32_t finish(struct registration *batch)
{
	struct planner *planner = batch->planner;
	uint32_t first = batch->failed || argument_planner_failed(&planner->arguments)
	                         ? 0
	                         : write_functions(planner->trace, batch->functions.items,
	                                           batch->functions.count);

	planner->is_out_of_ids |= !first;
	planner->functions.count = MIN(planner->functions.count, planner->trace->function_count);
	free(batch->functions.items);
	pool_free(&batch->strings);
	return first;
}

bool register_functions(struct planner *planner, struct module *module)
{
	const symbol_list *functions = &module->file->symbols.functions;

	if (module->first_function)
		return true;

	struct registration batch = { .planner = planner, .module = module };
	FOR_EACH(function, functions)
		add_local_function(&batch, function,
		                   module->choices[function - functions->items].hooking);
	module->first_function = finish(&batch);
	return module->first_function != 0;
}

uint32_t register_stray_function(struct planner *planner, struct module *module,
                                 const struct symbol *function)
{
	struct registration batch = { .planner = planner, .module = module };

	add_local_function(&batch, function, HOOKING_BY_NAME);
	return finish(&batch);
}

struct module *find_definition(const struct neighbours *neighbours, const char *name,
                               uint64_t *address)
{
	uint32_t hash = (uint32_t)elf_gnu_hash(name);

	for (size_t i = 0; i < neighbours->count; i++)
		if ((*address = elf_file_export_by_hash(neighbours->modules[i]->file->elf, name,
		                                        hash)))
			return neighbours->modules[i];
	return NULL;
}

enum {
	LINKAGE_ENTRY_SIZE = 16
};

static const char *library_name(const struct callee *callee)
{
	return callee->file ? file_name(callee->file->path) : "";
}

static struct callee judge_import(struct planner *planner, const struct module *module,
                                  const struct import *import, const struct neighbours *neighbours,
                                  struct verdict *verdict)
{
	struct symbol symbol = { import->slot, LINKAGE_ENTRY_SIZE, import->name, NULL, 0, 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct function_facts facts = facts_of(planner, module, &symbol, &text);
	struct callee callee = { .name = import->name, .caller = module->file };
	const struct module *home = find_definition(neighbours, import->name, &callee.address);

	callee.file = home ? home->file : NULL;
	facts.library = library_name(&callee);
	verdict_init(verdict, planner->settings.filter, &facts);
	filter_judge(planner->settings.filter, &facts, verdict);
	return callee;
}

bool register_imports(struct planner *planner, struct module *module,
                      const struct neighbours *neighbours)
{
	if (module->first_import)
		return true;

	struct registration batch = { .planner = planner, .module = module };
	FOR_EACH(import, &module->file->imports) {
		struct verdict verdict;
		struct callee callee = judge_import(planner, module, import, neighbours, &verdict);

		add_function(&batch,
		             (struct trace_function){
				     .name = import->name,
				     .library = library_name(&callee),
				     .offset = module_offset(module->file, import->slot),
				     .size = LINKAGE_ENTRY_SIZE,
				     .flags = TRACE_LIBRARY_CALL },
		             &verdict, &callee);
	}
	module->first_import = finish(&batch);
	return module->first_import != 0;
}

/* What -L has said stays, since it cannot change. */
static void replace_rule(struct planner *planner, size_t id, const struct verdict *verdict,
                         const struct callee *callee)
{
	struct rule *rule = &planner->functions.items[id].rule;
	uint32_t elsewhere = rule->actions & ACTION_ELSEWHERE;

	*rule = verdict->rule;
	rule->actions = (rule->actions & ~(uint32_t)ACTION_ELSEWHERE) | elsewhere;
	settle_condition(planner, &planner->functions.items[id], callee);
}

void judge_functions_again(struct planner *planner)
{
	struct neighbours all = { planner->modules.items, planner->modules.count, false };
	struct verdict verdict;

	planner->settings.filter->actions_in_effect = 0;
	FOR_EACH(entry, &planner->modules) {
		const struct module *module = *entry;
		struct module_file *file = module->file;

		for (size_t i = 0; module->first_function && i < file->symbols.functions.count;
		     i++) {
			const struct symbol *function = &file->symbols.functions.items[i];

			judge_local(planner, module, function, NULL, module->choices[i].hooking,
			            &verdict);
			replace_rule(planner, module->first_function + i, &verdict,
			             &(struct callee){ function->name, file,
			                               .address = function->address });
		}
		for (size_t i = 0; module->first_import && i < file->imports.count; i++) {
			struct callee callee = judge_import(
				planner, module, &file->imports.items[i], &all, &verdict);

			replace_rule(planner, module->first_import + i, &verdict, &callee);
		}
	}
}
