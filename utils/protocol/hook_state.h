/* The runtime's private state, as far as the hooks in assembly read it. */
#pragma once

/*
 * Shortcuts, sites and stubs are found through tables of 32-bit byte offsets. The hash is the
 * address itself, so that code that runs together uses the same few pages. Offset 0 marks an empty
 * slot.
 */
#define INDEX_SLOTS (1 << 20)
#define INDEX_MASK ((INDEX_SLOTS - 1) * 4)

#define SHORTCUT_SITE 0
#define SHORTCUT_CALLER 8
#define SHORTCUT_STUB 16
#define SHORTCUT_FUNCTION 16
#define SHORTCUT_TARGET 24
#define SHORTCUT_DISTANCE 24
#define SHORTCUT_TAG 32
#define SHORTCUT_MODE 36

/* Modes from 1 to 6 are plain too, and capture so many argument registers. */
#define MODE_PLAIN 0
#define MODE_MOST_REGISTERS 6
#define MODE_INLINED 7 /* -finstrument-functions, with no return address of its own */
#define MODE_IGNORED 8
#define MODE_IF_MUTED 9 /* ignored in the thread's muted span. Its `caller` is 0 */
#define MODE_STALE 10   /* its module was unloaded, or its plan has changed */

/* Added to a plain mode that holds only in the thread's open span. */
#define MODE_IF_OPEN_BIT 4
#define MODE_IF_OPEN (1 << MODE_IF_OPEN_BIT)

#define MAX_SHORTCUTS (1 << 19)
#define MAX_STUBS (1 << 18)
#define STUB_SIZE 16 /* of its code and of its data alike */
#define RESULT_HOOK_SIZE 16

#define PRODUCER_RING 0
#define PRODUCER_LIMIT 8
#define PRODUCER_MASK 16
#define PRODUCER_KEY 24
#define THREAD_MUTED 40
#define THREAD_OPEN 72
#define THREAD_RSEQ_POINTER (-1) /* not in struct thread */
#define SPAN_LOW 0
#define SPAN_HIGH 8
#define SPAN_WITNESS 16
#define SPAN_VALUE 24
#define ARENA_IS_OFF 152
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

/*
 * All that the assembly needs for one kind of call: a hook that returns to `site`, in a function
 * that returns to `caller`. The first such call goes through C, which leaves this behind.
 */
struct shortcut {
	uintptr_t site, caller;
	union {
		uintptr_t stub;
		uintptr_t function; /* -finstrument-functions */
	};
	union {
		const uintptr_t
			*target;    /* the GOT slot of a library call; or see way_to_trampoline() */
		uintptr_t distance; /* in words, from the hook's frame to the return address */
	};
	uint32_t tag;
	uint32_t mode;
};

/* What the stub with the same index pushes, and where it then jumps. Written once. */
struct stub {
	uintptr_t real_return;
	uintptr_t exit_hook;
};

/* An instruction of the hooks that holds the offset of a field from the thread pointer. */
struct thread_access {
	int32_t distance; /* from here to those four bytes */
	int32_t field;
};

/* The writing end of a ring. */
struct producer {
	struct ring *ring;
	uint64_t limit; /* the head may grow to here without a look at the recorder, or wrapping */
	uint64_t mask;
	uint32_t key; /* ~process token while the quick path may be used, else 0 */
	uint32_t process;
	uint32_t index;
	int32_t tid;
};

/*
 * The calls between `low` and `high` on a thread's stack, for as long as the word at `witness`
 * holds `value`: that is the return address of the call whose scope they are in.
 */
struct span {
	uintptr_t low, high;
	const uintptr_t *witness;
	uintptr_t value;
};

_Static_assert(offsetof(struct span, high) == SPAN_HIGH &&
                       offsetof(struct span, witness) == SPAN_WITNESS &&
                       offsetof(struct span, value) == SPAN_VALUE,
               "struct span");
_Static_assert(offsetof(struct arena, is_off) == ARENA_IS_OFF, "struct arena");
_Static_assert(offsetof(struct shortcut, target) == SHORTCUT_TARGET &&
                       offsetof(struct shortcut, mode) == SHORTCUT_MODE,
               "struct shortcut");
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
