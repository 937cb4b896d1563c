#include "plan/planner.h"

#include <malloc.h>

#include "base/parallel.h"
#include "base/units.h"
#include "code/arch.h"
#include "plan/allocator_sites.h"
#include "plan/counted_lines.h"
#include "plan/data_sites.h"
#include "plan/late_exits.h"
#include "plan/probes.h"
#include "plan/registration.h"
#include "plan/selection.h"
#include "plan/wait_sites.h"
#include "scan.h"
#include "symbols/demangle.h"

enum {
	MAX_COMPARED = 8
};

static void module_free(struct module *module)
{
	module_file_close(module->file);
	free(module->choices);
	map_free(&module->stray_functions);
	FOR_EACH(plan, &module->plans)
		made_plan_free(plan);
	free(module->plans.items);
	free(module);
}

void planner_free(struct planner *planner)
{
	FOR_EACH(module, &planner->modules)
		module_free(*module);
	free(planner->modules.items);
	free(planner->functions.items);
	free(planner->probes.items);
	free(planner->tail_calls.items);
	FOR_EACH(code, &planner->counted_code)
		flow_graph_free(&code->graph);
	free(planner->counted_code.items);
	map_free(&planner->jumped_to);
	argument_planner_free(&planner->arguments);
}

/*
 * Test suites and configure scripts run many copies of one program. A copy must have the same name,
 * since patterns select modules by it. Each comparison reads the file, so only a few are made.
 */
static struct module *find_module(const struct planner *planner, const char *path,
                                  const char *reachable_path, bool is_executable)
{
	struct stat identity = { 0 };
	unsigned compared = 0;

	stat(reachable_path, &identity);
	FOR_EACH(known, &planner->modules)
		if (is_same_file(&(*known)->file->elf->image.identity, &identity))
			return *known;
	for (size_t i = planner->modules.count; i-- > 0 && compared < MAX_COMPARED;) {
		struct module *known = planner->modules.items[i];
		struct file_image *image = &known->file->elf->image;

		if (image->identity.st_size != identity.st_size ||
		    known->is_executable != is_executable ||
		    !equals(file_name(known->file->path), file_name(path)))
			continue;
		if (file_image_adopt_copy(image, reachable_path))
			return known;
		compared++;
	}
	return NULL;
}

struct module *planner_open_module(struct planner *planner, const char *path,
                                   const char *reachable_path, bool is_executable,
                                   struct error *error)
{
	struct module *module = find_module(planner, path, reachable_path, is_executable);

	if (module)
		return module;
	module = calloc(1, sizeof(*module));
	if (!module) {
		fail_memory(error);
		return NULL;
	}
	module->is_executable = is_executable;
	module->file =
		module_file_open(path, reachable_path, planner->settings.symbol_directory, error);
	if (module->file && select_functions(planner, module) &&
	    ARRAY_PUSH(&planner->modules, module)) {
		module->has_marks = has_marks(module->file);
		planner->settings.filter->may_match_zones |= module->has_marks;
		planner->settings.filter->may_match_python |= module->file->python_version != 0;
		if (select_probes(planner, module))
			return module;
		fail_memory(error);
		return NULL;
	}
	if (module->file)
		fail_memory(error);
	module_free(module);
	return NULL;
}

bool planner_has_hooks(const struct neighbours *neighbours)
{
	for (size_t i = 0; i < neighbours->count; i++)
		if (has_hooks_among(neighbours->modules[i], neighbours))
			return true;
	return false;
}

static void name_module(struct planner *planner, struct module *module)
{
	const struct elf_file *elf = module->file->elf;
	const struct trace_module record = { module->file->path, elf->build_id,
		                             nanoseconds_of(elf->image.identity.st_mtim) };

	if (!module->trace_id)
		module->trace_id = 1 + write_module(planner->trace, &record);
}

static const struct landmark *find_landmark(const struct module_file *file, enum landmark_kind kind,
                                            unsigned value)
{
	FOR_EACH(landmark, &file->landmarks)
		if (landmark->kind == kind && landmark->value == value)
			return landmark;
	return NULL;
}

/* The program, or a library before libc, may have a profiler of its own. Its calls must go there.
 */
static bool has_foreign_hook(const struct module *module, const struct neighbours *neighbours)
{
	uint64_t address;

	FOR_EACH(import, &module->file->imports) {
		const struct module *home =
			hook_named(import->name) <= HOOK_FENTRY
				? find_definition(neighbours, import->name, &address)
				: NULL;

		if (home && !home->file->is_libc)
			return true;
	}
	return false;
}

static void draft_own_function(struct draft *draft, size_t index)
{
	const struct module *module = draft->module;
	const struct symbol *symbol = &module->file->symbols.functions.items[index];
	struct plan_function *function = &draft->functions.items[index];
	struct choice *choice =
		draft->has_hooks && module->first_function ? &module->choices[index] : NULL;
	uint32_t id = module->first_function + (uint32_t)index;

	function->start = module_offset(module->file, symbol->address);
	function->size = (uint32_t)symbol->size;
	if (!choice)
		return;
	function->flags = symbol->flags & SYMBOL_FRAGMENT ? FUNCTION_FRAGMENT : 0;
	if (!choice->hooking || !choice->is_recorded || choice->refusal ||
	    !can_matter(draft->planner, id))
		return;
	draft_describe(draft, function, id);
	function->flags |= FUNCTION_HOOKED;
	function->slot = choice->slot;
	function->slot_offset = choice->slot_offset;
	draft->planner->functions.items[id].is_hooked_by_name = choice->hooking == HOOKING_BY_NAME;
}

static void assign_roles(struct draft *draft)
{
	const struct module_file *file = draft->module->file;
	const symbol_list *functions = &file->symbols.functions;

	FOR_EACH(landmark, &file->landmarks) {
		const struct symbol *symbol = symbol_at(functions, landmark->address);
		const struct landmark *helper =
			find_landmark(file, LANDMARK_HELPER, landmark->value);
		bool needs_helper =
			landmark->value == ROLE_LANDING || landmark->value == ROLE_LONGJMP;

		if (landmark->kind != LANDMARK_ROLE || !symbol ||
		    symbol->address != landmark->address || (needs_helper && !helper))
			continue;

		struct plan_function *function = &draft->functions.items[symbol - functions->items];
		function->role = (uint8_t)landmark->value;
		function->helper = helper ? module_offset(file, helper->address) : 0;
	}
}

static void draft_own_functions(struct draft *draft)
{
	struct module *module = draft->module;

	bool needs_all =
		draft->is_mapped_whole || draft->late_exports.count || draft->allocators.count;

	if (module->file->is_go ||
	    (!needs_all && !module->file->landmarks.count && !module->file->is_libc))
		return;

	const struct symbol_table *symbols =
		needs_all ? module_symbols(module->file, false)
			  : module_landmark_symbols(module->file, draft_system_calls(draft));
	size_t count = symbols ? symbols->functions.count : 0;
	draft->failed |= !symbols || !ARRAY_EXTEND(&draft->functions, count);
	if (draft->failed)
		return;
	if (draft->has_hooks || draft->counts_lines)
		register_functions(draft->planner, module);
	draft->local_count = count;
	for (size_t i = 0; i < count; i++)
		draft_own_function(draft, i);
	assign_roles(draft);
}

static void put_name_if_estimated(struct buffer *out, const struct planner *planner, size_t id,
                                  const char *name)
{
	if (!planner->functions.items[id].has_estimated_ends)
		return;
	buffer_put_text(out, out->size ? ", " : "");
	put_function_name(out, name, DEMANGLE_SIMPLE);
}

void put_estimated_names(struct buffer *out, const struct planner *planner)
{
	FOR_EACH(entry, &planner->modules) {
		const struct module *module = *entry;
		const struct module_file *file = module->file;

		for (size_t i = 0; module->first_function && i < file->symbols.functions.count; i++)
			put_name_if_estimated(out, planner, module->first_function + i,
			                      file->symbols.functions.items[i].name);
		for (size_t i = 0; module->first_import && i < file->imports.count; i++)
			put_name_if_estimated(out, planner, module->first_import + i,
			                      file->imports.items[i].name);
	}
}

void planner_follow_tail_calls(struct planner *planner)
{
	struct traced_function *functions = planner->functions.items;

	FOR_EACH(function, &planner->functions)
		function->may_lose_exit |= function->descent != STILL_RECORDED;
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		FOR_EACH(call, &planner->tail_calls) {
			struct traced_function *from = &functions[call->from],
					       *to = &functions[call->to];

			if (to->may_lose_exit && !from->may_lose_exit)
				has_grown = from->may_lose_exit = true;
			if (from->stays_hooked && !to->stays_hooked)
				has_grown = to->stays_hooked = true;
		}
	}
}

static void count_exits(struct draft *draft, size_t index)
{
	const struct plan_function *function = &draft->functions.items[index];
	struct planner *planner = draft->planner;
	bool has_exits = (function->flags & (FUNCTION_HAS_EXITS | FUNCTION_ENDS_AT_CALLER)) ==
	                 FUNCTION_HAS_EXITS;

	if (!function->id || draft->module->choices[index].hooking == HOOKING_BY_NAME)
		return;
	planner->own_count++;
	planner->with_exits_count += has_exits;
	planner->functions.items[function->id].has_estimated_ends |= !has_exits;
}

static void report_choices(struct draft *draft)
{
	struct planner *planner = draft->planner;
	struct module *module = draft->module;
	ARRAY(struct unhooked_function) unhooked = { 0 };

	FOR_EACH(function, &draft->functions)
		planner->hooked_count += function->id != 0;
	for (size_t i = 0; module->first_function && i < draft->local_count; i++) {
		const struct choice *choice = &module->choices[i];
		bool is_hooked = draft->functions.items[i].id != 0;

		count_exits(draft, i);
		planner->selected_count +=
			choice->hooking == HOOKING_PATCH && (is_hooked || choice->refusal);
		planner->patched_count += choice->hooking == HOOKING_PATCH && is_hooked;
		if (choice->refusal)
			draft->failed |= !ARRAY_PUSH(
				&unhooked,
				(struct unhooked_function){ module->first_function + (uint32_t)i,
			                                    choice->refusal, 0 });
	}
	write_unhooked(planner->trace, unhooked.items, unhooked.count);
	free(unhooked.items);
	module->has_reported = true;
}

static bool traces_library_calls(const struct planner *planner, const struct module *module,
                                 const struct neighbours *neighbours)
{
	const struct plan_settings *settings = &planner->settings;

	if (!settings->traces_library_calls || !module->file->imports.count || module->file->is_go)
		return false;
	if (module->file->is_python_itself && !module->has_hooks)
		return false;
	if (neighbours->is_patched_unasked &&
	    (module->has_hooks ||
	     (module->is_executable && !filter_has_option(settings->filter, 'U'))))
		return true;
	/* libc and the loader call each other at times when no hook may run. */
	if (!module->is_executable)
		return settings->traces_nested_library_calls && !module->file->is_libc &&
		       !starts_with(file_name(module->file->path), "ld-");
	return settings->is_forced || planner_has_hooks(neighbours);
}

/* Of its neighbours, all that matters is which of the module's imports they hook. */
static uint64_t key_of(const struct draft *draft)
{
	const struct neighbours *neighbours = draft->neighbours;
	uint64_t key = draft->late_exports.count << 2 | draft->has_hooks << 1 |
	               draft->traces_library_calls,
		 address;
	bool has_hooked_neighbour = false;

	for (size_t i = 0; i < neighbours->count; i++)
		has_hooked_neighbour |= neighbours->modules[i] != draft->module &&
		                        has_hooks_among(neighbours->modules[i], neighbours);
	if (!has_hooked_neighbour || (!draft->traces_library_calls && !draft->has_hooks))
		return key;
	FOR_EACH(import, &draft->module->file->imports) {
		const struct module *home = find_definition(neighbours, import->name, &address);

		key = key * 0x100000001b3 +
		      (home && has_hooks_among(home, neighbours) ? (uintptr_t)home : 0);
	}
	return key;
}

/* A .cold part belongs to the function that jumps to it. */
static void draft_fragment_owners(struct draft *draft)
{
	const struct code_map *map = &draft->map;

	FOR_EACH(function, &map->functions) {
		if (function->is_fragment || !draft->module->choices)
			continue;
		FOR_EACH_TRANSFER(transfer, map, function)
		{
			const struct extent *part = code_map_function_at(map, transfer->target);

			if (part && part->is_fragment)
				draft_choice_of(draft, part)->owner =
					1 + draft_index_of(draft, function);
		}
	}
}

/* In this order each step knows what those before have achieved, and has what they left of the
 * room. */
static void draft_code(struct draft *draft)
{
	draft->rewriter = (struct rewriter){ .map = &draft->map, .edit = &draft->edit };
	draft->edit.expects_filters = filter_acts_on_entry(draft->planner->settings.filter);
	draft->edit.is_permanent =
		draft->module->is_executable && !draft->planner->settings.is_attached;
	if (draft->failed || (!draft->local_count && !draft->traces_library_calls) ||
	    !draft_map(draft))
		return;
	draft_fragment_owners(draft);
	draft_library_calls(draft);
	draft_landmarks(draft);
	draft_counted_lines(draft);
	draft_entries(draft);
	draft_split_bodies(draft);
	draft_probes(draft);
	if (draft->is_mapped_whole)
		draft_exits(draft);
	draft_late_exits(draft);
	draft_waits(draft);
	draft_allocator_returns(draft);
	draft_ordered_sites(draft);
	draft_counters(draft);
	rewriter_finish(&draft->rewriter);
	finish_ordered_sites(&draft->edit, (uint32_t)draft->functions.count);
	finish_counters(draft);
	draft_silenced_calls(draft);
}

/* A plan is made in three steps. Only the second is slow, and it changes nothing that is shared. */
static void begin_plan(struct draft *draft)
{
	struct module *module = draft->module;

	name_module(draft->planner, module);
	draft->has_foreign_hook =
		module->file->imports_hooks && has_foreign_hook(module, draft->neighbours);
	choose_counted_lines(draft);
	draft->is_mapped_whole = draft->traces_library_calls || draft->has_hooks ||
	                         draft->counts_lines || module->probe_count;
	find_allocators(draft);
	draft_own_functions(draft);
	draft_imports(draft);
	draft_data_sites(draft);
}

static bool write_plan(void *drafts, unsigned worker, size_t job)
{
	struct draft *draft = (struct draft *)drafts + job;

	(void)worker;
	draft_code(draft);
	if (draft->planner->settings.counts_all)
		start_counted(draft);
	draft->failed |= !draft_serialize(draft);
	draft_free_code(draft);
	return true;
}

static struct made_plan *end_plan(struct draft *draft)
{
	struct planner *planner = draft->planner;
	struct module *module = draft->module;

	pass_on_library_jumps(draft);
	pass_on_counted_lines(draft);
	report_unhooked_allocators(draft);
	planner->counter_count += draft->counter_count;
	FOR_EACH(call, &draft->tail_calls)
		draft->failed |= !ARRAY_PUSH(&planner->tail_calls, *call);
	if (!module->has_reported && draft->has_hooks == module->has_hooks)
		report_choices(draft);
	if (draft->failed || !ARRAY_PUSH(&module->plans, draft->plan))
		return NULL;
	draft->plan = (struct made_plan){ 0 };
	return &ARRAY_LAST(&module->plans);
}

/* Returns the plan if it has been made already. */
static struct made_plan *open_draft(struct draft *draft, struct planner *planner,
                                    struct module *module, const struct neighbours *neighbours)
{
	*draft = (struct draft){ planner, module, neighbours,
		                 .has_hooks = has_hooks_among(module, neighbours),
		                 .traces_library_calls =
		                         traces_library_calls(planner, module, neighbours) };
	module->is_beside_hooks |= planner->settings.is_forced || planner_has_hooks(neighbours);
	draft->failed = planner->is_out_of_memory || !find_late_exports(draft);
	draft->plan.key = key_of(draft);
	FOR_EACH(known, &module->plans)
		if (known->key == draft->plan.key)
			return known;
	return NULL;
}

struct bytes planner_plan(struct planner *planner, struct module *module,
                          const struct neighbours *neighbours)
{
	struct draft draft;
	const struct made_plan *plan = open_draft(&draft, planner, module, neighbours);

	if (!plan) {
		begin_plan(&draft);
		write_plan(&draft, 0, 0);
		/* The search for late exits may have found more of them. */
		draft.plan.key = key_of(&draft);
		plan = end_plan(&draft);
	}
	draft_free(&draft);
	return plan ? bytes_of(plan->bytes.data, plan->bytes.size) : (struct bytes){ 0 };
}

struct bytes plan_part_from(const struct module *module, struct bytes plan, uint64_t offset)
{
	size_t size = bytes_left(&plan);

	FOR_EACH(made, &module->plans)
		if (made->bytes.data == plan.next && offset >= size)
			plan = bytes_of(made->trampoline_area.data, made->trampoline_area.size);
	bytes_take(&plan, offset < size ? offset : offset - size);
	return plan;
}

static int by_falling_size(const void *left, const void *right)
{
	return COMPARE(((const struct draft *)right)->local_count,
	               ((const struct draft *)left)->local_count);
}

void planner_plan_ahead(struct planner *planner, struct module *const *modules, size_t count,
                        const struct neighbours *neighbours)
{
	ARRAY(struct draft) drafts = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct draft draft;

		if (!modules[i]->is_hooked_whole || modules[i]->probe_count ||
		    !has_hooks_among(modules[i], neighbours))
			continue;
		if (open_draft(&draft, planner, modules[i], neighbours) ||
		    !ARRAY_PUSH(&drafts, draft))
			draft_free(&draft);
		else
			begin_plan(&ARRAY_LAST(&drafts));
	}
	ARRAY_SORT(&drafts, by_falling_size);
	run_in_parallel(drafts.count, write_plan, drafts.items);
	FOR_EACH(draft, &drafts) {
		end_plan(draft);
		draft_free(draft);
	}
	free(drafts.items);
	/* The program is about to need as much memory as the drafts had. */
	if (drafts.count)
		malloc_trim(0);
}

/* In a program that is not PIE, the address of a library's function is that of its PLT entry. */
static const char *name_of_linkage_entry(const struct module_file *file, uint64_t address)
{
	const GElf_Phdr *segment = elf_file_segment_at(file->elf, address);
	struct code code = segment ? module_code(file, segment) : (struct code){ 0 };
	const struct import *import = module_import_at(
		file, file->elf->lowest_address +
			      linkage_entry_slot(&code, module_offset(file, address)));

	return import ? import->name : NULL;
}

uint32_t planner_function_at(struct planner *planner, struct module *module, uint64_t address)
{
	uint64_t id = map_get(&module->stray_functions, address);
	const struct symbol_table *symbols = module_symbols(module->file, true);

	if (!id && symbols) {
		const struct symbol *known = symbol_at(&symbols->functions, address);

		if (known && module->choices &&
		    module->choices[known - symbols->functions.items].hooking)
			return 0; /* it is in the plan, and not recorded */

		struct symbol function =
			known ? *known
			      : (struct symbol){ address, .name = name_of_linkage_entry(
								  module->file, address) };
		AUTO_BUFFER struct buffer name = { 0 };

		buffer_printf(&name, "%s+0x%x", file_name(module->file->path),
		              module_offset(module->file, address));
		function.name = function.name ? function.name : buffer_text(&name);
		name_module(planner, module);
		id = register_stray_function(planner, module, &function);
		if (id)
			map_set(&module->stray_functions, address, id);
	}
	return id && can_matter(planner, (uint32_t)id) ? (uint32_t)id : 0;
}
