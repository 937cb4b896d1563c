/* The changes to one module: patches in its code, and the trampoline area that they lead to. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "code/code.h"
#include "protocol/ordering.h"
#include "protocol/plan.h"

/* A site that has code of its own for ordered calls, and whose call of the hook comes later. */
struct ordered_site {
	uint32_t site;
	uint32_t origin;
	uint32_t start, commit, end; /* in the trampoline area; `start` is 0 without a sequence */
	uint32_t permit, sequence;   /* where distances to those are yet to be filled in */
	uint32_t refusals[6];        /* the same for the jumps to the call of the hook; or 0 */
};

/* All zero is an empty one. Each CPU's edit.h has the functions that write code. */
struct edit {
	struct buffer trampoline_area;
	ARRAY(uint32_t) fixups, thread_fixups, sequences;
	ARRAY(struct ordered_site) ordered_sites;
	ARRAY(struct plan_patch) patches;
	ARRAY(struct plan_site) sites;
	ARRAY(struct plan_return) returns;
	ARRAY(struct plan_origin) origins;
	ARRAY(struct plan_window) windows;
	ARRAY(struct plan_need) needs;
	uint32_t shared_sites[SITE_ORDERED_HOOK + COUNTING_HOOK + 1]; /* by kind, plus 1 */
	ARRAY(struct plan_door) doors;
	ARRAY(struct plan_bypass) bypasses, escapes;
	ARRAY(uint32_t)
	counter_permits;           /* where the distances to the permit are yet to be filled in */
	uint32_t farthest_operand; /* of the instructions that have moved */
	uint32_t last_group;
	uint32_t group;       /* that new patches join */
	bool expects_filters; /* which drop calls on entry, so that many hooks will do nothing */
	bool is_permanent;    /* the trampoline area will never be unmapped */
	bool failed;          /* memory ran out */
};

enum hook_time {
	HOOK_AT_ENTRY,     /* of a function, when it is called or jumped to from elsewhere */
	HOOK_AT_RETURN,    /* when the call before the instruction has returned */
	HOOK_AT_EXECUTION, /* just before the instruction runs; for a branch, only if it is taken */
	HOOK_AT_PROBE,     /* the same, with all registers on the stack */
	HOOK_BEFORE_FIXED, /* when a window runs on into the instruction, which stays in place */
};

/* A call of a hook that goes with an instruction. */
struct hook_call {
	uint32_t at;
	uint32_t site;
	uint32_t id;          /* of the site's function, if that may be ordered */
	uint32_t target_slot; /* for a jump to the PLT: the GOT slot that says where it leads */
	uint8_t time;
	bool looks_at_caller; /* an ordered library call whose return site may have no hook */
	bool counts_loops;    /* an entry that the function's own jumps pass too */
};

/* What the code of an edge's counter depends on. */
struct counter_code {
	uint32_t number; /* among a thread's counters */
	uint32_t origin; /* as for note_origin() */
	uint32_t live;   /* the registers that it must keep */
};

/* Where such a counter leaves the work to the runtime, and where it then goes on. */
struct counter_exit {
	uint32_t refusal; /* a jump that is yet to be aimed */
	uint32_t resumption;
	uint32_t pushed; /* at both */
};

void edit_free(struct edit *edit);

static inline uint32_t area_size(const struct edit *edit)
{
	return (uint32_t)edit->trampoline_area.size;
}

/* What follows stands for the module's code at `offset`, with so many more bytes on the stack. */
void note_origin(struct edit *edit, uint32_t offset, uint32_t pushed);

/* What follows takes the place of the instruction at `offset`: a thread there can go on here. */
void note_copy(struct edit *edit, uint32_t offset);

/* The runtime adds the distance between the trampoline area and the module to what is there. */
void add_fixup(struct edit *edit, uint32_t area_offset);

/* Returns its index. */
uint32_t add_site(struct edit *edit, enum site_kind kind, uint32_t function, unsigned flags);

/* The module's one site of a kind that belongs to no function. It is added on first use. */
uint32_t shared_site(struct edit *edit, enum site_kind kind);

/* Where a site lies, counted from the start of the trampoline area. */
int32_t site_offset(uint32_t site);

/* The same for the permit of an ordered site, once all sites have been added. */
int32_t permit_offset(const struct edit *edit, uint32_t site, uint32_t function_count);

/* The patch gets its original bytes when the plan is finished. */
void add_patch(struct edit *edit, uint32_t at, const void *bytes, unsigned size, unsigned fixup_at);

void add_need(struct edit *edit, uint32_t group, uint32_t function);
