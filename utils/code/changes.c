#include "code/changes.h"

#include "protocol/hook_state.h"

void edit_free(struct edit *edit)
{
	buffer_free(&edit->trampoline_area);
	free(edit->fixups.items);
	free(edit->thread_fixups.items);
	free(edit->sequences.items);
	free(edit->ordered_sites.items);
	free(edit->patches.items);
	free(edit->sites.items);
	free(edit->returns.items);
	free(edit->origins.items);
	free(edit->windows.items);
	free(edit->needs.items);
	free(edit->doors.items);
	free(edit->bypasses.items);
	free(edit->escapes.items);
	free(edit->counter_permits.items);
}

static void add_origin(struct edit *edit, struct plan_origin next)
{
	struct plan_origin *last = edit->origins.count ? &ARRAY_LAST(&edit->origins) : NULL;

	if (last && last->area_offset == next.area_offset && !last->is_copy)
		*last = next;
	else if (!last || last->pushed != next.pushed || last->is_copy != next.is_copy ||
	         origin_offset(last, next.area_offset) != next.offset)
		edit->failed |= !ARRAY_PUSH(&edit->origins, next);
}

void note_origin(struct edit *edit, uint32_t offset, uint32_t pushed)
{
	add_origin(edit, (struct plan_origin){ area_size(edit), offset, (uint16_t)pushed, false });
}

void note_copy(struct edit *edit, uint32_t offset)
{
	add_origin(edit, (struct plan_origin){ area_size(edit), offset, 0, true });
}

void add_fixup(struct edit *edit, uint32_t area_offset)
{
	edit->failed |= !ARRAY_PUSH(&edit->fixups, area_offset);
}

uint32_t add_site(struct edit *edit, enum site_kind kind, uint32_t function, unsigned flags)
{
	edit->failed |= !ARRAY_PUSH(
		&edit->sites, (struct plan_site){ function, 0, (uint8_t)kind, (uint8_t)flags });
	return (uint32_t)edit->sites.count - 1;
}

uint32_t shared_site(struct edit *edit, enum site_kind kind)
{
	if (!edit->shared_sites[kind])
		edit->shared_sites[kind] = 1 + add_site(edit, kind, NO_FUNCTION, 0);
	return edit->shared_sites[kind] - 1;
}

int32_t site_offset(uint32_t site)
{
	return -(int32_t)(site + 1) * SITE_SIZE;
}

int32_t permit_offset(const struct edit *edit, uint32_t site, uint32_t function_count)
{
	struct plan_site planned = edit->sites.items[site];
	uint32_t index = planned.flags & SITE_IF_AWAITED ? function_count : planned.function;

	return permits_offset((uint32_t)edit->sites.count, function_count) +
	       (int32_t)(index * sizeof(uint64_t));
}

void add_patch(struct edit *edit, uint32_t at, const void *bytes, unsigned size, unsigned fixup_at)
{
	struct plan_patch patch = { at, edit->group, .size = size, .fixup_at = fixup_at };

	memcpy(patch.bytes, bytes, size);
	edit->failed |= !ARRAY_PUSH(&edit->patches, patch);
}

void add_need(struct edit *edit, uint32_t group, uint32_t function)
{
	edit->failed |= !ARRAY_PUSH(&edit->needs, (struct plan_need){ group, function });
}
