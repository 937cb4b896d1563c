/*
 * Chooses what to explain: a call, the longest stall of a run, or the longest turns of its event
 * loops. A turn is the time from one poll of a loop to its next.
 */
#pragma once

#include "analysis/critical_path.h"
#include "read/event.h"

/* A turn is not worth a story beside one that takes this many times as long. */
#define FAR_SHORTER 100

enum subject_kind {
	SUBJECT_CALL,
	SUBJECT_WAIT,
	SUBJECT_TURN,
	SUBJECT_THREAD, /* all its time in the view, since nothing has held it up */
};

struct event_loop {
	uint32_t task;
	uint64_t turns, busy;
	size_t first_request, request_count; /* of its longest turns, the longest first */
};

struct explanation {
	enum subject_kind subject;
	struct event exit; /* of SUBJECT_CALL, without its values */
	bool lists_loops;
	ARRAY(struct event_loop) loops; /* sorted by their longest turns */

	ARRAY(struct story_request) requests; /* none if there is nothing to explain */
	struct wait_causes causes;
	struct stories stories;
};

/* Free the explanation even after a failure. */
int explain_call(struct view *view, const struct event *exit, struct explanation *explanation,
                 struct error *error);
int explain_longest_stall(struct view *view, struct explanation *explanation, struct error *error);
int explain_turns(struct view *view, size_t turns_each, struct explanation *explanation,
                  struct error *error);
void explanation_free(struct explanation *explanation);
