/* Patches at the start of functions, and the reasons why some get none. */
#include "plan/probes.h"
#include "prologue.h"

struct job {
	struct draft *draft;
	struct module_file *file;
	struct code_map map;
	struct patcher patcher;
	size_t first; /* the index in the symbol table of the map's first function */
};

static const char *const refusals[] = {
	[PATCH_NO_ISLAND] = "it has room only for a short jump, and no unused bytes are near",
	[PATCH_TOO_SHORT] = "it is too short for a jump",
	[PATCH_UNKNOWN_CODE] = "it has an instruction that the disassembler does not know",
	[PATCH_UNMOVABLE] = "its first instructions cannot be moved",
	[PATCH_ENTERED_INSIDE] = "other code jumps into its first bytes",
};

static const char reserved[] = "the runtime relies on it";

static size_t index_of(const struct job *job, const struct extent *function)
{
	return job->first + (size_t)(function - job->map.functions.items);
}

static struct plan_function *plan_function_of(const struct job *job, const struct extent *function)
{
	return &job->draft->functions.items[index_of(job, function)];
}

static bool takes_patch(enum hooking hooking)
{
	return hooking == HOOKING_PATCH ||
	       (PATCHES_PROFILED_FUNCTIONS && hooking == HOOKING_COMPILED);
}

static struct choice *choice_to_patch(const struct job *job, const struct extent *function)
{
	struct choice *choice = job->draft->module->choices
	                                ? &job->draft->module->choices[index_of(job, function)]
	                                : NULL;

	return choice && takes_patch(choice->hooking) && plan_function_of(job, function)->id
	               ? choice
	               : NULL;
}

static void refuse(const struct job *job, const struct extent *function, const char *reason)
{
	struct choice *choice = choice_to_patch(job, function);
	struct plan_function *planned = plan_function_of(job, function);

	if (!choice)
		return;
	choice->refusal = reason;
	planned->id = 0;
	planned->flags = 0;
	planned->role = ROLE_NONE;
}

static bool list_functions(struct job *job)
{
	const symbol_list *functions = &job->file->symbols.functions;
	const struct code *code = &job->map.code;

	job->first = (size_t)(symbol_from(functions, job->file->elf->lowest_address + code->start) -
	                      functions->items);
	for (size_t i = job->first; i < functions->count; i++) {
		struct code own = function_code(job->file, code, &functions->items[i]);

		if (own.start == own.end)
			break;
		if (!ARRAY_PUSH(&job->map.functions,
		                (struct extent){ own.start, own.end,
		                                 .is_fragment = functions->items[i].flags &
		                                                SYMBOL_FRAGMENT }))
			return false;
	}
	return true;
}

static bool pin_relocated(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                          const char *name)
{
	struct job *job = context;

	(void)name;
	return code_map_pin(&job->map, symbol->st_value + (uint64_t)relocation->r_addend -
	                                       job->file->elf->lowest_address);
}

/* Addresses of labels: in a switch's table, or in an interpreter's. */
static bool pin_pointers(struct job *job)
{
	const struct elf_file *elf = job->file->elf;

	FOR_EACH(segment, &elf->segments) {
		struct bytes data = elf_file_bytes_at(elf, segment->p_vaddr);

		if (elf->header.e_type != ET_EXEC && !(segment->p_flags & PF_W))
			continue;
		bytes_take(&data, -segment->p_vaddr % sizeof(uint64_t));
		while (bytes_left(&data) >= sizeof(uint64_t))
			if (!code_map_pin(&job->map, bytes_fixed(&data, sizeof(uint64_t)) -
			                                     elf->lowest_address))
				return false;
	}
	return elf_file_visit_relocations(elf, pin_relocated, job);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Whatever data the code takes the address of may be a table of distances, up to the next such. */
static bool pin_tables(struct job *job)
{
	const struct elf_file *elf = job->file->elf;
	ARRAY(uint32_t) tables = { 0 };
	bool is_done = true;

	FOR_EACH_REFERENCE(reference, &job->map.code, REFERENCE_ADDRESS)
		is_done &= reference.target % 4 != 0 || ARRAY_PUSH(&tables, reference.target);
	ARRAY_SORT(&tables, by_value);
	FOR_EACH(table, &tables) {
		struct bytes data = elf_file_bytes_at(elf, elf->lowest_address + *table);
		size_t size = table == &ARRAY_LAST(&tables)
		                      ? bytes_left(&data)
		                      : MIN(bytes_left(&data), table[1] - *table);

		is_done &= code_map_function_at(&job->map, *table) ||
		           code_map_pin_table(&job->map, *table, data.next, size);
	}
	free(tables.items);
	return is_done;
}

/* The few functions with roles are ordinary compiled code, which only their own branches lead into.
 */
static bool map_code(struct job *job)
{
	struct code_map *map = &job->map;
	bool is_scanned_whole = job->draft->module->has_patches || job->draft->module->probe_count;

	if (!list_functions(job) || !code_map_begin(map) || !watch_probes(job->draft, map))
		return false;
	if (is_scanned_whole && (!code_map_scan(map, map->code.start, map->code.end) ||
	                         !pin_pointers(job) || !pin_tables(job)))
		return false;
	FOR_EACH(function, &map->functions)
		if (!is_scanned_whole && plan_function_of(job, function)->role &&
		    !code_map_scan(map, function->start, function->end))
			return false;
	code_map_end(map);
	return patcher_begin(&job->patcher);
}

/* Nothing else may then change the function's head. */
static void reserve(struct job *job, const struct extent *function)
{
	refuse(job, function, reserved);
	plan_function_of(job, function)->role = ROLE_NONE;
}

static void patch_system_calls(struct job *job)
{
	FOR_EACH(function, &job->map.functions) {
		const struct code *all = &job->map.code;
		/* The system call itself may lie just past the end of the function's unwind entry.
		 */
		struct code code = { code_at(all, function->start), function->start,
			             MIN(function->end + LONGEST_INSTRUCTION, all->end) };

		for (uint32_t at = code.start; next_spawn_number(&code, &at) && at < function->end;
		     at++)
			if (patch_syscall_with_number(&job->patcher, at) &&
			    at < function->start + LONGEST_HEAD + LONGEST_INSTRUCTION)
				reserve(job, function);
	}
}

static void patch_landmarks(struct job *job)
{
	bool takes_compiled_hooks = !job->draft->planner->settings.ignores_compiled_hooks;

	FOR_EACH(landmark, &job->file->landmarks) {
		const struct extent *function = code_map_function_at(
			&job->map, module_offset(job->file, landmark->address));

		if (!function || landmark->kind == LANDMARK_ROLE)
			continue;
		if (landmark->kind == LANDMARK_SYSCALL)
			patch_syscall_function(&job->patcher, function);
		else if (landmark->kind == LANDMARK_GMON && takes_compiled_hooks)
			patch_return(&job->draft->edit, &job->map.code, function->start);
		else if (landmark->kind == LANDMARK_HOOK && takes_compiled_hooks)
			patch_libc_hook(&job->patcher, function, landmark->value);
		reserve(job, function);
	}
}

/* A hook needs the return address where a call leaves it, and nothing of value below the stack. */
static void rule_out_non_functions(struct job *job, const struct extent *function)
{
	const struct symbol *symbol = &job->file->symbols.functions.items[index_of(job, function)];
	struct choice *choice = choice_to_patch(job, function);

	if (!choice)
		return;
	if (symbol->address == job->file->elf->header.e_entry ||
	    ((symbol->flags & SYMBOL_UNNAMED) && !function->is_called &&
	     (function->jumps_into_later || code_map_is_branched_to(&job->map, function)))) {
		refuse(job, function, NULL);
		choice->hooking = HOOKING_NONE;
	} else if (symbol->flags & SYMBOL_IN_FOREIGN_FRAME) {
		refuse(job, function,
		       "by its unwind rules, it starts in a frame that is already set up");
	}
}

static enum patch_result patch_one(struct job *job, const struct extent *function,
                                   bool frees_island)
{
	size_t index = index_of(job, function);
	const struct code_range *unwind = job->file->symbols.functions.items[index].unwind;
	uint64_t pad = unwind ? next_landing_pad(job->file->elf, unwind, 0) : 0;
	struct patch_request request = { function, (uint32_t)index,
		                         pad ? module_offset(job->file, pad) : 0, frees_island };
	const struct edit *edit = &job->draft->edit, before = *edit;
	struct plan_function *planned = plan_function_of(job, function);
	uint32_t moved_end;
	enum patch_result result = patch_function(&job->patcher, &request, &moved_end);

	if (result != PATCH_DONE)
		return result;
	draft_assign_patches(job->draft, before.patches.count, index);
	planned->head_start = skip_landing_mark(&job->map.code, function->start);
	planned->head_end = moved_end;
	planned->flags |= edit->origins.count == before.origins.count ? FUNCTION_HAS_SLED : 0;
	planned->flags |= edit->sites.count > before.sites.count + 1 ? FUNCTION_HOLDS_CALL : 0;
	return result;
}

static bool wants_patch(const struct job *job, const struct extent *function)
{
	const struct choice *choices = job->draft->module->choices;

	if (!PATCHES_PROFILED_FUNCTIONS && choices &&
	    choices[index_of(job, function)].hooking == HOOKING_COMPILED)
		return false;
	return choice_to_patch(job, function) || plan_function_of(job, function)->role;
}

static bool is_near_short_function(const struct job *job, const struct extent *function)
{
	const struct extent *first = function,
			    *end = job->map.functions.items + job->map.functions.count;

	while (first > job->map.functions.items && are_neighbours(first - 1, function))
		first--;
	for (const struct extent *near = first; near < end && are_neighbours(near, function);
	     near++)
		if (near + 1 < end && needs_neighbour(&job->map, near) && wants_patch(job, near))
			return true;
	return false;
}

/* Functions that find no island wait until their neighbours have freed some. */
static void patch_functions(struct job *job)
{
	ARRAY(const struct extent *) waiting = { 0 };

	FOR_EACH(function, &job->map.functions) {
		rule_out_non_functions(job, function);
		if (!wants_patch(job, function))
			continue;

		bool is_awaited = waiting.count && are_neighbours(ARRAY_LAST(&waiting), function);
		enum patch_result result = patch_one(
			job, function, is_awaited || is_near_short_function(job, function));
		if (result != PATCH_DONE &&
		    (result != PATCH_NO_ISLAND || !ARRAY_PUSH(&waiting, function)))
			refuse(job, function, refusals[result]);
	}
	FOR_EACH(function, &waiting)
		if (patch_one(job, *function, false) != PATCH_DONE)
			refuse(job, *function, refusals[PATCH_NO_ISLAND]);
	free(waiting.items);
}

void draft_entry_patches(struct draft *draft, const struct code *code)
{
	struct job job = { draft, draft->module->file,
		           .map = { .code = *code, .disassembler = draft->planner->disassembler } };
	bool has_patches = draft->module->has_patches || draft->module->probe_count ||
	                   (PATCHES_PROFILED_FUNCTIONS && draft->module->has_hooks);
	uint32_t at = code->start;

	if (!draft->local_count ||
	    (!job.file->landmarks.count && !has_patches && !next_spawn_number(code, &at)))
		return;
	job.patcher = (struct patcher){ .map = &job.map, .edit = &draft->edit };
	if (map_code(&job)) {
		if (job.file->is_libc || draft->module->has_hooks || draft->module->is_executable)
			patch_system_calls(&job);
		patch_landmarks(&job);
		patch_functions(&job);
		patch_probes(draft, &job.patcher);
	} else {
		draft->failed = true;
	}
	patcher_free(&job.patcher);
	code_map_free(&job.map);
}
