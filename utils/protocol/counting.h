/*
 * Counted functions: those whose calls --budget cannot afford to record.
 *
 * Each ring is followed by a counter for each function id, so threads share no cache line, and the
 * counts outlive the thread. The patch at a counted function's entry leads to a second trampoline,
 * which increments the counter and calls no hook. The patches at its exits come out.
 *
 * That trampoline finds the counters as an ordered one finds the ring (see ordering.h): it adds the
 * module's last permit to the thread's `counters`. Without a carry it goes to the usual trampoline,
 * whose hook counts the call in C.
 */
#pragma once

#include <stdint.h>

enum {
	MAX_COUNTERS = 1 << 18 /* a function with a higher id cannot be counted */
};

/* How far the budget has moved a function down. It never moves up again. */
enum descent {
	STILL_RECORDED,
	DOWN_TO_COUNTED,
	DOWN_TO_UNHOOKED,
	DESCENT_COUNT,
};

/* A patch that leads to an entry of the function, and where it leads after each descent. */
struct plan_door {
	uint32_t offset;   /* of the patch */
	uint32_t function; /* index in the plan */
	uint32_t area_offsets[DESCENT_COUNT];
};

/*
 * The hook of an exit, which starts with room for a jump to its end. That is written when the
 * function moves down, since the patch may have to stay in for the sake of another.
 */
struct plan_bypass {
	uint32_t start, end; /* in the trampoline area */
	uint32_t function;
};
