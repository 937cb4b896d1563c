/*
 * What the runtime tells of itself in the program's memory, for a recorder that has stopped the
 * program's threads. It outlives a recording, so the next one can clean up after it.
 */
#pragma once

#include <stdint.h>

#define RESIDENT_SYMBOL "tracery_resident"
#define ATTACH_SYMBOL "tracery_attach"

enum {
	MAX_LOADED_MODULES = 16384
};

/* All zero until the runtime has finished with the module. */
struct resident_module {
	uintptr_t start;
	uintptr_t trampoline_area, trampoline_area_end; /* its sites lie just below */
	uintptr_t plan, plan_size;
};

struct resident_header {
	/* Grows whenever a plan is revised or a module has gone: what was learnt before is stale.
	 */
	uint32_t revision;
	uint32_t
		has_hooks; /* of the attach that it has joined last. A forked child inherits this */
	uint64_t seal;     /* of the arena that it has joined last */
	uintptr_t code_start, code_end;
	uintptr_t is_active, process_token; /* the addresses of a bool and a uint32_t */
	uintptr_t recorder;                 /* of that word in the arena */
	uintptr_t unsettled_hook;           /* that a site starts with */
	uintptr_t finisher;                 /* finish_transfer, on a CPU that has it */
	uint64_t list_digest;               /* of the loader's list, as it last saw it */
	uint64_t module_count;
};

struct resident {
	struct resident_header header;
	struct resident_module modules[MAX_LOADED_MODULES];
};

static inline uint64_t add_to_digest(uint64_t digest, uintptr_t dynamic_section)
{
	return (digest ^ dynamic_section) * 0x100000001b3;
}

/* The last argument of ATTACH_SYMBOL, which is a callback for dl_iterate_phdr(). */
struct attach_request {
	uint64_t seal;
	uint32_t image;         /* the token that the recorder has chosen */
	int32_t arena;          /* a descriptor, or -1 once the runtime has joined */
	uint32_t is_left_alone; /* no thread is still in the runtime, so its old memory may go */
	uintptr_t loader;       /* its struct r_debug, or 0 in a static program */
	uintptr_t program_bias;
	uintptr_t vdso;
	uint64_t thread_storage_size; /* the sizes help to find the rseq area of a static program */
	uint32_t rseq_feature_size;
};

enum attach_result {
	ATTACH_DONE = 1,
	ATTACH_LOADER_IS_BUSY,
	ATTACH_FAILED,
};

/* An entry of the auxiliary vector since Linux 6.3. */
#define AUXV_RSEQ_FEATURE_SIZE 27

/* How much of a thread's storage a PT_TLS segment takes up. */
static inline uint64_t thread_storage_size(uint64_t size, uint64_t alignment)
{
	return alignment ? (size + alignment - 1) & -alignment : size;
}
