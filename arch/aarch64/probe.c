#include "probe.h"

enum patch_result patch_probe(struct patcher *patcher, const struct probe_request *request,
                              struct extent moved[MOST_PROBE_WINDOWS])
{
	const struct code *code = &patcher->map->code;
	struct edit *edit = patcher->edit;
	struct instruction probe;

	if (!decode(code, request->address, &probe) || probe.word != NO_OPERATION)
		return PATCH_UNKNOWN_CODE;
	if (request->is_taken(request->context, probe.address, end_of(&probe)))
		return PATCH_ENTERED_INSIDE;
	moved[0] = (struct extent){ .start = probe.address, .end = end_of(&probe) };
	patch_jump_to_annex(edit, code, probe.address, annex_size(edit));
	put_moved(edit, &probe);
	put_jump_to_module(edit, end_of(&probe));
	return PATCH_DONE;
}
