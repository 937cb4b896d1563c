/* A sample of the CPU, in the form that both the writer and the reader use. */
#pragma once

#include "base/array.h"

/* An info key. Its value is "yes", SOME_SAMPLES_LOST, or the reason why there are none. */
#define SAMPLES_FACT "samples"
#define SOME_SAMPLES_LOST "some are missing, since the recorder was held up"

enum {
	SAMPLE_TIME_UNIT =
		256, /* ns: less than the interrupt takes, so its place among the calls holds */
	MAX_SAMPLE_PERIOD = 1000000000,
};

enum sample_place {
	SAMPLE_IN_HOOKS,
	SAMPLE_IN_NO_MODULE,
	SAMPLE_IN_MODULE, /* plus the module's id */
};

enum sample_block_flag {
	SAMPLES_FILTERED = 1 << 0, /* the recorder may have left out calls meanwhile */
};

struct trace_sample {
	uint64_t time;
	uint32_t period; /* the nanoseconds that it stands for */
	uint32_t task;   /* the id, or 0 for a thread that has met no hook */
	int32_t tid;
	uint32_t place;  /* enum sample_place */
	uint32_t offset; /* in the module */
	bool was_filtered;
};

typedef ARRAY(struct trace_sample) sample_list;

static inline int by_thread_and_time(const void *left_sample, const void *right_sample)
{
	const struct trace_sample *left = left_sample, *right = right_sample;

	return left->task != right->task ? COMPARE(left->task, right->task)
	       : left->tid != right->tid ? COMPARE(left->tid, right->tid)
	                                 : COMPARE(left->time, right->time);
}
