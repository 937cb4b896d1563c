/*
 * The frames of a page. A frame is a row of a report, and so stands for the same function in every
 * thread and in both traces.
 */
#pragma once

#include "analysis/grouping.h"
#include "base/output.h"
#include "export/page/kinds.h"
#include "text/report.h"

enum {
	SIDES = 2 /* a trace, and the one that it is compared with */
};

/* page/data.js has the same list. */
enum frame_flag {
	FRAME_TOTAL_IS_NOISE = 1 << 0, /* see pair_is_noise() */
	FRAME_SELF_IS_NOISE = 1 << 1,
	FRAME_IS_SAMPLED = 1 << 2,
};

/* A frame's strings are borrowed from the views. */
struct frame {
	const char *name, *module;
	enum frame_kind kind;
	unsigned flags;
	/* NULL if the side has no such function, or several with different sources. */
	const struct trace_function *definitions[SIDES];
	const char *marks[SIDES]; /* what --budget has done to its row of the table, or NULL */
};

enum {
	NO_FRAME,     /* the root's frame */
	FOLDED_FRAME, /* stands for the calls that are too short to be kept */
};

struct frames {
	ARRAY(struct frame) list;
	struct frames_side {
		struct grouping grouping;
		struct map positions; /* in the list, by group */
		uint8_t *differences; /* by group: in what its functions differ */
	} sides[SIDES];
	struct string_map libraries, programs; /* positions in the list, by name */
};

/*
 * The programs that the two traces started are one frame, whatever they are called. Free the frames
 * even after a failure.
 */
bool frames_init(struct frames *frames, const struct report *report);
void frames_free(struct frames *frames);

/* The frame_of functions add the frame if it is new, and return NO_FRAME when memory runs out. */
uint32_t frame_of_function(struct frames *frames, unsigned side, uint32_t function);
uint32_t frame_of_program(struct frames *frames, const char *name);
uint32_t frame_of_row(struct frames *frames, unsigned side, const struct total_row *row);

/* Writes the member "frames" of the page's data. */
void put_page_frames(struct output *output, const struct frames *frames);
