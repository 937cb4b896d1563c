#include "plan/selection.h"

#include "plan/implied_names.h"
#include "plan/instrumented.h"
#include "symbols/demangle.h"
#include "symbols/python_build.h"
#include "symbols/runtimes.h"
#include "symbols/symbol_name.h"

struct function_facts facts_of(const struct planner *planner, const struct module *module,
                               const struct symbol *symbol, struct buffer *name)
{
	name->size = 0;
	put_function_name(name, symbol->name,
	                  filter_needs_names(planner->settings.filter) ? DEMANGLE_SIMPLE
	                                                               : DEMANGLE_NONE);
	return (struct function_facts){
		.name = buffer_text(name),
		.symbol = symbol->name,
		.module = file_name(module->file->path),
		.size = (uint32_t)symbol->size,
		.is_in_executable = module->is_executable,
	};
}

const struct symbol *next_name(const struct module *module, const struct symbol *function,
                               const struct symbol *name)
{
	const symbol_list *aliases = &module->file->symbols.aliases;

	if (!aliases->count)
		return NULL;
	name = name == function ? symbol_from(aliases, function->address) : name + 1;
	return name <= &ARRAY_LAST(aliases) && name->address == function->address ? name : NULL;
}

/* `usual` is for the functions that no option mentions. */
static void choose_patches(struct planner *planner, struct module *module, enum patching usual)
{
	struct filter *filter = planner->settings.filter;
	const symbol_list *functions = &module->file->symbols.functions;
	AUTO_BUFFER struct buffer text = { 0 };

	module->is_hooked_whole = true;
	FOR_EACH(function, functions) {
		struct choice *choice = &module->choices[function - functions->items];
		enum patching patching =
			usual && is_glue(function->name) ? PATCH_UNMENTIONED : usual;

		for (const struct symbol *name = function; name;
		     name = next_name(module, function, name)) {
			struct function_facts facts = facts_of(planner, module, name, &text);
			enum patching by_this_name = filter_patching(filter, &facts);

			patching = MAX(patching, by_this_name);
		}
		if (module->file->python_version && serves_python_hooks(function->name))
			patching = PATCH_UNWANTED;
		if (patching != PATCH_WANTED && module->is_hooked_whole && !module->is_executable)
			module->is_hooked_whole =
				!elf_file_export(module->file->elf, function->name);
		if (patching == PATCH_UNWANTED) {
			choice->is_recorded = false;
		} else if (patching == PATCH_WANTED && !choice->hooking &&
		           !(function->flags & SYMBOL_FRAGMENT)) {
			choice->hooking = HOOKING_PATCH;
			choice->is_recorded = module->has_hooks = true;
		}
	}
}

bool make_choices(const struct planner *planner, struct module *module)
{
	struct module_file *file = module->file;

	if (module->choices)
		return true;
	if (!module_symbols(file, true) || !add_implied_names(file))
		return false;
	FOR_EACH(entry, &file->symbols.linkage_entries)
		if (filter_names_exactly(planner->settings.filter, entry->name) &&
		    !symbol_table_admit(&file->symbols, file->elf, entry))
			return false;
	module->choices = calloc(file->symbols.functions.count + 1, sizeof(*module->choices));
	return module->choices != NULL;
}

bool select_functions(struct planner *planner, struct module *module)
{
	struct module_file *file = module->file;
	const struct filter *filter = planner->settings.filter;
	bool is_patched =
		filter_patches_module(filter, file_name(file->path), module->is_executable);

	module->is_left_alone = file->is_go && (is_patched || file->imports_hooks);
	if (file->is_go || (!file->imports_hooks && !file->is_static && !is_patched))
		return true;
	if (!make_choices(planner, module) ||
	    (!planner->settings.is_attached && !find_instrumented(module)))
		return false;
	if (is_patched || filter_has_option(filter, 'U'))
		choose_patches(planner, module, PATCH_UNMENTIONED);
	for (size_t i = 0; i < file->symbols.functions.count; i++)
		module->has_hooks |= module->choices[i].hooking != HOOKING_NONE;
	return true;
}

bool select_all_functions(struct planner *planner, struct module *module)
{
	if (module->has_hooks || module->is_patched_unasked || module->file->is_python_itself ||
	    (!module->is_executable && is_runtime_library(module->file->path)))
		return true;
	module->is_left_alone = module->file->is_go;
	if (module->file->is_go)
		return true;
	if (!make_choices(planner, module))
		return false;
	choose_patches(planner, module, PATCH_WANTED);
	module->is_patched_unasked = true;
	module->has_reported = false;
	return true;
}

bool can_matter(const struct planner *planner, uint32_t id)
{
	const struct filter *filter = planner->settings.filter;
	const struct rule *rule = &planner->functions.items[id].rule;
	bool is_too_small =
		rule->own_size < filter->root.min_size && !(filter->actions & ACTION_SIZE);

	/* Readers hide the kernel's events outside all calls, so a hidden call matters to those in
	 * it. */
	return filter->sends_filtered_roots || (rule->actions & ACTIONS_ON_OTHERS) ||
	       !(is_too_small || (rule->actions & (ACTION_HIDE | ACTION_ELSEWHERE)));
}

uint16_t observed_parts(const struct planner *planner, uint32_t id)
{
	const struct filter *filter = planner->settings.filter;

	return (planner->functions.items[id].rule.sampled_counters ? RESULT_READS : 0) |
	       (filter->variables.count ? RESULT_WATCHES_VARIABLES : 0) |
	       (filter->watches_cpu ? RESULT_WATCHES_CPU : 0);
}
