#include "plan/instrumented.h"

#include "scan.h"

struct search {
	struct module *module;
	struct map hooks; /* enum hook plus 1, by the offset of its slot, PLT entry or code */
	struct code code;
	unsigned computed_hook; /* the one to assume, if any */
};

static bool map_hooks(struct search *search)
{
	const struct module_file *file = search->module->file;

	FOR_EACH(import, &file->imports)
		if (hook_named(import->name) != HOOK_COUNT &&
		    !map_set(&search->hooks, module_offset(file, import->slot),
		             hook_named(import->name) + 1))
			return false;
	FOR_EACH(landmark, &file->landmarks)
		if (landmark->kind == LANDMARK_HOOK &&
		    !map_set(&search->hooks, module_offset(file, landmark->address),
		             landmark->value + 1))
			return false;
	return true;
}

static unsigned hook_called_by(const struct search *search, const struct reference *reference)
{
	uint64_t hook = map_get(&search->hooks, reference->target);

	if (!hook && reference->kind == REFERENCE_CALL)
		hook = map_get(&search->hooks,
		               linkage_entry_slot(&search->code, reference->target));
	return hook ? (unsigned)hook - 1 : HOOK_COUNT;
}

static const struct frame_row at_entry = { .base_register = DWARF_STACK_POINTER,
	                                   .offset = ENTRY_FRAME_OFFSET };

/* `context` starts as a row that begins at the address in question. */
static bool take_row_if_it_covers(void *context, const struct frame_row *row)
{
	struct frame_row *wanted = context;

	if (wanted->start >= row->end)
		return false;
	*wanted = *row;
	return true;
}

bool frame_row_at(const struct symbol *function, uint32_t offset, struct frame_row *row)
{
	*row = (struct frame_row){ .start = function->address + offset };
	return function->unwind &&
	       any_frame_row(function->unwind, at_entry, take_row_if_it_covers, row);
}

static void mark(struct choice *choice, const struct symbol *function, struct code prologue,
                 unsigned hook)
{
	struct plan_function rule = { 0 };
	struct frame_row row;

	choice->hooking = hook == HOOK_CYG_ENTER ? HOOKING_BY_NAME : HOOKING_COMPILED;
	choice->hook = (uint8_t)hook;
	choice->is_recorded = true;
	if (hook != HOOK_CYG_ENTER)
		find_return_slot_rule(&prologue, hook, &rule);
	else if (frame_row_at(function, prologue.end - prologue.start, &row))
		find_return_slot_by_frame(row.base_register, row.offset, &rule);
	choice->slot = rule.slot;
	choice->slot_offset = rule.slot_offset;
}

static void search_function(struct search *search, const struct symbol *function,
                            struct choice *choice)
{
	struct code code = function_code(search->module->file, &search->code, function);

	FOR_EACH_REFERENCE(reference, &code,
	                   REFERENCE_CALL | REFERENCE_SLOT_CALL | REFERENCE_SLOT_LOAD) {
		unsigned hook = hook_called_by(search, &reference);

		if (hook != HOOK_COUNT && hook != HOOK_CYG_EXIT) {
			mark(choice, function,
			     (struct code){ code.bytes, code.start, reference.at }, hook);
			if (reference.kind == REFERENCE_CALL &&
			    linkage_entry_slot(&search->code, reference.target))
				search->module->hook_entries[hook] = reference.target;
			choice->hook_call =
				reference.kind != REFERENCE_SLOT_LOAD ? reference.at : 0;
			return;
		}
	}
	/* The large code model computes the hook's address, so only the call itself will tell. */
	if (search->computed_hook != HOOK_COUNT && code.start != code.end)
		mark(choice, function, code, search->computed_hook);
}

/* An imported entry hook that the segment has no call of, or HOOK_COUNT. */
static unsigned hook_never_called(const struct search *search)
{
	FOR_EACH_REFERENCE(reference, &search->code, REFERENCE_CALL | REFERENCE_SLOT_CALL)
		if (hook_called_by(search, &reference) != HOOK_COUNT)
			return HOOK_COUNT;
	FOR_EACH(import, &search->module->file->imports)
		if (hook_named(import->name) != HOOK_COUNT &&
		    hook_named(import->name) != HOOK_CYG_EXIT)
			return hook_named(import->name);
	return HOOK_COUNT;
}

bool find_instrumented(struct module *module)
{
	const struct module_file *file = module->file;
	const symbol_list *functions = &file->symbols.functions;
	struct search search = { .module = module };
	bool has_map = map_hooks(&search);

	FOR_EACH(segment, &file->elf->segments) {
		search.code = module_code(file, segment);
		search.computed_hook = hook_never_called(&search);
		FOR_EACH(function, functions)
			if (search.hooks.count && !(function->flags & SYMBOL_FRAGMENT))
				search_function(&search, function,
				                &module->choices[function - functions->items]);
	}
	map_free(&search.hooks);
	return has_map;
}
