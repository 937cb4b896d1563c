/*
 * A function's first instruction, or the one after its landing mark, is copied to a trampoline that
 * calls the hook before it, and is replaced with a jump there. A loop that leads back to it must
 * then lead to the copy. The hook sees no signed return address, and the function signs the stub.
 */
#include "prologue.h"

#include "islands.h"

enum patch_result patch_function(struct patcher *patcher, const struct patch_request *request,
                                 uint32_t *moved_end)
{
	const struct code *all = &patcher->map->code;
	const struct extent *function = request->function;
	struct code own = { code_at(all, function->start), function->start, function->end };
	struct edit *edit = patcher->edit;
	struct instruction first;

	if (!decode(&own, skip_landing_mark(&own, own.start), &first))
		return PATCH_TOO_SHORT;
	if (!can_move(&first))
		return PATCH_UNMOVABLE;
	*moved_end = end_of(&first);
	patch_jump_to_annex(edit, &own, first.address, annex_size(edit));
	if (signs_return_address(word_at(&own, own.start)))
		put_signed_entry_hook(edit, request->plan_function, first.address,
		                      word_at(&own, own.start));
	else
		put_entry_hook(edit, request->plan_function);

	uint32_t copy = annex_size(edit);
	if ((first.flow == FLOW_JUMP || first.flow == FLOW_BRANCH) && first.target == first.address)
		put_redirected(edit, &first, copy);
	else
		put_moved(edit, &first);
	note_origin(edit, *moved_end, 0);
	put_jump_to_module(edit, *moved_end);
	redirect_branches(edit, &(struct code){ code_at(all, *moved_end), *moved_end, own.end },
	                  first.address, copy);
	return PATCH_DONE;
}

void patch_libc_hook(struct patcher *patcher, const struct extent *function, enum hook hook)
{
	if (hook == HOOK_MCOUNT)
		patch_return(patcher->edit, &patcher->map->code, function->start);
}

/* The instruction before it is the one that moves, so that the system call can still run in place.
 */
static bool patch_syscall_between(struct patcher *patcher, uint32_t start, uint32_t end)
{
	const struct code *code = &patcher->map->code;
	uint32_t at = find_system_call(code, start, end);
	struct instruction before;

	if (at <= start || !decode(code, at - INSTRUCTION_SIZE, &before) || is_call(&before) ||
	    before.flow == FLOW_LITERAL)
		return false;
	patch_jump_to_annex(patcher->edit, code, before.address, annex_size(patcher->edit));
	put_moved(patcher->edit, &before);
	put_watched_syscall(patcher->edit, at);
	return true;
}

bool patch_syscall_with_number(struct patcher *patcher, uint32_t at)
{
	return patch_syscall_between(patcher, at, at + FARTHEST_SYSCALL);
}

bool patch_syscall_function(struct patcher *patcher, const struct extent *function)
{
	return patch_syscall_between(patcher, function->start, function->end);
}
