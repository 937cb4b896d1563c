#include "plan/allocator_sites.h"

#include "code/arch.h"
#include "symbols/demangle.h"

enum {
	DEEPEST_FORWARDING = 4 /* calls from operator new to malloc(), say */
};

static struct allocator *allocator_at(const struct draft *draft, uint32_t start)
{
	FOR_EACH(allocator, &draft->allocators)
		if (allocator->start == start)
			return allocator;
	return NULL;
}

/* A static function may have any name, and any function may have a library's prefix. */
static bool may_be_meant(const struct draft *draft, const GElf_Sym *symbol,
                         enum allocator_family family)
{
	if (family == FAMILY_OF_LIBRARY)
		return draft->has_allocator_library;
	return family != FAMILY_OF_C || draft->module->file->is_static ||
	       GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
}

static bool look_for_library(void *context, const GElf_Sym *symbol, const char *name)
{
	struct draft *draft = context;

	draft->has_allocator_library =
		symbol->st_shndx != SHN_UNDEF && name && marks_allocator_library(name);
	return !draft->has_allocator_library;
}

static bool consider_symbol(void *context, const GElf_Sym *symbol, const char *name)
{
	struct draft *draft = context;
	const struct module_file *file = draft->module->file;

	if (symbol->st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !name)
		return true;

	const struct allocator allocator = { module_offset(file, symbol->st_value),
		                             allocator_named(name) };
	if (!allocator.function.family || !may_be_meant(draft, symbol, allocator.function.family))
		return true;
	return allocator_at(draft, allocator.start) || ARRAY_PUSH(&draft->allocators, allocator);
}

void find_allocators(struct draft *draft)
{
	struct module_file *file = draft->module->file;

	/* The loader has a small allocator of its own, for the time before libc is ready. */
	if (!draft->planner->settings.records_heap || file->is_go ||
	    starts_with(file_name(file->path), "ld-"))
		return;
	elf_file_visit_symbols(file->elf, elf_file_best_table(file->elf), look_for_library, draft);
	draft->failed |= !elf_file_visit_symbols(file->elf, elf_file_best_table(file->elf),
	                                         consider_symbol, draft);
	/* Its functions will be on the stacks, so their names matter. */
	draft->failed |= draft->allocators.count && !module_symbols(file, true);
}

/* The import that a transfer leads to, or NULL. */
static const char *import_name(const struct draft *draft, const struct transfer *transfer)
{
	uint32_t slot, import = transfer->flow == FLOW_RETURN
	                                ? NO_FUNCTION
	                                : import_behind(draft, transfer, &slot);

	return import == NO_FUNCTION
	               ? NULL
	               : draft->module->file->imports.items[import - draft->local_count].name;
}

/* A library may reach its own functions as it does imports. */
static struct extent *local_target(const struct draft *draft, const struct transfer *transfer)
{
	const struct module_file *file = draft->module->file;
	struct extent *direct = transfer->flow <= FLOW_BRANCH
	                                ? code_map_function_at(&draft->map, transfer->target)
	                                : NULL;
	const char *name = direct ? NULL : import_name(draft, transfer);
	uint64_t address = name ? elf_file_export(file->elf, name) : 0;

	return address ? code_map_function_at(&draft->map, module_offset(file, address)) : direct;
}

static void sweep(struct draft *draft, struct extent *code)
{
	if (!code->is_swept)
		code_map_sweep(&draft->map, code);
}

/* Adds what the code leads to, unless it is there already. */
static void take_code(struct draft *draft, place_list *found, struct map *seen, struct extent *code)
{
	if (!code || map_get(seen, code->start))
		return;
	sweep(draft, code);
	draft->failed |= !map_set(seen, code->start, true) ||
	                 !ARRAY_PUSH(found, draft_index_of(draft, code));
}

/* A copy, since a sweep moves the array. */
static struct transfer take_transfer(const struct code_map *map, uint32_t *next)
{
	struct transfer transfer = map->transfers.items[*next - 1];

	*next = transfer.next;
	return transfer;
}

static bool is_underlying(enum allocator_family family)
{
	return family == FAMILY_OF_C || family == FAMILY_OF_LIBRARY;
}

/* Whether these functions get their memory from malloc() or its like, which then tells all. */
static bool passes_work_on(struct draft *draft, enum allocator_family family)
{
	struct code_map *map = &draft->map;
	place_list found = { 0 };
	struct map seen = { 0 };
	bool does = false;
	size_t done = 0;

	FOR_EACH(allocator, &draft->allocators)
		if (allocator->function.family == family)
			take_code(draft, &found, &seen,
			          code_map_function_at(map, allocator->start));
	for (int depth = 0; depth < DEEPEST_FORWARDING && !does; depth++) {
		for (size_t end = found.count; done < end && !does; done++) {
			for (uint32_t next = map->functions.items[found.items[done]].first_transfer;
			     next && !does;) {
				const struct transfer transfer = take_transfer(map, &next);
				const char *name = import_name(draft, &transfer);
				struct extent *target = local_target(draft, &transfer);
				const struct allocator *local =
					target ? allocator_at(draft, target->start) : NULL;

				does = (name && is_underlying(allocator_named(name).family)) ||
				       (local && is_underlying(local->function.family));
				take_code(draft, &found, &seen, target);
			}
		}
	}
	free(found.items);
	map_free(&seen);
	return does;
}

struct slot_search {
	uint64_t slot, resolver;
};

static bool find_resolver(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                          const char *name)
{
	struct slot_search *search = context;

	(void)symbol, (void)name;
	if (relocation->r_offset == search->slot)
		search->resolver = (uint64_t)relocation->r_addend;
	return !search->resolver;
}

/* These return their first argument. calloc() may end with a jump to one, which needs no hook. */
static bool is_fill(const char *name)
{
	static const char *const names[] = { "memset", "memcpy", "memmove" };

	return name && is_one_of(name, names, COUNT_OF(names));
}

/* Inside libc, the slot of such a function has no name, and only leads to its resolver. */
static bool jumps_to_fill(const struct draft *draft, const struct transfer *jump)
{
	const struct module_file *file = draft->module->file;
	const struct extent *target = local_target(draft, jump);
	uint32_t slot = 0;

	if (jump->flow == FLOW_CALL || jump->flow == FLOW_INDIRECT_CALL ||
	    jump->flow == FLOW_RETURN)
		return false;
	if (is_fill(import_name(draft, jump)))
		return true;
	if (target)
		return target->start == jump->target &&
		       is_fill(draft_symbol_of(draft, target)->name);
	import_behind(draft, jump, &slot);

	struct slot_search search = { file->elf->lowest_address + slot, 0 };
	if (slot)
		elf_file_visit_relocations(file->elf, find_resolver, &search);
	FOR_EACH(ifunc, &file->symbols.ifuncs)
		if (ifunc->resolver == search.resolver && is_fill(ifunc->name))
			return true;
	return false;
}

/* Lists the functions that allocate, and all code that they jump to. */
static void find_returning_code(struct draft *draft)
{
	struct code_map *map = &draft->map;
	struct map seen = { 0 };

	FOR_EACH(allocator, &draft->allocators)
		if (allocator->function.signature.result)
			take_code(draft, &draft->allocator_code, &seen,
			          code_map_function_at(map, allocator->start));
	for (size_t done = 0; done < draft->allocator_code.count; done++) {
		for (uint32_t next =
		             map->functions.items[draft->allocator_code.items[done]].first_transfer;
		     next;) {
			const struct transfer jump = take_transfer(map, &next);

			if (jump.flow != FLOW_CALL && jump.flow != FLOW_INDIRECT_CALL &&
			    !jumps_to_fill(draft, &jump))
				take_code(draft, &draft->allocator_code, &seen,
				          local_target(draft, &jump));
		}
	}
	map_free(&seen);
}

bool sweep_for_allocators(struct draft *draft)
{
	bool is_left_out[ALLOCATOR_FAMILIES] = { false };
	size_t kept = 0;

	for (int family = FAMILY_OF_CPP; family < ALLOCATOR_FAMILIES; family++)
		is_left_out[family] = !(family == FAMILY_OF_CPP && draft->has_allocator_library) &&
		                      passes_work_on(draft, family);
	FOR_EACH(allocator, &draft->allocators) {
		struct extent *code = code_map_function_at(&draft->map, allocator->start);

		if (!code || code->start != allocator->start ||
		    is_left_out[allocator->function.family])
			continue;
		sweep(draft, code);

		struct plan_function *function =
			&draft->functions.items[draft_index_of(draft, code)];
		function->role = ROLE_ALLOCATOR;
		function->helper = allocator->function.signature.word;
		draft->allocators.items[kept++] = *allocator;
	}
	draft->allocators.count = kept;
	find_returning_code(draft);
	return kept;
}

/* A call whose return has no hook is counted as missed when it happens. An entry cannot be. */
static void list_missing_entries(struct draft *draft)
{
	FOR_EACH(allocator, &draft->allocators) {
		const struct extent *code = code_map_function_at(&draft->map, allocator->start);
		struct instruction first;

		/* One that is only a jump to another is covered by that. */
		if (draft->functions.items[draft_index_of(draft, code)].role ||
		    (code_map_decode(&draft->map, code->start, &first) && first.flow == FLOW_JUMP &&
		     allocator_at(draft, first.target)))
			continue;
		buffer_put_text(&draft->unhooked_allocators,
		                draft->unhooked_allocators.size ? ", " : "");
		put_function_name(&draft->unhooked_allocators, draft_symbol_of(draft, code)->name,
		                  DEMANGLE_SIMPLE);
	}
}

void draft_allocator_returns(struct draft *draft)
{
	if (!draft->allocators.count)
		return;
	list_missing_entries(draft);
	draft->failed |= !ARRAY_PUSH(&draft->functions,
	                             (struct plan_function){ .flags = FUNCTION_IS_PROBE });

	const uint32_t function = (uint32_t)draft->functions.count - 1;
	const uint32_t at_return = add_site(&draft->edit, SITE_ALLOCATOR_RETURN, function,
	                                    SITE_KEEPS_FLAGS),
		       at_fill = add_site(&draft->edit, SITE_ALLOCATOR_RETURN, function,
	                                  SITE_KEEPS_FLAGS | SITE_JUMPS_TO_FILL);
	FOR_EACH(index, &draft->allocator_code) {
		FOR_EACH_TRANSFER(transfer, &draft->map, &draft->map.functions.items[*index])
		{
			/* A branch can have only one hook, and that of a hooked function may have
			 * it. */
			const bool is_end =
				transfer->flow == FLOW_RETURN ||
				((transfer->flow != FLOW_BRANCH || !draft->is_mapped_whole) &&
			         jumps_to_fill(draft, transfer));

			if (is_end && rewriter_move(&draft->rewriter, transfer->at))
				rewriter_add_hook(&draft->rewriter,
				                  (struct hook_call){ transfer->at,
				                                      transfer->flow == FLOW_RETURN
				                                              ? at_return
				                                              : at_fill,
				                                      .time = HOOK_AT_EXECUTION });
		}
	}
}

void report_unhooked_allocators(struct draft *draft)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!draft->unhooked_allocators.size)
		return;
	buffer_printf(
		&text,
		"the heap's figures lack the calls of %s in %s, which have no room for a hook",
		buffer_text(&draft->unhooked_allocators), file_name(draft->module->file->path));
	write_warning(draft->planner->trace, buffer_text(&text));
}
