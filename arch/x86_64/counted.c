/*
 * The code of protocol/counting.h. At an entry the flags and the red zone are dead. The counter is
 * reached through %r11, which seldom holds a value that the function would have to wait for.
 */
#include "edit.h"
#include "hook_frame.h"
#include "protocol/hook_state.h"
#include "put.h"

#define SAVE_R11 "\x4c\x89\x5c\x24\x80" /* mov %r11, -128(%rsp) */
#define RESTORE_R11 "\x4c\x8b\x5c\x24\x80"

enum {
	CACHE_LINE = 64,
	RED_ZONE = 128,
};

bool can_count_calls(void)
{
	return true;
}

/* The way out comes first, so that the counter and the moved instructions share a cache line. */
uint32_t put_counter(struct edit *edit, uint32_t id, uint32_t origin, uint32_t refused)
{
	const size_t way_out_size = sizeof(RESTORE_R11) - 1 + LONG_JUMP;

	note_origin(edit, origin, 0);
	buffer_fill(&edit->trampoline_area, (char)0xcc,
	            -(edit->trampoline_area.size + way_out_size) % CACHE_LINE);

	uint32_t way_out = area_size(edit);
	PUT(edit, RESTORE_R11);
	aim_at_trampoline(edit, put_jump(edit), refused);

	uint32_t start = area_size(edit);
	PUT(edit, SAVE_R11 "\x64\x4c\x8b\x1c\x25"); /* mov %fs:counters, %r11 */
	put_thread_field(edit, THREAD_COUNTERS);
	PUT(edit, "\x4c\x03\x1d"); /* add permit(%rip), %r11 */
	edit->failed |= !ARRAY_PUSH(&edit->counter_permits, area_size(edit));
	put_int32(edit, 0);
	PUT(edit, "\x73"); /* jnc way_out */
	buffer_put_byte(&edit->trampoline_area, (uint8_t)(way_out - (area_size(edit) + 1)));
	PUT(edit, "\x49\xff\x83"); /* incq counter(%r11) */
	put_int32(edit, id * sizeof(uint64_t));
	PUT(edit, RESTORE_R11);
	return start;
}

uint32_t put_counting_thunk(struct edit *edit, const struct code *code,
                            const struct reference *reference, uint32_t id, uint32_t refused)
{
	uint32_t start = put_counter(edit, id, ORIGIN_CALLED, refused);

	(void)code;
	PUT(edit, "\xff\x25"); /* jmp *slot(%rip) */
	aim_at_module(edit, put_open_distance(edit), reference->target);
	return start;
}

/* The lowest register that is free, or -1. Unwinders need %rsp and %rbp at every instruction. */
static int scratch_register(uint32_t live)
{
	return __builtin_ffs((int)(~live & 0xffcf)) - 1;
}

/* Returns the position of the branch that is taken without a permit. */
static uint32_t put_increment(struct edit *edit, uint32_t number, unsigned scratch)
{
	uint8_t low = scratch & 7, named = scratch < 8 ? 0x48 : 0x4c;

	/* mov %fs:counters, scratch */
	buffer_put(&edit->trampoline_area, (uint8_t[]){ 0x64, named, 0x8b, low << 3 | 4, 0x25 }, 5);
	put_thread_field(edit, THREAD_COUNTERS);
	/* add permit(%rip), scratch */
	buffer_put(&edit->trampoline_area, (uint8_t[]){ named, 0x03, low << 3 | 5 }, 3);
	edit->failed |= !ARRAY_PUSH(&edit->counter_permits, area_size(edit));
	put_int32(edit, 0);

	uint32_t refusal = put_long_branch(edit, IF_NOT_BELOW);
	/* incq counter(scratch), where %r12 takes a SIB byte */
	buffer_put(&edit->trampoline_area,
	           (uint8_t[]){ 0x48 | scratch >> 3, 0xff, 0x80 | low, 0x24 }, low == 4 ? 4 : 3);
	put_int32(edit, number * sizeof(uint64_t));
	return refusal;
}

/* Inside a function the red zone may be in use, and a signal may overwrite what lies below it. */
struct counter_exit put_edge_counter(struct edit *edit, const struct counter_code *counter)
{
	bool keeps_flags = counter->live & FLAGS_REGISTER;
	int scratch = keeps_flags ? -1 : scratch_register(counter->live);
	struct counter_exit exit = { 0 };

	if (scratch >= 0) {
		exit.refusal = put_increment(edit, counter->number, (unsigned)scratch);
		exit.resumption = area_size(edit);
		return exit;
	}
	PUT(edit, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
	note_origin(edit, counter->origin, exit.pushed = RED_ZONE);
	PUT(edit, "\x50"); /* push %rax */
	note_origin(edit, counter->origin, exit.pushed += sizeof(uint64_t));
	if (keeps_flags) {
		PUT(edit, "\x9f\x0f\x90\xc0\x50"); /* lahf; seto %al; push %rax */
		note_origin(edit, counter->origin, exit.pushed += sizeof(uint64_t));
	}
	exit.refusal = put_increment(edit, counter->number, 0);
	exit.resumption = area_size(edit);
	if (keeps_flags) {
		PUT(edit, "\x58"); /* pop %rax */
		note_origin(edit, counter->origin, RED_ZONE + sizeof(uint64_t));
		PUT(edit, "\x04\x7f\x9e"); /* add $127, %al; sahf */
	}
	PUT(edit, "\x58"); /* pop %rax */
	note_origin(edit, counter->origin, RED_ZONE);
	put_stack_change(edit, RED_ZONE);
	note_origin(edit, counter->origin, 0);
	return exit;
}

void put_counting_call(struct edit *edit, const struct counter_code *counter, uint32_t pushed,
                       uint32_t site)
{
	put_frame(edit, counter->origin, pushed, HOOK_FRAME);
	PUT(edit, "\x48\xc7\x44\x24\x08"); /* movq $number, 8(%rsp) */
	put_int32(edit, counter->number);
	put_site_call(edit, site);
	note_origin(edit, counter->origin, pushed);
}

void aim_at_permit(struct edit *edit, uint32_t position, int32_t permit)
{
	aim_at_trampoline(edit, position, (uint32_t)permit);
}

void put_bypass_room(struct edit *edit)
{
	PUT(edit, "\x0f\x1f\x44\x00\x00");
}

void make_bypass(const struct plan_bypass *bypass, uint8_t *bytes)
{
	uint32_t distance = bypass->end - bypass->start - LONG_JUMP;

	bytes[0] = 0xe9;
	memcpy(bytes + 1, &distance, sizeof(distance));
}

void aim_patch(struct plan_patch *patch, uint32_t area_offset)
{
	uint32_t distance = area_offset - (patch->offset + patch->size);

	memcpy(patch->bytes + MIN(patch->fixup_at, MAX_PATCH_SIZE - sizeof(distance)), &distance,
	       sizeof(distance));
}
