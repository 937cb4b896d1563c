#include "loader.h"

#include "base/parallel.h"

enum {
	PREVIEW_CALLS = 1000000,
	MAX_CALLS_AT_ONCE = 2 * PREVIEW_CALLS,
};

/*
 * Estimates the number of calls up to `time`, as if each chunk's calls were spread evenly over its
 * time.
 */
static double calls_until(const struct view *view, uint64_t time)
{
	double calls = 0;

	for (uint32_t task = 0; task < trace_tasks(view_trace(view))->count; task++) {
		struct chunk_range span = view_span_of(view, task);

		for (uint32_t chunk = span.first_chunk; chunk < span.end_chunk; chunk++) {
			const struct block_header *header =
				&view_task(view, task)->chunks.items[chunk].header;

			if (header->first_time > time)
				break;
			calls += header->last_time <= time
			                 ? header->call_count
			                 : header->call_count *
			                           (double)(time - header->first_time) /
			                           (double)(header->last_time - header->first_time);
		}
	}
	return calls;
}

void loader_init(struct loader *loader, struct view *view)
{
	struct view_settings settings = *view_settings(view);
	double calls = calls_until(view, UINT64_MAX);
	struct error ignored;

	*loader = (struct loader){ .view = view,
		                   .preview = calls <= MAX_CALLS_AT_ONCE ? view : NULL };
	view_set_progress(view, &loader->progress);
	if (loader->preview || !view_traits(view).narrows_cheaply)
		return;

	settings.to = settings.to ? settings.to : trace_times(view_trace(view)).last;
	for (uint64_t low = MAX(settings.from, trace_times(view_trace(view)).first);
	     low + 1 < settings.to;) {
		uint64_t middle = low + (settings.to - low) / 2;

		*(calls_until(view, middle) < PREVIEW_CALLS ? &low : &settings.to) = middle;
	}
	loader->preview = view_create(view_trace(view), &settings, &ignored);
	loader->preview_share = PREVIEW_CALLS / calls;
}

void loader_free(struct loader *loader)
{
	if (loader->preview != loader->view)
		view_free(loader->preview);
	view_set_progress(loader->view, NULL);
}

static void free_answer(const struct job *job, void *answer)
{
	if (answer && job->kind->release)
		job->kind->release(answer);
	free(answer);
}

static int read_answer(struct job *job, struct view *view, void **answer)
{
	*answer = calloc(1, job->kind->answer_size);
	return *answer ? job->kind->read(view, job->subject, *answer, &job->error)
	               : fail_memory(&job->error);
}

static void take_answer(struct loader *loader, struct job *job, struct view *view, void *answer,
                        int status)
{
	job->has_failed = status < 0;
	job->is_finished = job->has_failed || view == loader->view;
	free_answer(job, job->has_failed ? answer : job->answer);
	if (job->has_failed)
		return;
	job->answer = answer;
	job->view = view;
	job->version++;
}

void loader_begin(struct loader *loader, struct job *job, const struct job_kind *kind,
                  uint32_t subject)
{
	void *answer;

	job->kind = kind;
	job->subject = subject;
	if (loader->preview) {
		int status = read_answer(job, loader->preview, &answer);

		take_answer(loader, job, loader->preview, answer, status);
	}
}

static void *run_job(void *context)
{
	struct loader *loader = context;

	loader->status = read_answer(loader->running, loader->view, &loader->answer);
	return NULL;
}

static void start(struct loader *loader, struct job *job)
{
	loader->running = job;
	loader->progress.is_cancelled = false;
	progress_begin(&loader->progress, 0);

	if (!start_thread(&loader->thread, NULL, run_job, loader)) {
		loader->running = NULL;
		take_answer(loader, job, loader->view, NULL,
		            fail(&job->error, "cannot start a thread"));
	}
}

void loader_tend(struct loader *loader, struct job *wanted)
{
	if (loader->running && pthread_tryjoin_np(loader->thread, NULL) == 0) {
		take_answer(loader, loader->running, loader->view, loader->answer, loader->status);
		loader->running = NULL;
	}
	if (!loader->running && wanted->kind && !wanted->is_finished)
		start(loader, wanted);
}

void loader_drop(struct loader *loader, struct job *job)
{
	if (loader->running == job) {
		loader->progress.is_cancelled = true;
		pthread_join(loader->thread, NULL);
		free_answer(job, loader->answer);
		loader->running = NULL;
	}
	free_answer(job, job->answer);
	*job = (struct job){ .version = job->version + 1 };
}
