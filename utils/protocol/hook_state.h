/* The runtime's private state, as far as the hooks in assembly read it. */
#pragma once

#include "protocol/ordering.h"

#define SITE_HOOK 0
#define SITE_TAG 8
#define SITE_REGISTER_COUNT 12
#define SITE_SIZE 32

/* The most argument registers that the assembly captures. */
#define MAX_CAPTURED_REGISTERS 6

/* The variants of a hook stand in a table. An index is one of these, plus any of the bits below. */
#define RECORDS_PLAINLY 0
#define RECORDS_ONE_REGISTER 1 /* the first argument, or the integer result */
#define RECORDS_IN_C 2
#define RECORDS_REGISTERS 3 /* only for entries */
#define VARIANT_GUARDED 4   /* it looks at the thread's stack ranges first */
#define VARIANT_AWAITS 8    /* an entry of FUNCTION_ENDS_AT_CALLER; an exit of SITE_IF_AWAITED */
#define VARIANT_JUMPS                                                                              \
	16 /* an entry of a function that makes tail calls: see struct timed_slots                 \
	    */
#define HOOK_VARIANTS 16
#define ENTRY_HOOK_VARIANTS 32

/*
 * What is known of return addresses is kept in a table of 32-bit words, by their low bits: see
 * callers.h. Adding 8 * (address >> CALLER_TABLE_BITS) + 8 to the word leaves these bits.
 */
#define CALLER_TABLE_BITS 20
#define CALLER_TABLE_MASK ((1 << CALLER_TABLE_BITS) - 2)
#define CALLER_IS_UNHOOKED 1
#define RETURN_IS_IF_AWAITED 2
#define RETURN_IS_UNHOOKED 4
#define CALLER_BITS 7

/* The CPU that a thread was last seen on is kept with this added, so 0 matches no rseq.cpu_id. */
#define CPU_SEEN_BIAS 3
#define RSEQ_CPU_BELOW_POINTER 4 /* from rseq.cpu_id to rseq.rseq_cs */

/* An exit is awaited unless the thread's awaited slot is above it by at most this. */
#define AWAITED_REACH 8192

/*
 * The cache entries of -finstrument-functions are found through a table of 32-bit byte offsets. The
 * hash is the address itself, so that code that runs together uses the same few pages. Offset 0
 * marks an empty slot.
 */
#define INDEX_SLOTS (1 << 20)
#define INDEX_MASK ((INDEX_SLOTS - 1) * 4)

#define CACHE_ENTRY_CALL 0
#define CACHE_ENTRY_CALLER 8
#define CACHE_ENTRY_FUNCTION 16
#define CACHE_ENTRY_DISTANCE 24
#define CACHE_ENTRY_TAG 32
#define CACHE_ENTRY_REVISION 36

#define PRODUCER_RING 0
#define PRODUCER_LIMIT 8
#define PRODUCER_MASK 16
#define PRODUCER_KEY 24
#define THREAD_MUTED 40
#define THREAD_OPEN 72
#define THREAD_AWAITED 104
#define THREAD_LOST_SLOT 112
#define THREAD_ORDERED_RING 120
#define THREAD_ORDERED_TOP 128
#define THREAD_COUNTERS 144
#define THREAD_CPU_SEEN 152
#define THREAD_RSEQ_POINTER (-1) /* not in struct thread, but in its struct rseq */
#define THREAD_RSEQ_CPU (-2)
#define RANGE_LOW 0
#define RANGE_HIGH 8
#define RANGE_GUARD 16
#define RANGE_VALUE 24
#define ARENA_IS_OFF 152
#define RESIDENT_REVISION 0
#define RING_EVENTS 65536

/* The values of enum hook. */
#define KIND_MCOUNT 0
#define KIND_FENTRY 1

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "protocol/arena.h"
#include "protocol/plan.h"
#include "protocol/resident.h"

/*
 * A trampoline calls `hook` with the address of this. At first that is the hook in C, which then
 * puts in the quickest one that will do. A module's sites lie just below its trampoline area, the
 * first on top.
 */
struct site {
	uintptr_t hook;
	uint32_t tag;
	uint32_t register_count;
	const struct plan_function *function; /* or NULL */
	uint16_t result_parts;
	uint8_t kind, flags;
	bool is_guarded; /* so the trampoline may skip the hook in the thread's muted stack range */
};

/* Where the permits of a module lie, counted from the start of its trampoline area. */
static inline int32_t permits_offset(uint32_t site_count, uint32_t function_count)
{
	uint32_t below_sites = site_count * SITE_SIZE + PERMITS_ALIGNMENT - 1;
	uint32_t size = (function_count + 1) * sizeof(uint64_t) + PERMITS_ALIGNMENT - 1;

	return -(int32_t)((below_sites & -PERMITS_ALIGNMENT) + (size & -PERMITS_ALIGNMENT));
}

/*
 * All that the assembly needs for a hook of -finstrument-functions that returns to `call`, in a
 * function that returns to `caller`. The first such call goes through C, which leaves this behind.
 */
struct site_cache_entry {
	uintptr_t call, caller;
	uintptr_t function;
	uintptr_t distance; /* in words, from the hook's frame to the return address */
	uint32_t tag;
	uint32_t revision; /* it holds only while that is the resident's */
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
 * The calls between `low` and `high` on a thread's stack, for as long as the word at `guard`
 * holds `value`: that is the return address of the call whose scope they are in.
 */
struct stack_range {
	uintptr_t low, high;
	const uintptr_t *guard;
	uintptr_t value;
};

_Static_assert(offsetof(struct stack_range, high) == RANGE_HIGH &&
                       offsetof(struct stack_range, guard) == RANGE_GUARD &&
                       offsetof(struct stack_range, value) == RANGE_VALUE,
               "struct chunk_range");
_Static_assert(offsetof(struct arena, is_off) == ARENA_IS_OFF, "struct arena");
_Static_assert(offsetof(struct resident, header.revision) == RESIDENT_REVISION, "struct resident");
_Static_assert(offsetof(struct site_cache_entry, distance) == CACHE_ENTRY_DISTANCE &&
                       offsetof(struct site_cache_entry, revision) == CACHE_ENTRY_REVISION,
               "struct shortcut");
_Static_assert(sizeof(struct site) == SITE_SIZE && offsetof(struct site, tag) == SITE_TAG &&
                       offsetof(struct site, register_count) == SITE_REGISTER_COUNT,
               "struct site");
_Static_assert(offsetof(struct producer, limit) == PRODUCER_LIMIT &&
                       offsetof(struct producer, mask) == PRODUCER_MASK &&
                       offsetof(struct producer, key) == PRODUCER_KEY,
               "struct producer");
_Static_assert(RING_EVENTS == RING_HEADER_SIZE && offsetof(struct ring, head) == 0, "struct ring");
_Static_assert(offsetof(struct ring, returned) == RING_RETURNED &&
                       offsetof(struct ring, ordered.low) == RING_ORDERED_LOW &&
                       offsetof(struct ring, ordered.high) == RING_ORDERED_HIGH &&
                       offsetof(struct ring, ordered.limit) == RING_ORDERED_LIMIT,
               "struct ordered_range");
_Static_assert(offsetof(struct untimed_event, sp) == UNTIMED_SP &&
                       offsetof(struct untimed_event, tag) == UNTIMED_TAG,
               "struct untimed_event");
_Static_assert(KIND_MCOUNT == HOOK_MCOUNT && KIND_FENTRY == HOOK_FENTRY, "enum hook");
_Static_assert(CALLER_IS_UNHOOKED == CALLER_UNHOOKED, "the bit goes into a tag as it is");
#endif
