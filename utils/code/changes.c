#include "code/changes.h"

void edit_free(struct edit *edit)
{
	buffer_free(&edit->annex);
	free(edit->fixups.items);
	free(edit->patches.items);
	free(edit->sites.items);
	free(edit->origins.items);
}

void note_origin(struct edit *edit, uint32_t offset, uint32_t pushed)
{
	edit->failed |= !ARRAY_PUSH(&edit->origins,
	                            (struct plan_origin){ annex_size(edit), offset, pushed });
}

void add_fixup(struct edit *edit, uint32_t annex_offset)
{
	edit->failed |= !ARRAY_PUSH(&edit->fixups, annex_offset);
}

void add_site(struct edit *edit, uint32_t return_offset, uint32_t function)
{
	edit->failed |= !ARRAY_PUSH(&edit->sites, (struct plan_site){ return_offset, function });
}

void add_patch(struct edit *edit, const uint8_t *original, uint32_t at, const uint8_t *bytes,
               uint8_t size, uint8_t fixup_at)
{
	struct plan_patch patch = { .offset = at, .size = size, .fixup_at = fixup_at };

	memcpy(patch.original, original, size);
	memcpy(patch.idle, original, size);
	memcpy(patch.bytes, bytes, size);
	edit->failed |= !ARRAY_PUSH(&edit->patches, patch);
}

void silence_when_idle(struct edit *edit, const void *no_op)
{
	if (!edit->failed)
		memcpy(ARRAY_LAST(&edit->patches).idle, no_op, ARRAY_LAST(&edit->patches).size);
}
