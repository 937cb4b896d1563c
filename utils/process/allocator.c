#include "process/allocator.h"

#include "scan.h"

struct finder {
	const struct target_module *entry;
	const symbol_list *symbols;
	struct map *found;
	ARRAY(const struct symbol *) pending; /* functions whose jumps have yet to be followed */
	bool has_failed;
};

bool has_allocator(const struct target_module *entry)
{
	return entry->module && elf_file_export(entry->module->file->elf, "malloc");
}

static bool names_allocator(const char *name)
{
	static const char *const parts[] = { "malloc",   "calloc", "realloc",
		                             "memalign", "allocx", "aligned_alloc" };
	static const char *const starts[] = { "_Znw", "_Zna", "_Zdl", "_Zda" };
	static const char *const frees[] = { "free",         "cfree",           "__libc_free",
		                             "free_default", "je_free_default", "tc_free",
		                             "mi_free" };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return is_one_of(name, frees, COUNT_OF(frees));
}

static void add_function(struct finder *finder, const struct symbol *function,
                         enum allocator_part part)
{
	uint64_t address = finder->entry->bias + function->address;

	if (!map_get(finder->found, address))
		finder->has_failed |= !map_set(finder->found, address, part) ||
		                      !ARRAY_PUSH(&finder->pending, function);
}

static void add_function_at(struct finder *finder, uint32_t offset)
{
	uint64_t address = finder->entry->module->file->elf->lowest_address + offset;
	const struct symbol *function = symbol_at(finder->symbols, address);

	if (function && function->address == address)
		add_function(finder, function, ALLOCATOR_BY_JUMP);
}

static void add_jump_targets(struct finder *finder, const struct code *code)
{
	FOR_EACH_REFERENCE(reference, code, REFERENCE_JUMP | REFERENCE_BRANCH)
		add_function_at(finder, reference.target);
	for (uint32_t at = code->start; at + 1 < code->end; at++) {
		uint32_t target = short_branch_target(code, at);

		if (target)
			add_function_at(finder, target);
	}
}

static bool find_in_module(const struct target_module *entry, struct map *found)
{
	struct module_file *file = entry->module->file;
	const struct symbol_table *symbols = module_symbols(file, false);

	if (!symbols)
		return false;

	struct finder finder = { entry, &symbols->functions, found, .has_failed = false };
	FOR_EACH(function, finder.symbols)
		if (!(function->flags & SYMBOL_UNNAMED) && names_allocator(function->name))
			add_function(&finder, function, ALLOCATOR_BY_NAME);
	while (finder.pending.count) {
		const struct symbol *function = finder.pending.items[--finder.pending.count];

		FOR_EACH(segment, &file->elf->segments) {
			struct code all = module_code(file, segment),
				    code = function_code(file, &all, function);

			add_jump_targets(&finder, &code);
		}
	}
	free(finder.pending.items);
	return !finder.has_failed;
}

bool find_allocator_functions(const struct target *target, struct map *functions)
{
	FOR_EACH(entry, &target->modules)
		if (has_allocator(entry) && !find_in_module(entry, functions))
			return false;
	return true;
}

bool is_allocator_housekeeping(const struct target_module *entry, const struct symbol *function)
{
	if (entry->module->file->is_libc)
		return false;
	if (!function || (function->flags & SYMBOL_UNNAMED))
		return strstr(file_name(entry->module->file->path), "malloc") != NULL;
	return starts_with(function->name, "je_") ||
	       starts_with(function->name, "background_thread");
}
