/*
 * What the recorder tells the runtime about one module. A plan is flat and holds no absolute
 * address: offsets count from the module's lowest address, or from the start of its trampoline
 * area, the memory near the module that the runtime maps for trampolines.
 */
#pragma once

#include <stdint.h>

#include "protocol/capture.h"
#include "protocol/counting.h"
#include "protocol/rule.h"

/* The hooks that compilers call. */
enum hook {
	HOOK_MCOUNT, /* after a prologue that has set up the frame pointer */
	HOOK_FENTRY, /* as the first thing a function does */
	HOOK_CYG_ENTER,
	HOOK_CYG_EXIT,
	HOOK_COUNT,
};

/* Functions that the runtime must see, whether or not they are recorded. */
enum role {
	ROLE_NONE,
	ROLE_LOADER,  /* the loader calls it around each change to the list of modules */
	ROLE_LONGJMP, /* the helper is __sigsetjmp */
	ROLE_SETCONTEXT,
	ROLE_SWAPCONTEXT,
	ROLE_LANDING,     /* _Unwind_SetGR; the helper is _Unwind_GetCFA */
	ROLE_THREAD_EXIT, /* _Unwind_ForcedUnwind */
	ROLE_FIND_FRAME,  /* _Unwind_Find_FDE */
	ROLE_ALLOCATOR,   /* see heap.h */

	ROLE_PYTHON_EVALUATOR, /* _PyEval_EvalFrameDefault */
	ROLE_PYTHON_PROFILER,  /* _PyEval_SetProfile */
};

/* Where a function's return address lies when it calls a compiler's hook. */
enum return_slot {
	SLOT_USUAL,
	SLOT_PUSHED,    /* `slot_offset` bytes further up than usual */
	SLOT_REALIGNED, /* just below the address that is saved `slot_offset` below the frame
	                   pointer */
	SLOT_UNKNOWN,
	SLOT_AT_FRAME_POINTER, /* for -finstrument-functions, where "usual" means a search */
};

enum function_flag {
	FUNCTION_HOOKED = 1 << 0,    /* its calls are recorded */
	FUNCTION_FRAGMENT = 1 << 1,  /* a .cold part: code of a call that began elsewhere */
	FUNCTION_HAS_EXITS = 1 << 2, /* `exit_site` is set */

	/* The function's end may show only where it returns to, as that of a library call does. */
	FUNCTION_ENDS_AT_CALLER = 1 << 3,

	/* So an entry at its stack pointer, before its exit, is a tail call. */
	FUNCTION_MAKES_TAIL_CALLS = 1 << 4,

	FUNCTION_SUSPENDED = 1 << 5, /* set in mid-run: its calls are not recorded just now */
	FUNCTION_RESULT_IN_MEMORY = 1 << 6,
	FUNCTION_IS_PROBE =
		1 << 7, /* no function: a wait, or the plan_probe that `helper` numbers */
};

struct plan_function {
	uint32_t start, size; /* size 0: it is in another module */
	uint32_t id;          /* in the trace; 0 if it is not recorded */
	uint32_t helper;      /* offset of the role's helper function */
	uint32_t captures;    /* distance from this struct */
	uint16_t capture_count;
	uint16_t capture_words; /* the most that the captures can give */
	uint8_t flags;
	uint8_t role;
	uint16_t result_parts;
	uint32_t slot_offset;
	uint8_t slot;
	uint8_t leading_registers; /* not 0 if the captures are just the first so many integer
	                              registers */
	bool may_be_ordered;       /* see ordering.h */
	uint8_t descent;           /* see counting.h */
	uint32_t entry;            /* the instruction that its entry is hooked before, or 0 */
	uint32_t exit_site;        /* index of the site that its returns call */
	uint32_t first_cyg_call;   /* filled in by the runtime: see cyg.c */
	uint64_t *permit;          /* likewise, if it may be ordered */
	struct rule rule;
};

static inline const struct capture *plan_captures(const struct plan_function *function)
{
	return (const struct capture *)((const char *)function + function->captures);
}

/* No offset in a module reaches this. */
#define MAX_MODULE_SIZE 0x80000000U

enum site_kind {
	SITE_ENTRY,
	SITE_EXIT,      /* just before a function returns */
	SITE_RETURN,    /* just after a call has returned */
	SITE_TAIL_JUMP, /* to code that may have no entry hook: the end of the call is awaited */
	SITE_LATE_EXIT, /* in a library: it ends only calls whose end would be lost */
	SITE_PROBE,
	SITE_BEFORE_SYSCALL,
	SITE_AFTER_SYSCALL,
	SITE_BEFORE_WAIT, /* see wait.h */
	SITE_AFTER_WAIT,
	SITE_EDGE,             /* see counting.h */
	SITE_ALLOCATOR_RETURN, /* see heap.h */
	SITE_MCOUNT,           /* plus an enum hook: such a site only holds the hook's address */
	SITE_FENTRY,
	SITE_CYG_ENTER,
	SITE_CYG_EXIT,
	SITE_KNOWN_CALLERS, /* the same for what ordered trampolines read: that table's address, */
	SITE_RSEQ_POINTER,  /* and the offset of rseq.rseq_cs from the thread pointer */
	SITE_ORDERED_HOOK,  /* plus an index for ordered_hook() */
};

enum site_flag {
	SITE_KEEPS_FLAGS = 1 << 0, /* the CPU's flags may hold a value */
	SITE_IF_AWAITED = 1 << 1,  /* it does nothing unless the end of a call may be awaited */
	SITE_END_IS_SEEN = 1 << 2, /* a tail jump to a function whose exits are hooked */
	SITE_MAY_BE_ORDERED = 1 << 3,
	SITE_IS_SHARED = 1 << 4,  /* an exit that code without an entry hook may come to */
	SITE_AT_WRAPPER = 1 << 5, /* of a wait: it is at a call of glibc's __syscall_cancel_arch */
	SITE_JUMPS_TO_FILL =
		SITE_AT_WRAPPER, /* of an allocator: its return is a jump to memset(), say */
};

/* What trampolines call a hook for. The runtime makes a struct site of each. */
struct plan_site {
	uint32_t function; /* index in the plan, or NO_FUNCTION */
	uint16_t result_parts;
	uint8_t kind, flags;
};

#define NO_FUNCTION UINT32_MAX

/* The place after a call, if the end of that call shows there. */
struct plan_return {
	uint32_t offset;
	uint32_t site; /* or NEVER_RETURNS */
};

#define NEVER_RETURNS UINT32_MAX

/* The trampoline area has no unwind table. This says which code of the module each part stands for.
 */
struct plan_origin {
	uint32_t area_offset; /* from here to the next entry */
	uint32_t offset;
	uint16_t pushed; /* bytes on the stack that the original does not have there */
	bool is_copy;    /* it stands for the code from `offset` on, byte for byte */
};

/* The place in the module that this place in the trampoline area stands for. */
static inline uint32_t origin_offset(const struct plan_origin *origin, uint32_t area_offset)
{
	return origin->offset + (origin->is_copy ? area_offset - origin->area_offset : 0);
}

#define ORIGIN_CALLED UINT32_MAX /* none: it is like the first instruction of any function */

/* Instructions that run in the trampoline area while their group of patches is in. */
struct plan_window {
	uint32_t start, end;
	uint32_t first_origin;
	uint32_t group;
};

enum {
	MAX_PATCH_SIZE = 7
};

/* Patches that rely on each other form a group, which goes in or out whole. Group 0 stays in. */
struct plan_patch {
	uint32_t offset;
	uint32_t group;
	uint8_t size : 3;
	uint8_t fixup_at : 3;  /* where a distance to the trampoline area is in `bytes`, or 0 */
	uint8_t is_island : 1; /* no instruction of the original starts here */
	uint8_t segment, protection; /* of the segment that it is in */
	uint8_t original[MAX_PATCH_SIZE];
	uint8_t bytes[MAX_PATCH_SIZE];
	uint8_t idle[MAX_PATCH_SIZE]; /* while its group is out */
};

/* The group must be in unless the function is suspended. One without an id stands for all. */
struct plan_need {
	uint32_t group, function;
};

enum data_site_kind {
	DATA_SITE_MARK_HOOK, /* where tracery.h looks for its hook */
	DATA_SITE_TOGGLE_HOOK,
	DATA_SITE_SEMAPHORE, /* tells the program that an SDT probe is wanted */
	DATA_SITE_VARIABLE,  /* to watch */
	DATA_SITE_LIBRARY_VARIABLE,
	DATA_SITE_CPU, /* nowhere: the CPU is watched */

	DATA_SITE_PYTHON_SYMBOL, /* its number is an enum python_symbol */
	DATA_SITE_PYTHON,        /* nowhere, and after those: see enum python_option */
};

enum {
	MAX_WATCHES = 64
};

/* A word in the module's data. */
struct plan_data_site {
	uint32_t offset;
	uint16_t number; /* of a variable, among those of -W */
	uint8_t kind, size;
};

enum {
	NO_REGISTER = 0xff,
	MAX_PROBE_ARGUMENTS = 12
};

/* An argument of an SDT probe: the sum of two registers and a constant, or the memory there. */
struct plan_operand {
	uint64_t offset;
	uint8_t base, index; /* positions among the registers that the probe's trampoline saves */
	uint8_t scale;
	uint8_t size;      /* 0 if it cannot be had */
	bool is_in_module; /* the offset counts from there */
	bool is_in_memory, is_string;
};

struct plan_probe {
	uint32_t number; /* the recorder's */
	uint32_t operand_count;
	struct plan_operand operands[MAX_PROBE_ARGUMENTS];
};

struct plan_table {
	uint32_t offset, count;
};

struct plan {
	uint64_t lowest_address; /* in the file; add the load bias */
	uint32_t module_size;
	uint32_t constants_start, constants_end; /* a range that is always readable */
	uint32_t code_start, code_end;
	uint32_t data_end;        /* of what the trampolines refer to */
	uint32_t local_functions; /* how many come first, sorted by start */
	uint32_t group_count;
	bool has_permits;            /* one for each function, and then one for all */
	bool is_permanent;           /* its trampoline area must never be unmapped */
	bool starts_counted;         /* its doors lead to the counters, and yet all groups are in */
	uint32_t edge_function;      /* what the counters of edges belong to, plus 1 */
	uint32_t rseq_site;          /* the one of SITE_RSEQ_POINTER, or UINT32_MAX */
	struct plan_table functions; /* struct plan_function */
	struct plan_table sites;     /* struct plan_site */
	struct plan_table returns;   /* struct plan_return, sorted */
	struct plan_table captures;  /* struct capture */
	struct plan_table patches;   /* struct plan_patch, sorted */
	struct plan_table windows;   /* struct plan_window, sorted */
	struct plan_table needs;     /* struct plan_need */
	struct plan_table doors;     /* struct plan_door, sorted */
	struct plan_table bypasses;  /* struct plan_bypass, sorted */
	struct plan_table escapes;   /* likewise */
	struct plan_table origins;   /* struct plan_origin, sorted */
	struct plan_table data_sites; /* struct plan_data_site */
	struct plan_table probes;     /* struct plan_probe */

	/* These come last, and the runtime keeps none of them. */
	struct plan_table
		fixups; /* uint32_t: where the trampoline area holds a distance to the module */
	struct plan_table thread_fixups; /* uint32_t: where it holds an offset in struct thread */
	struct plan_table
		sequences; /* uint32_t: where it holds a struct rseq_cs, with offsets in it */

	/* Its bytes are sent after the plan, and go straight to their place. */
	struct plan_table trampoline_area;
};

#define PLAN_TABLE(plan, table, type) ((type *)((char *)(plan) + (plan)->table.offset))

/* The last item that is not above the key. The items are sorted by their first 32 bits. */
static inline void *plan_find_last(void *items, uint32_t count, uint32_t item_size, uint64_t key)
{
	uint32_t low = 0;

	for (uint32_t high = count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (*(const uint32_t *)((char *)items + (uint64_t)middle * item_size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)items + (uint64_t)(low - 1) * item_size : (void *)0;
}

#define PLAN_FIND_LAST(plan, table, type, key)                                                     \
	((type *)plan_find_last(PLAN_TABLE(plan, table, type), (plan)->table.count, sizeof(type),  \
	                        key))

/* The function around an offset in the module, or NULL. */
static inline struct plan_function *plan_function_at(const struct plan *plan, uint64_t offset)
{
	struct plan_function *function =
		plan_find_last(PLAN_TABLE(plan, functions, struct plan_function),
	                       plan->local_functions, sizeof(*function), offset);

	return function && offset - function->start < function->size ? function : (void *)0;
}

/* The window around an offset in the module, or NULL. */
static inline const struct plan_window *plan_window_at(const struct plan *plan, uint64_t offset)
{
	const struct plan_window *window =
		PLAN_FIND_LAST(plan, windows, struct plan_window, offset);

	return window && offset < window->end ? window : (void *)0;
}
