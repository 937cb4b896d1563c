/* What each call path has allocated. Its memory follows the paths and the live blocks. */
#pragma once

#include "analysis/path_table.h"
#include "read/heap_events.h"
#include "read/view.h"

enum heap_figure {
	HEAP_ALLOCATIONS,
	HEAP_BYTES,
	HEAP_PEAK,      /* bytes that were live when all heaps together were largest */
	HEAP_LEAKED,    /* bytes that were live when their process or the recording ended */
	HEAP_TEMPORARY, /* allocations that their thread released before it made another */
	HEAP_FIGURES,
};

#define HEAP_FIGURE_NAMES "allocations|bytes|peak|leaked|temporary"

extern const struct weight heap_weights[HEAP_FIGURES];

struct heap_sums {
	uint64_t figures[HEAP_FIGURES];
	uint64_t leaked_blocks;
};

static inline void heap_sums_add(struct heap_sums *into, const struct heap_sums *from)
{
	for (int figure = 0; figure < HEAP_FIGURES; figure++)
		into->figures[figure] += from->figures[figure];
	into->leaked_blocks += from->leaked_blocks;
}

/* The allocations that one task has made with one stack. */
struct heap_tally {
	uint32_t task;
	uint32_t stack; /* in the profile's `stacks` */
	uint32_t path;  /* in its `paths` */
	struct heap_sums sums;
	uint64_t least_size, most_size;
	uint64_t live, peak_number; /* while the events are read */
};

/* The size of one process's heap. */
struct heap_point {
	uint32_t task; /* the first of the process */
	uint64_t time, bytes;
};

struct heap_profile {
	struct view *view;

	/* As recorded. A step's `function` is a position in `frames`, whose items are frame words.
	 */
	struct path_table stacks;
	ARRAY(uint64_t) frames;

	/* As the filters show them, without the start-up code. Function 0 is unknown code. */
	struct path_table paths;
	uint32_t *stack_paths;            /* by stack */
	ARRAY(struct heap_tally) tallies; /* only those that the filters let count */
	struct heap_sums sums;            /* of those */

	/* No filter but the time range applies to the rest. */
	uint64_t peak_bytes, peak_time;
	ARRAY(struct heap_point) curve; /* a few thousand points; each process's in order of time */
	uint64_t missed_count;          /* of the places where events are missing */
	size_t process_count;
};

/* Fails with the cause and the cure if the trace has no heap. Free the profile even then. */
int heap_profile_read(struct view *view, struct heap_profile *profile, struct error *error);
void heap_profile_free(struct heap_profile *profile);

static inline uint32_t frame_function(const struct heap_profile *profile, uint32_t stack)
{
	return (uint32_t)profile->frames.items[profile->stacks.steps.items[stack].function];
}
