/*
 * Reads a trace without blocking the screen. On a large trace, a job is first answered at once from
 * a preview, which has the calls at the trace's start. It is then answered in the background from
 * all calls, one job at a time.
 */
#pragma once

#include "read/view.h"

struct job_kind {
	size_t answer_size;
	int (*read)(struct view *view, uint32_t subject, void *answer, struct error *error);
	void (*release)(void *answer); /* may be NULL; it is also called after a failure */
};

struct job {
	const struct job_kind *kind; /* NULL until it is begun */
	uint32_t subject;
	void *answer;      /* or NULL */
	struct view *view; /* the view that gave the answer */
	unsigned version;  /* grows with each new answer, which frees the previous one */
	bool is_finished, has_failed;
	struct error error;
};

struct loader {
	struct view *view;
	/* The whole view if the trace is small; NULL if no preview is possible. */
	struct view *preview;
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

/*
 * Collects a finished answer. If no job is running then, starts `wanted`, provided that it has been
 * begun.
 */
void loader_tend(struct loader *loader, struct job *wanted);

/* Stops the job, and frees its answer. The job may be begun again. */
void loader_drop(struct loader *loader, struct job *job);
