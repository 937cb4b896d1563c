/*
 * Calls into other modules. What is patched is each instruction that goes through the GOT, PLT
 * entries included. The slots stay as they are: programs compare the addresses in them, and lazy
 * binding overwrites them.
 */
#include "plan/draft.h"
#include "plan/probes.h"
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

/* Tracing the call as well would count it twice. */
static bool is_hooked_itself(const struct module *home, uint64_t address)
{
	const symbol_list *functions = &home->file->symbols.functions;
	const struct symbol *function = home->choices ? symbol_at(functions, address) : NULL;
	const struct choice *choice = function ? &home->choices[function - functions->items] : NULL;

	return choice && choice->hooking && choice->is_recorded && !choice->refusal;
}

static bool needs_its_caller(const struct module *home, uint64_t address)
{
	FOR_EACH(landmark, &home->file->landmarks)
		if (landmark->address == address && landmark->kind == LANDMARK_ROLE &&
		    landmark->value == ROLE_NEEDS_CALLER)
			return true;
	return false;
}

static uint32_t library_call_at(void *context, uint32_t slot)
{
	const struct draft *draft = context;
	const struct module_file *file = draft->module->file;
	const struct import *import =
		draft->traces_library_calls
			? module_import_at(file, file->elf->lowest_address + slot)
			: NULL;
	size_t index = import ? draft->local_count + (size_t)(import - file->imports.items) : 0;

	return import && draft->functions.items[index].id ? (uint32_t)index + 1 : 0;
}

void draft_imports(struct draft *draft)
{
	struct module *module = draft->module;
	const import_list *imports = &module->file->imports;

	draft->edit.library_call_at = library_call_at;
	draft->edit.context = draft;
	draft->traces_library_calls =
		draft->traces_library_calls &&
		register_imports(draft->planner, module, draft->neighbours) &&
		ARRAY_EXTEND(&draft->functions, draft->local_count + imports->count);
	for (size_t i = 0; draft->traces_library_calls && i < imports->count; i++) {
		struct plan_function *function = &draft->functions.items[draft->local_count + i];
		uint32_t id = module->first_import + (uint32_t)i;
		uint64_t address;
		const struct module *home =
			find_definition(draft->neighbours, imports->items[i].name, &address);

		if (is_plumbing(imports->items[i].name) || !can_matter(draft->planner, id) ||
		    (home && is_hooked_itself(home, address)))
			continue;
		draft_describe(draft, function, id);
		function->helper = module_offset(module->file, imports->items[i].slot);
		function->flags |=
			home && needs_its_caller(home, address) ? FUNCTION_KEEPS_RETURN : 0;
	}
}

void draft_library_calls(struct draft *draft, const struct code *code)
{
	struct module_file *file = draft->module->file;
	const symbol_list *functions = &file->symbols.functions;

	FOR_EACH_REFERENCE(reference, code,
	                   REFERENCE_SLOT_CALL | REFERENCE_SLOT_JUMP | REFERENCE_SLOT_LOAD) {
		uint32_t function = library_call_at(draft, reference.target);

		if (!function || !module_symbols(file, false) ||
		    is_moved_for_probe(draft, reference.at, reference.end))
			continue;

		const struct symbol *host =
			symbol_at(functions, file->elf->lowest_address + reference.at);
		size_t first_patch = draft->edit.patches.count;
		if (host && draft->local_count &&
		    reference.at < draft->functions.items[host - functions->items].head_end)
			continue;

		struct code host_code = host ? function_code(file, code, host) : (struct code){ 0 };
		patch_library_call(&draft->edit, draft->planner->disassembler, code, &host_code,
		                   &reference, function - 1);
		draft_assign_patches(draft, first_patch, function - 1);
	}
}
