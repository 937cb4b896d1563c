/* Patches at the start of functions, and the reasons why some get none. */
#include "plan/wait_sites.h"
#include "scan.h"

static const char reserved[] = "the runtime relies on it";

static struct plan_function *planned_for(const struct draft *draft, const struct extent *function)
{
	return &draft->functions.items[draft_index_of(draft, function)];
}

/* Where the call of mcount stays, it is the entry. */
static bool has_entry_to_patch(const struct draft *draft, const struct extent *function)
{
	const struct choice *choice = draft_choice_of(draft, function);

	return planned_for(draft, function)->id &&
	       (choice->hooking == HOOKING_PATCH ||
	        (choice->hooking == HOOKING_COMPILED && (choice->hook_call || !MCOUNT_CAN_RECORD)));
}

static void refuse(const struct draft *draft, const struct extent *function, const char *reason)
{
	struct plan_function *planned = planned_for(draft, function);

	if (!has_entry_to_patch(draft, function))
		return;
	draft_choice_of(draft, function)->refusal = reason;
	planned->id = 0;
	planned->flags = 0;
}

/* Returns its end, or 0 if there was none. */
static uint32_t watch_system_call(struct draft *draft, uint32_t start, uint32_t end)
{
	struct code_map *map = &draft->map;

	if ((code_map_marks_at(map, start) & (MARK_START | MARK_FIXED)) != MARK_START)
		return 0;
	end = patch_system_call(&draft->edit, code_map_segment_at(map, start), start, end);
	if (end) {
		code_map_fix(map, start, end);
		code_map_pin(map, end);
	}
	return end;
}

static void watch_spawning_calls(struct draft *draft)
{
	FOR_EACH(function, &draft->map.functions) {
		struct code code = code_with_system_calls(&draft->map, function);

		for (uint32_t at = code.start;
		     function->is_swept && next_spawn_number(&code, &at) && at < function->end;
		     at++)
			if (watch_system_call(draft, at, at + FARTHEST_SYSCALL) &&
			    at < function->start + FARTHEST_SYSCALL)
				refuse(draft, function, reserved);
	}
}

/*
 * The first call through the PLT runs the loader, which overwrites registers that mcount must keep.
 * Untraced that call is main's, where it does no harm; but main's may now be a no-op.
 */
static void bind_hook_entries(struct draft *draft)
{
	for (enum hook hook = HOOK_MCOUNT; hook <= HOOK_FENTRY && !draft->has_foreign_hook;
	     hook++) {
		uint32_t entry = draft->module->hook_entries[hook];
		struct extent *function = code_map_function_at(&draft->map, entry);

		if (entry && MCOUNT_CAN_RECORD && !function)
			patch_compiled_hook(&draft->edit, code_map_segment_at(&draft->map, entry),
			                    entry, hook);
	}
}

/*
 * From glibc 2.41, the signal that cancels a thread acts only between this function's test and its
 * system call, which it tells by their addresses. A distribution's libc has no name for it.
 */
static void spare_cancellable_syscall(struct draft *draft)
{
	struct extent *function = code_map_function_at(&draft->map, draft->cancel_wrapper);

	refuse(draft, function, "glibc cancels threads by their place in it");
	code_map_freeze(&draft->map, function);
}

void draft_landmarks(struct draft *draft)
{
	const struct module *module = draft->module;
	bool takes_compiled_hooks = !draft->planner->settings.is_attached;

	bind_hook_entries(draft);
	if (draft->cancel_wrapper)
		spare_cancellable_syscall(draft);
	if (module->file->is_libc || draft->has_hooks || module->is_executable)
		watch_spawning_calls(draft);
	FOR_EACH(landmark, &module->file->landmarks) {
		struct extent *function = code_map_function_at(
			&draft->map, module_offset(module->file, landmark->address));

		if (!function || landmark->kind == LANDMARK_ROLE)
			continue;

		const struct code *code = code_map_segment_at(&draft->map, function->start);
		if (landmark->kind == LANDMARK_SYSCALL)
			draft_end_of_wait(draft,
			                  watch_system_call(draft, function->start, function->end));
		else if (landmark->kind == LANDMARK_GMON && takes_compiled_hooks)
			patch_return(&draft->edit, code, function->start);
		else if (landmark->kind == LANDMARK_HOOK && takes_compiled_hooks)
			patch_compiled_hook(&draft->edit, code, function->start, landmark->value);
		refuse(draft, function, reserved);
		code_map_freeze(&draft->map, function);
	}
}

static void rule_out_non_functions(struct draft *draft, const struct extent *function)
{
	const struct symbol *symbol = draft_symbol_of(draft, function);
	/* An older linker gives a library its first function as the entry point. */
	bool is_program_entry = draft->module->is_executable &&
	                        symbol->address == draft->module->file->elf->header.e_entry;

	if (!has_entry_to_patch(draft, function))
		return;
	if (is_program_entry || function->is_fragment || is_thunk(&draft->map, function)) {
		refuse(draft, function, NULL);
		draft_choice_of(draft, function)->hooking = HOOKING_NONE;
		planned_for(draft, function)->flags = function->is_fragment ? FUNCTION_FRAGMENT : 0;
	} else if (symbol->flags & SYMBOL_IN_FOREIGN_FRAME) {
		refuse(draft, function,
		       "by its unwind rules, it starts in a frame that is already set up");
	} else if (function->is_frozen) {
		refuse(draft, function,
		       symbol->unwind
		               ? "other code looks at addresses inside it"
		               : "it has no unwind rules, and no ordinary function calls it");
	}
}

static const char *why_it_has_no_room(const struct code_map *map, const struct extent *function,
                                      uint32_t entry)
{
	struct instruction first;

	if (!code_map_decode(map, entry, &first))
		return entry < function->end ? "its first bytes are no instruction"
		                             : "it is too short for a jump";
	if (code_map_marks_at(map, entry) & MARK_FIXED)
		return "its first instructions cannot be moved";
	return function->end - entry < LONG_JUMP ? "it is too short for a jump"
	                                         : "other code jumps into its first bytes";
}

static void patch_entry(struct draft *draft, const struct extent *function)
{
	struct code_map *map = &draft->map;
	struct plan_function *planned = planned_for(draft, function);
	const struct choice *choice = draft_choice_of(draft, function);
	uint32_t entry =
		skip_landing_mark(code_map_segment_at(map, function->start), function->start);

	/* A jump to the start passes the call of mcount again, so it has always been a call. */
	bool counts_loops = choice && choice->hooking == HOOKING_COMPILED;
	if (entry >= function->end ||
	    !rewriter_move_entry(&draft->rewriter, entry, counts_loops ? NULL : function)) {
		refuse(draft, function, why_it_has_no_room(map, function, entry));
		planned->role = ROLE_NONE;
		return;
	}

	unsigned flags = code_map_takes_flags(map, function) ? SITE_KEEPS_FLAGS : 0;
	planned->entry = entry;
	rewriter_add_hook(&draft->rewriter,
	                  (struct hook_call){ entry,
	                                      add_site(&draft->edit, SITE_ENTRY,
	                                               draft_index_of(draft, function), flags),
	                                      .time = HOOK_AT_ENTRY,
	                                      .counts_loops = counts_loops });
}

void draft_entries(struct draft *draft)
{
	FOR_EACH(function, &draft->map.functions) {
		rule_out_non_functions(draft, function);
		if (has_entry_to_patch(draft, function) || planned_for(draft, function)->role)
			patch_entry(draft, function);
	}
}
