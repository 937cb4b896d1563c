/*
 * The frames of a page. All functions of one name are one frame, in every thread and in both
 * traces.
 */
#pragma once

#include "read/view.h"

/* page/data.js has the same list. */
enum frame_kind {
	FRAME_OWN,
	FRAME_SYSTEM,
	FRAME_THIRD_PARTY,
	FRAME_OFF_CPU,
	FRAME_PROGRAM,
	FRAME_FOLDED,
};

/* A frame's strings are borrowed from the views. */
struct frame {
	const char *name, *module;
	const struct trace_function *function; /* NULL if the frame is not a function */
	enum frame_kind kind;
	const char *mark; /* what --budget has done to its row of the table, or NULL */
};

enum {
	NO_FRAME,     /* the root's frame */
	FOLDED_FRAME, /* stands for the calls that are too short to be kept */
};

struct frames {
	ARRAY(struct frame) list;
	struct string_map functions, programs; /* positions in the list, by name */
};

/* The programs that the two traces started are one frame, whatever they are called. */
bool frames_init(struct frames *frames, const struct trace *trace, const struct trace *other);
void frames_free(struct frames *frames);

/* The frame_of functions add the frame if it is new, and return NO_FRAME when memory runs out. */
uint32_t frame_of_function(struct frames *frames, struct view *view, uint32_t function);
uint32_t frame_of_program(struct frames *frames, const char *name);
uint32_t frame_of_library(struct frames *frames, const char *name); /* see `is_library` of a row */
