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
 *
 * Under --lines the counters of edges follow those of the functions, and are found in the same way.
 */
#pragma once

#include <stdint.h>

enum {
	MAX_COUNTERS = 1 << 18, /* a function with a higher id cannot be counted */
	MAX_EDGE_COUNTERS = 1 << 22,
};

/* What follows each ring. Each set includes the one before. */
enum counter_set {
	NO_COUNTERS,
	COUNTERS_OF_CALLS,
	COUNTERS_OF_EDGES,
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
 *
 * An escape is one too. It lies in each loop of a function that runs whole in the trampoline area,
 * and is written when the recorder detaches. Its end is then an offset in the module.
 */
struct plan_bypass {
	uint32_t start, end; /* in the trampoline area */
	uint32_t function;
};
