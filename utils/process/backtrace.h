/* Finds the frames on the stack of a stopped thread, with the modules' unwind tables. */
#pragma once

#include "process/ptrace_stop.h"
#include "process/target.h"

struct walked_frame {
	uint64_t pc; /* within the instruction that the frame is at */
	uint64_t sp;
	bool was_interrupted; /* it is the innermost frame, or a signal arrived in it */
};

typedef ARRAY(struct walked_frame) frame_list;

/* NULL when memory runs out. */
struct walker *walker_create(const struct target *target);
void walker_free(struct walker *walker);

/*
 * Lists the frames, innermost first. Memory beyond the copy of the thread's stack is read as it is
 * now.
 */
void walk_stack(struct walker *walker, const struct stopped_thread *thread, frame_list *frames);
