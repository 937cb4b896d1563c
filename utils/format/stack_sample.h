/* A sample of the stack of a thread that runs JIT code, as the writer and the reader both see it.
 */
#pragma once

#include "base/array.h"
#include "base/units.h"

/* Not a multiple of the other samples' period, so that the two do not fall in step. */
#define STACK_SAMPLE_PERIOD (997 * MICROSECOND)

/* The modules of sampled functions, which say whose code they are. */
#define OWN_SCRIPT_MODULE "[js]"
#define NODE_MODULE "[node]"
#define PACKAGES_MODULE "[node_modules]"
#define OWN_JAVA_MODULE "[java]"
#define JDK_MODULE "[jdk]"
#define OTHER_JIT_MODULE "[jit]"

/* Python functions are not sampled, but lie in no file either. */
#define PYTHON_MODULE "[python]"

#define PACKAGES_FOLDER "/node_modules/"

enum {
	/* Native code without hooks that has called JIT frames, or that runs after the last of
	 * them. */
	UNRECORDED_FRAME = 0,
	MAX_SAMPLED_DEPTH = 1024,
	MAX_LATE_FRAMES = 1 << 20,
};

/*
 * The outermost comes first. A frame is twice a function's id, or else it is late: the JIT had not
 * named its address yet. It is then 1 plus twice a number, whose function a meta block gives later.
 */
typedef ARRAY(uint32_t) stack_frames;

static inline uint32_t frame_of(uint32_t function)
{
	return function << 1;
}

static inline uint32_t late_frame(uint32_t number)
{
	return number << 1 | 1;
}

struct stack_sample {
	uint64_t time;
	stack_frames frames;
	bool is_in_jit_code; /* and not in code that it has called */
};
