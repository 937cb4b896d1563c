/* The runtime's private state, as far as the hooks in assembly read it. */
#pragma once

/*
 * Sites and stubs are found through tables of 32-bit byte offsets. The hash is the address itself,
 * so that code that runs together uses the same few pages. Offset 0 marks an empty slot.
 */
#define INDEX_SLOTS (1 << 20)
#define INDEX_MASK ((INDEX_SLOTS - 1) * 4)

#define MAX_SITES (1 << 19)
#define SITE_TAG 8
#define SITE_MODE 12
#define SITE_TARGET 16
#define SITE_STUB_INDEX 32
#define SITE_PLAIN 0   /* the assembly does everything */
#define SITE_IGNORED 1 /* nothing to do */
#define SITE_SCOPED 2  /* it has no rule of its own, so it is ignored while the thread is muted */
#define SITE_SPECIAL 3 /* for hook_enter() */
#define SITE_STALE 4   /* its module was unloaded */

/* In a plain site's tag: how many argument registers to capture. They are not sent as part of it.
 */
#define SITE_REGISTERS_SHIFT 29

#define MAX_STUBS (1 << 18)
#define STUB_SIZE 16 /* of its code and of its data alike */
#define RESULT_HOOK_SIZE 16

#define PRODUCER_RING 0
#define PRODUCER_LIMIT 8
#define PRODUCER_MASK 16
#define PRODUCER_KEY 24
#define MUTE_LOW 40
#define MUTE_HIGH 48
#define MUTE_WITNESS 56
#define MUTE_VALUE 64
#define RING_EVENTS 65536

/* The values of enum hook. */
#define KIND_MCOUNT 0
#define KIND_ENTRY 1
#define KIND_LIBRARY_JUMP 2
#define KIND_LIBRARY_CALL 3

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "protocol/arena.h"
#include "protocol/plan.h"

/* A place that calls a hook, known by the return address of that call. */
struct site {
	uintptr_t address;
	uint32_t tag;
	uint32_t mode;
	union {
		const uintptr_t *target; /* the GOT slot of a library call */
		uintptr_t slot_distance; /* -finstrument-functions: see cyg.c */
	};
	struct plan_function *function;
	const uint32_t *stub_index; /* that has the right kind of stub for its calls */
};

/* What the stub with the same index pushes, and where it then jumps. Written once. */
struct stub {
	uintptr_t real_return;
	uintptr_t exit_hook;
};

/* The writing end of a ring. */
struct producer {
	struct ring *ring;
	uint64_t limit; /* the head may grow to here without a look at the recorder */
	uint64_t mask;
	uint32_t key; /* ~process token while the quick path may be used, else 0 */
	uint32_t process;
	uint32_t index;
	int32_t tid;
};

/*
 * It follows a thread's producer. Calls between `low` and `high` are filtered out, for as long as
 * the word at `witness` holds `value`: that is the return address of the call that mutes them.
 */
struct mute {
	uintptr_t low, high;
	const uintptr_t *witness;
	uintptr_t value;
};

_Static_assert(sizeof(struct producer) == MUTE_LOW, "struct mute");
_Static_assert(offsetof(struct site, stub_index) == SITE_STUB_INDEX &&
                       offsetof(struct site, tag) == SITE_TAG &&
                       offsetof(struct site, mode) == SITE_MODE &&
                       offsetof(struct site, target) == SITE_TARGET,
               "struct site");
_Static_assert(sizeof(struct stub) == STUB_SIZE, "struct stub");
_Static_assert(offsetof(struct producer, limit) == PRODUCER_LIMIT &&
                       offsetof(struct producer, mask) == PRODUCER_MASK &&
                       offsetof(struct producer, key) == PRODUCER_KEY,
               "struct producer");
_Static_assert(RING_EVENTS == RING_HEADER_SIZE && offsetof(struct ring, head) == 0, "struct ring");
_Static_assert(KIND_MCOUNT == HOOK_MCOUNT && KIND_ENTRY == HOOK_ENTRY &&
                       KIND_LIBRARY_JUMP == HOOK_LIBRARY_JUMP &&
                       KIND_LIBRARY_CALL == HOOK_LIBRARY_CALL,
               "enum hook");
#endif
