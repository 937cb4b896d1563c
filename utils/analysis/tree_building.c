#include "analysis/tree_building.h"

#include "analysis/hook_cost.h"

enum {
	/* With enough samples every call is one, so only a damaged trace reaches this limit. */
	MAX_TRIES = 16
};

struct pass {
	struct tree_job *jobs, *end;
	const struct view *view;
	bool is_survey;
	struct preorder *orders; /* by worker */
};

static const struct tree_builder *builder_of(const struct tree_job *job)
{
	static const struct tree_builder *const builders[] = {
		[TREE_OF_CALLEES] = &callee_builder,
		[TREE_OF_CALLERS] = &caller_builder,
		[TREE_OF_BACKTRACES] = &backtrace_builder,
		[TREE_OF_FUNCTIONS] = &function_builder,
	};

	return builders[job->source.part.shape];
}

static call_taker taker_in(const struct pass *pass, const struct tree_job *job)
{
	if (job->source.grouping.view != pass->view)
		return NULL;
	if (pass->is_survey)
		return is_pruned_tree(&job->source.part) ? builder_of(job)->survey : NULL;
	return builder_of(job)->build;
}

static bool take_batch(void *context, unsigned worker, const struct batch *batch)
{
	const struct pass *pass = context;

	for (struct batch rest = *batch; rest.begin < rest.end;) {
		struct call_list calls = preorder_list(&pass->orders[worker], &rest);

		for (struct tree_job *job = pass->jobs; job < pass->end; job++) {
			call_taker take = taker_in(pass, job);

			if (take && !take(job, worker, calls))
				return false;
		}
	}
	return true;
}

/* Reads each view once, when the first job that needs it comes. */
static int read_views(struct pass pass, struct error *error)
{
	for (struct tree_job *job = pass.jobs; job < pass.end; job++) {
		struct tree_job *first = pass.jobs;

		pass.view = job->source.grouping.view;
		while (first <= job && !taker_in(&pass, first))
			first++;
		if (first == job &&
		    (job->source.request->compensates ? read_compensated : read_in_parallel)(
			    pass.view, take_batch, &pass, error) < 0)
			return -1;
	}
	return 0;
}

static bool prepare(struct tree_job *jobs, struct tree_job *end)
{
	for (struct tree_job *job = jobs; job < end; job++) {
		size_t size = MAX_WORKERS * builder_of(job)->worker_size;

		call_tree_free(job->tree);
		if (!(job->workers = aligned_alloc(64, size)))
			return false;
		memset(job->workers, 0, size);
		if (!path_sketch_init(&job->sketch, &job->source))
			return false;
	}
	for (struct tree_job *job = jobs; job < end; job++)
		if (job->partner && !path_sketch_pair(&job->sketch, &job->partner->sketch))
			return false;
	return true;
}

static int read_calls(struct tree_job *jobs, struct tree_job *end, struct error *error)
{
	AUTO_FREE struct preorder *orders = calloc(MAX_WORKERS, sizeof(*orders));

	if (!orders || !prepare(jobs, end))
		return fail_memory(error);
	if (read_views((struct pass){ jobs, end, .is_survey = true, orders }, error) < 0)
		return -1;
	for (struct tree_job *job = jobs; job < end; job++)
		if (is_pruned_tree(&job->source.part) && !path_sketch_add_up(&job->sketch))
			return fail_memory(error);
	return read_views((struct pass){ jobs, end, .is_survey = false, orders }, error);
}

/* Releases what the try has used, whatever its result so far. */
static int finish(struct tree_job *job, int result, struct error *error)
{
	const struct tree_builder *builder = builder_of(job);

	for (size_t i = 0; job->workers && i < MAX_WORKERS; i++) {
		void *worker = (char *)job->workers + i * builder->worker_size;

		if (result == 0 && !job->is_too_large && !builder->merge(job, worker))
			result = fail_memory(error);
		builder->release(worker);
	}
	if (result == 0 && builder->finish && (result = builder->finish(job)) < 0)
		fail_memory(error);
	job->tree->least_time = job->sketch.least_time;
	job->earlier_tries++;
	path_sketch_free(&job->sketch);
	free(job->workers);
	job->workers = NULL;
	return job->is_too_large ? TOO_MANY_PATHS : result;
}

int build_trees(struct tree_job *jobs, size_t count, struct error *error)
{
	for (;;) {
		int result = read_calls(jobs, jobs + count, error);
		bool has_missed = false;

		for (struct tree_job *job = jobs; job < jobs + count; job++) {
			if ((result = finish(job, result, error)) == MISSED_A_PATH) {
				has_missed = true;
				result = 0;
			}
		}
		if (result != 0 || !has_missed || jobs->earlier_tries == MAX_TRIES)
			return result;
	}
}
