#include "islands.h"

void redirect_branches(struct edit *edit, const struct code *code, uint32_t target, uint32_t copy)
{
	struct instruction branch;

	for (uint32_t at = code->start; decode(code, at, &branch); at = end_of(&branch)) {
		if (branch.target != target)
			continue;
		if (branch.flow == FLOW_JUMP) {
			patch_jump_to_annex(edit, code, at, copy);
		} else if (branch.flow == FLOW_BRANCH) {
			patch_jump_to_annex(edit, code, at, annex_size(edit));
			put_redirected(edit, &branch, copy);
			put_jump_to_module(edit, end_of(&branch));
		}
	}
}
