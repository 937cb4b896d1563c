/*
 * Reads a trace without holding up the screen. A job on a large trace is first answered at once
 * from the calls at its start, and then in the background from all of them, one job at a time.
 */
#pragma once

#include "read/view.h"

struct job_kind {
	size_t answer_size;
	int (*read)(struct view *view, uint32_t subject, void *answer, struct error *error);
	void (*release)(void *answer); /* or NULL; also after a failure */
};

struct job {
	const struct job_kind *kind; /* NULL until it is begun */
	uint32_t subject;
	void *answer;      /* or NULL */
	struct view *view; /* that gave it */
	unsigned version;  /* of the answer. The one before it is gone */
	bool is_finished, has_failed;
	struct error error;
};

struct loader {
	struct view *view;
	struct view *preview; /* the same, if the trace is small; NULL if there can be none */
	double preview_share; /* of all calls */
	struct progress progress;

	struct job *running;
	pthread_t thread;
	void *answer;
	int status;
};

void loader_init(struct loader *loader, struct view *view);

/* Drop the jobs first. */
void loader_free(struct loader *loader);

void loader_begin(struct loader *loader, struct job *job, const struct job_kind *kind,
                  uint32_t subject);

/* Takes in an answer that is ready. If no job runs then, `wanted` does, if it has been begun. */
void loader_tend(struct loader *loader, struct job *wanted);

/* Stops it, and frees its answer. It may be begun again. */
void loader_drop(struct loader *loader, struct job *job);
