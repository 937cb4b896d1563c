/*
 * Ordered functions: hot and tiny ones, whose calls are recorded in order but without the clock.
 * Also included from assembly.
 *
 * The trampolines of such a function do the work themselves, and call no hook. An entry appends a
 * struct untimed_event to the ring. An exit only stores the low half of its slot in the ring's
 * `returned`, which the next event takes along and clears. That is enough, since all calls up to
 * that slot have then returned.
 *
 * A trampoline does so while three things allow it, and else calls the hook that reads the clock:
 *
 *   - the function's permit, a word below the module's sites, is minus the runtime's generation;
 *   - the thread's `ordered_ring` is its ring plus that generation;
 *   - the slot lies in the ring's ordered range.
 *
 * Adding the first two gives the ring and a carry. There is no carry if either is 0, as permits are
 * in a forked child, or if the thread's ring is from an earlier recording. A permit of an earlier
 * recording would carry, so those are cleared before the next one begins.
 */
#pragma once

#define RING_RETURNED 4
#define RING_ORDERED_LOW 8
#define RING_ORDERED_HIGH 16
#define RING_ORDERED_LIMIT 24

#define GENERATION_SHIFT 48

/* A CPU may have hooks that do this work for the trampolines. An index is made of these bits. */
#define ORDERED_IS_EXIT 1
#define ORDERED_AWAITS 2 /* as VARIANT_AWAITS */
#define ORDERED_HOOKS 4
#define COUNTING_HOOK ORDERED_HOOKS /* see counting.h. It comes after those */

#define UNTIMED_SP 8
#define UNTIMED_TAG 12

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

#include "protocol/event.h"

enum {
	MAX_TIMED_SLOTS = 32,
	PERMITS_ALIGNMENT = 64 << 10, /* any page size */

	/* An ordered thread reads the clock after so many entries. */
	ENTRIES_PER_CLOCK_READ = 1024,

	/* While its calls come more nanoseconds apart than this on average, it times them all. */
	SLOW_EVENT_TIME = 400,
	SLOW_IN_HOOK_COSTS = 16, /* of a timed call: the limit instead, where that is more */
	TICK_FRACTION_BITS = 8,
};

/* The stack that ordered calls are on is at most this large, so half of an address will do. */
#define MAX_ORDERED_STACK (1ULL << 31)

enum ordering_mode {
	ORDERS_NOTHING,
	ORDERS_WHAT_IS_HOT,
	ORDERS_ALL, /* each function from its second call on, for tests */
};

/* The recorder writes this. A function's permit follows when one of its hooks next goes through C.
 */
struct levels {
	bool has_begun;
	bool has_ended;            /* no thread may order its calls any more */
	uint32_t slow_event_ticks; /* SLOW_EVENT_TIME on the runtime's clock, with a fraction; or 0
	                            */
	uint8_t ordered[TAG_ID_LIMIT / 8]; /* a bit for each function */
};

/*
 * The thread sets this. A timed hook whose slot is on the thread's stack, and not below `high`,
 * goes through C, which sets it anew. So the recorder summons a thread by storing 0 there.
 */
struct ordered_range {
	uint64_t low, high;
	uint32_t limit; /* for the ring's head */
};

/*
 * The open calls that are timed, and may make tail calls. The range ends below the last of them,
 * since an ordered function's exit would otherwise end that call without the clock.
 */
struct timed_slots {
	uint64_t count;
	uint64_t slots[MAX_TIMED_SLOTS];
};
#endif
