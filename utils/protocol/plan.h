/*
 * What the recorder tells the runtime about one module. A plan is flat and holds no absolute
 * address: offsets count from the module's lowest address, or from the start of its annex, the
 * memory near the module that the runtime maps for hook pointers and trampolines.
 */
#pragma once

#include <stdint.h>

#include "protocol/capture.h"
#include "protocol/rule.h"

/* The annex starts with a pointer to each of these. */
enum hook {
	HOOK_MCOUNT,       /* called after a prologue that has set up the frame pointer */
	HOOK_ENTRY,        /* called as the first thing a function does */
	HOOK_LIBRARY_JUMP, /* called in place of a jump through the GOT */
	HOOK_LIBRARY_CALL, /* called in place of a call through the GOT */
	HOOK_BEFORE_SYSCALL,
	HOOK_AFTER_SYSCALL,
	HOOK_TRAMPOLINE,        /* does what HOOK_ENTRY does, for a trampoline that jumps to it */
	HOOK_MCOUNT_TRAMPOLINE, /* the same for HOOK_MCOUNT */
	HOOK_CYG_ENTER,         /* these two are reached only through their symbols */
	HOOK_CYG_EXIT,
	HOOK_COUNT,
};

/* Functions that the runtime must see, whether or not they are recorded. */
enum role {
	ROLE_NONE,
	ROLE_LOADER,       /* the loader calls it around each change to the list of modules */
	ROLE_NEEDS_CALLER, /* finds its caller's module from the return address */
	ROLE_LONGJMP,
	ROLE_SETCONTEXT,
	ROLE_SWAPCONTEXT,
	ROLE_LANDING,     /* _Unwind_SetGR; the helper is _Unwind_GetCFA */
	ROLE_THREAD_EXIT, /* _Unwind_ForcedUnwind */
	ROLE_FIND_FRAME,  /* _Unwind_Find_FDE */
	ROLE_BACKTRACE,   /* _Unwind_Backtrace; the helper is _Unwind_GetIP */
};

/* Where a function's return address lies when it calls its hook. */
enum return_slot {
	SLOT_USUAL,
	SLOT_PUSHED,    /* `slot_offset` bytes further up than usual */
	SLOT_REALIGNED, /* just below the address that is saved `slot_offset` below the frame
	                   pointer */
	SLOT_UNKNOWN,
	SLOT_AT_FRAME_POINTER, /* for -finstrument-functions, where "usual" means a search */
};

enum function_flag {
	FUNCTION_HOOKED = 1 << 0,       /* its calls are recorded */
	FUNCTION_FRAGMENT = 1 << 1,     /* a .cold part: code of a call that began elsewhere */
	FUNCTION_KEEPS_RETURN = 1 << 2, /* its return address must stay real */
	FUNCTION_HAS_SLED = 1 << 3,     /* its head is no-ops, and has no copy */
	FUNCTION_HOLDS_CALL = 1 << 4,   /* the copy of its head has a traced library call */
	FUNCTION_SUSPENDED = 1 << 5,    /* set in mid-run: its calls are not recorded just now */
	FUNCTION_RESULT_IN_MEMORY = 1 << 6,
	FUNCTION_IS_PROBE = 1 << 7, /* no function: `helper` is the index of a plan_probe */
};

struct plan_function {
	uint32_t start, size; /* size 0: it is in another module, and reached through a site */
	uint32_t id;          /* in the trace; 0 if it is not recorded */
	uint32_t helper;      /* offset of the GOT slot, or of the role's helper function */
	uint32_t captures;    /* distance from this struct */
	uint16_t capture_count;
	uint16_t capture_words; /* the most that the captures can give */
	uint8_t flags;
	uint8_t role;
	uint16_t result_parts;
	uint32_t slot_offset;
	uint8_t slot;
	uint8_t leading_registers;     /* not 0 if the captures are just the first so many integer
	                                  registers */
	uint32_t head_start, head_end; /* the code that a patch replaces, or 0 */
	uint32_t entry_site;           /* filled in by the runtime: see cyg.c */
	struct rule rule;
};

static inline const struct capture *plan_captures(const struct plan_function *function)
{
	return (const struct capture *)((const char *)function + function->captures);
}

#define IN_ANNEX 0x80000000U

/* A call of a hook that is not inside the function it stands for. */
struct plan_site {
	uint32_t return_offset; /* may have IN_ANNEX */
	uint32_t function;      /* index in the plan */
};

/* The annex has no unwind table. This says which code of the module each part stands for. */
struct plan_origin {
	uint32_t annex_offset; /* from here to the next entry */
	uint32_t offset;
	uint32_t pushed; /* bytes on the stack that the original does not have there */
};

#define ORIGIN_CALLED UINT32_MAX /* none: it is like the first instruction of any function */

enum {
	MAX_PATCH_SIZE = 8
};

struct plan_patch {
	uint32_t offset;
	uint32_t function; /* the index, plus 1, of the one that it hooks; else 0 */
	uint8_t size;
	uint8_t segment, protection; /* of the segment that it is in */
	uint8_t fixup_at;            /* where a distance to the annex is in `bytes`, or 0 */
	uint8_t original[MAX_PATCH_SIZE];
	uint8_t bytes[MAX_PATCH_SIZE];
	uint8_t idle[MAX_PATCH_SIZE]; /* while its function is suspended */
};

enum spot_kind {
	SPOT_MARK_HOOK, /* where tracery.h looks for its hook */
	SPOT_SWITCH_HOOK,
	SPOT_SEMAPHORE, /* tells the program that an SDT probe is wanted */
	SPOT_VARIABLE,  /* to watch */
	SPOT_LIBRARY_VARIABLE,
	SPOT_CPU, /* nowhere: the CPU is watched */
};

enum {
	MOST_WATCHES = 64
};

/* A word in the module's data. */
struct plan_spot {
	uint32_t offset;
	uint16_t number; /* of a variable, among those of -W */
	uint8_t kind, size;
};

enum {
	NO_REGISTER = 0xff,
	MOST_PROBE_ARGUMENTS = 12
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
	struct plan_operand operands[MOST_PROBE_ARGUMENTS];
};

enum unwinder {
	UNWINDER_NONE,
	UNWINDER_USUAL,
	UNWINDER_NONGNU, /* needs other unwind rules for the stubs */
};

struct plan_table {
	uint32_t offset, count;
};

struct plan {
	uint64_t lowest_address; /* in the file; add the load bias */
	uint32_t module_size;
	uint32_t constants_start, constants_end; /* a range that is always readable */
	uint32_t code_start, code_end;
	uint32_t unwinder;           /* which one the module exports */
	uint32_t local_functions;    /* how many come first, sorted by start */
	struct plan_table functions; /* struct plan_function */
	struct plan_table sites;     /* struct plan_site, sorted */
	struct plan_table captures;  /* struct capture */
	struct plan_table patches;   /* struct plan_patch, sorted */
	struct plan_table origins;   /* struct plan_origin, sorted */
	struct plan_table spots;     /* struct plan_spot */
	struct plan_table probes;    /* struct plan_probe */
	struct plan_table annex;     /* bytes */
	struct plan_table fixups;    /* uint32_t: where the annex holds a distance to the module */
};

#define PLAN_TABLE(plan, table, type) ((type *)((char *)(plan) + (plan)->table.offset))

/* The function around an offset in the module, or NULL. */
static inline struct plan_function *plan_function_at(const struct plan *plan, uint64_t offset)
{
	struct plan_function *functions = PLAN_TABLE(plan, functions, struct plan_function);

	for (uint32_t low = 0, high = plan->local_functions; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (offset < functions[middle].start)
			high = middle;
		else if (offset - functions[middle].start >= functions[middle].size)
			low = middle + 1;
		else
			return &functions[middle];
	}
	return (struct plan_function *)0;
}
