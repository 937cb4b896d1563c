#include "put.h"

#include "edit.h"

void aim_at_trampoline(struct edit *edit, uint32_t position, uint32_t area_offset)
{
	uint32_t distance = area_offset - (position + 4);

	if (!edit->trampoline_area.failed)
		memcpy(edit->trampoline_area.data + position, &distance, sizeof(distance));
}

uint32_t put_jump(struct edit *edit)
{
	PUT(edit, "\xe9");
	return put_open_distance(edit);
}

void put_distance_to_site(struct edit *edit, uint32_t site)
{
	aim_at_trampoline(edit, put_open_distance(edit), (uint32_t)site_offset(site));
}

void put_thread_field(struct edit *edit, uint32_t field)
{
	edit->failed |= !ARRAY_PUSH(&edit->thread_fixups, area_size(edit));
	put_int32(edit, field);
}

uint32_t put_long_branch(struct edit *edit, uint8_t short_opcode)
{
	buffer_put(&edit->trampoline_area, (uint8_t[]){ 0x0f, short_opcode + 0x10 }, 2);
	return put_open_distance(edit);
}

uint32_t put_short_branch(struct edit *edit, uint8_t opcode)
{
	buffer_put(&edit->trampoline_area, (uint8_t[]){ opcode, 0 }, SHORT_JUMP);
	return area_size(edit);
}

void aim_short_branch_here(struct edit *edit, uint32_t branch_end)
{
	if (!edit->trampoline_area.failed)
		edit->trampoline_area.data[branch_end - 1] =
			(uint8_t)(area_size(edit) - branch_end);
}

void put_stack_change(struct edit *edit, int32_t bytes)
{
	PUT(edit, "\x48\x8d\xa4\x24"); /* lea bytes(%rsp), %rsp */
	put_int32(edit, (uint32_t)bytes);
}

void put_frame(struct edit *edit, uint32_t origin, uint32_t pushed, uint32_t size)
{
	put_stack_change(edit, -(int32_t)size);
	note_origin(edit, origin, pushed + size);
	PUT(edit, "\x48\x89\x04\x24"); /* mov %rax, (%rsp) */
}

void put_site_call(struct edit *edit, uint32_t site)
{
	PUT(edit, "\x48\x8d\x05"); /* lea site(%rip), %rax */
	put_distance_to_site(edit, site);
	PUT(edit, "\xff\x10"); /* call *(%rax) */
}
