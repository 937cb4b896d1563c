/*
 * Calls into other modules. What is patched is each instruction that goes through the GOT, PLT
 * entries included. The slots stay as they are: programs compare the addresses in them, and lazy
 * binding overwrites them.
 */
#include "code/arch.h"
#include "plan/draft.h"
#include "plan/registration.h"
#include "plan/selection.h"
#include "scan.h"

/* The C runtime's own plumbing, which no source line calls. */
static bool is_plumbing(const char *name)
{
	static const char *const names[] = { "__libc_start_main",
		                             "__cxa_finalize",
		                             "__gmon_start__",
		                             "_mcleanup",
		                             "__tls_get_addr",
		                             "_ITM_registerTMCloneTable",
		                             "_ITM_deregisterTMCloneTable" };

	return hook_named(name) != HOOK_COUNT || is_one_of(name, names, COUNT_OF(names));
}

static enum hooking hooking_at_home(const struct draft *draft, const struct import *import)
{
	uint64_t address;
	const struct module *home = find_definition(draft->neighbours, import->name, &address);

	if (!home || !has_hooks_among(home, draft->neighbours))
		return HOOKING_NONE;

	FOR_EACH(ifunc, &home->file->symbols.ifuncs)
		if (ifunc->resolver == address && ifunc->version)
			address = ifunc->version;

	const symbol_list *functions = &home->file->symbols.functions;
	const struct symbol *function = symbol_at(functions, address);
	const struct choice *choice = function ? &home->choices[function - functions->items] : NULL;
	return choice && choice->is_recorded && !choice->refusal ? choice->hooking : HOOKING_NONE;
}

static bool is_of_python_itself(const struct draft *draft, const struct import *import)
{
	uint64_t address;
	const struct module *home = find_definition(draft->neighbours, import->name, &address);

	return home && home->file->is_python_itself;
}

static void draft_import(struct draft *draft, size_t index)
{
	const struct import *import = &draft->module->file->imports.items[index];
	struct plan_function *function = &draft->functions.items[draft->local_count + index];
	uint32_t id = draft->module->first_import + (uint32_t)index;
	enum hooking hooking = hooking_at_home(draft, import);

	draft->is_hooked_elsewhere[index] = hooking && hooking != HOOKING_BY_NAME;
	/* Tracing the call of a function that is hooked itself would count it twice. */
	if (!draft->traces_library_calls || hooking || is_plumbing(import->name) ||
	    !can_matter(draft->planner, id) || is_of_python_itself(draft, import))
		return;
	draft_describe(draft, function, id);
	function->flags |= FUNCTION_ENDS_AT_CALLER | FUNCTION_MAKES_TAIL_CALLS;
	draft->planner->functions.items[id].makes_tail_calls = true;
	draft->planner->functions.items[id].is_traced_import = true;
}

void draft_imports(struct draft *draft)
{
	size_t count = draft->module->file->imports.count;

	if (!draft->is_mapped_whole)
		return;
	draft->traces_library_calls =
		draft->traces_library_calls &&
		register_imports(draft->planner, draft->module, draft->neighbours);
	draft->is_hooked_elsewhere = calloc(count + 1, sizeof(bool));
	draft->failed |= !draft->is_hooked_elsewhere ||
	                 !ARRAY_EXTEND(&draft->functions, draft->local_count + count);
	for (size_t i = 0; !draft->failed && i < count; i++)
		draft_import(draft, i);
}

uint32_t draft_import_at(const struct draft *draft, uint32_t slot)
{
	const struct module_file *file = draft->module->file;
	const struct import *import = module_import_at(file, file->elf->lowest_address + slot);

	return import ? (uint32_t)(draft->local_count + (size_t)(import - file->imports.items))
	              : NO_FUNCTION;
}

uint32_t import_behind(const struct draft *draft, const struct transfer *transfer, uint32_t *slot)
{
	const struct rewriter *rewriter = &draft->rewriter;
	uint32_t end = transfer->at + transfer->size;

	if (transfer->flow <= FLOW_BRANCH) {
		*slot = linkage_entry_slot(code_map_segment_at(&draft->map, transfer->target),
		                           transfer->target);
		return *slot ? draft_import_at(draft, *slot) : NO_FUNCTION;
	}

	size_t position =
		PARTITION_POINT(reroute, &rewriter->reroutes, reroute->reference.end < end);
	*slot = position < rewriter->reroutes.count &&
	                        rewriter->reroutes.items[position].reference.end == end
	                ? rewriter->reroutes.items[position].reference.target
	                : transfer->target;
	return *slot ? draft_import_at(draft, *slot) : NO_FUNCTION;
}

/* Compilers move the load out of a loop, and call through the register. A retpoline needs it. */
static bool can_reroute(const struct draft *draft, const struct code *code,
                        const struct reference *reference)
{
	const struct extent *host = code_map_function_at(&draft->map, reference->at);

	if (reference->kind != REFERENCE_SLOT_LOAD)
		return true;
	return host ? is_loaded_only_to_call(code, host->start, host->end, reference->at)
	            : linkage_entry_slot(code, reference->at) == reference->target;
}

/*
 * Under RTLD_DEEPBIND or dlmopen(), a library finds libc's empty hooks of -finstrument-functions
 * before the runtime's. Any other definition is the program's own profiler.
 */
static bool must_bind_hook(const struct draft *draft, const char *name)
{
	const struct neighbours *neighbours = draft->neighbours;

	if (hook_named(name) != HOOK_CYG_ENTER && hook_named(name) != HOOK_CYG_EXIT)
		return false;
	for (size_t i = 0; i < neighbours->count; i++)
		if (!neighbours->modules[i]->file->is_libc &&
		    elf_file_export(neighbours->modules[i]->file->elf, name))
			return false;
	return true;
}

static bool may_bind_hooks(const struct draft *draft)
{
	return draft->has_hooks && draft->module->file->imports_hooks &&
	       !draft->module->is_executable && !draft->planner->settings.is_attached;
}

static uint32_t put_thunk_for(struct draft *draft, const struct code *code,
                              const struct reference *reference, uint32_t function, uint32_t *site)
{
	const struct plan_function *planned = &draft->functions.items[function];
	const char *name = draft->module->file->imports.items[function - draft->local_count].name;

	if (!planned->id)
		return put_hook_thunk(&draft->edit, code, reference,
		                      shared_site(&draft->edit, SITE_MCOUNT + hook_named(name)));
	if (!*site)
		*site = 1 + add_site(&draft->edit, SITE_ENTRY, function,
		                     planned->may_be_ordered ? SITE_MAY_BE_ORDERED : 0);
	return put_library_thunk(&draft->edit, code, reference, *site - 1, planned->id);
}

/* `sites` has each import's site, plus 1. */
static void reroute(struct draft *draft, const struct code *code, const struct reference *reference,
                    uint32_t *sites)
{
	uint32_t function = draft_import_at(draft, reference->target);
	size_t import = function - draft->local_count;

	if (function == NO_FUNCTION ||
	    !(draft->functions.items[function].id ||
	      (may_bind_hooks(draft) &&
	       must_bind_hook(draft, draft->module->file->imports.items[import].name))) ||
	    !can_reroute(draft, code, reference))
		return;

	uint32_t thunk = put_thunk_for(draft, code, reference, function, &sites[import]);
	draft->failed |= !ARRAY_PUSH(&draft->rewriter.reroutes,
	                             (struct reroute){ *reference, thunk, function });
}

void draft_library_calls(struct draft *draft)
{
	if (!draft->traces_library_calls && !may_bind_hooks(draft))
		return;

	AUTO_FREE uint32_t *sites = calloc(draft->module->file->imports.count, sizeof(*sites));
	draft->failed |= !sites;
	FOR_EACH(code, &draft->map.segments)
		FOR_EACH_REFERENCE(reference, code,
		                   REFERENCE_SLOT_CALL | REFERENCE_SLOT_JUMP | REFERENCE_SLOT_LOAD)
			if (sites)
				reroute(draft, code, &reference, sites);
}
