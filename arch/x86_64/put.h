/* The pieces that trampolines are made of. Each put_ function appends to the trampoline area. */
#pragma once

#include "code/arch.h"

/* The opcodes of short branches. */
enum {
	IF_BELOW = 0x72, /* or if there is a carry */
	IF_NOT_BELOW = 0x73,
	IF_EQUAL = 0x74,
	IF_RCX_IS_ZERO = 0xe3, /* it has no long form */
};

#define PUT(edit, bytes) buffer_put(&(edit)->trampoline_area, bytes, sizeof(bytes) - 1)

static inline void put_int32(struct edit *edit, uint32_t value)
{
	buffer_put(&edit->trampoline_area, &value, sizeof(value));
}

/* Returns its position, for aim_at_trampoline(). */
static inline uint32_t put_open_distance(struct edit *edit)
{
	put_int32(edit, 0);
	return area_size(edit) - 4;
}

void put_distance_to_site(struct edit *edit, uint32_t site);

/* The runtime adds the offset of struct thread from the thread pointer. */
void put_thread_field(struct edit *edit, uint32_t field);

/* Returns its position, for aim_at_trampoline(). */
uint32_t put_long_branch(struct edit *edit, uint8_t short_opcode);

/* Returns where the branch ends. */
uint32_t put_short_branch(struct edit *edit, uint8_t opcode);
void aim_short_branch_here(struct edit *edit, uint32_t branch_end);

void put_stack_change(struct edit *edit, int32_t bytes);

/* The hook finds the frame that struct registers describes, and takes it off as it returns. */
void put_frame(struct edit *edit, uint32_t origin, uint32_t pushed, uint32_t size);
void put_site_call(struct edit *edit, uint32_t site);
