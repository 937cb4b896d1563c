/* Makes a tree of one level, with a node for each function, beside a tree that lacks some paths. */
#include "analysis/tree_builder.h"

struct function_sums {
	uint64_t calls, total, self, off_cpu;
	uint64_t total_estimates, self_estimates; /* see struct time_stats */
	size_t depth; /* of its last outermost call, which may have ended */
};

struct worker {
	_Alignas(64) struct function_sums *sums; /* by group */
	/* Its group's sums, once a function has been seen, unless it is a time off the CPU. */
	struct function_sums **by_function;
	ARRAY(struct function_sums *) stack; /* by depth */
};

ALWAYS_INLINE void add_call(struct function_sums **stack, struct function_sums *sums,
                            const struct event *call)
{
	size_t depth = call->depth, known = MIN(sums->depth, depth);

	stack[depth] = sums;
	/* A mask, since the CPU cannot predict which calls are recursive. */
	uint64_t if_recursive = -(uint64_t)((stack[known] == sums) & (known < depth));
	sums->depth = depth ^ ((depth ^ known) & if_recursive);
	if (UNLIKELY(!is_counted(call)))
		return;

	bool is_own = !(call->flags & CALL_INHERITED);
	sums->calls += is_own;
	sums->total_estimates += is_own & is_untimed_call(call);
	sums->self_estimates += is_own & ((call->flags & CALL_TIMING) != 0);
	sums->total += call->total & ~if_recursive;
	sums->self += call->self;
}

static bool take_rare_call(const struct tree_job *job, struct worker *worker,
                           const struct event *call)
{
	const struct trace_function *function =
		trace_function(trace_of(&job->source), call->function);
	struct function_sums *sums = &worker->sums[job->source.groups[call->function]];

	if (!ARRAY_EXTEND(&worker->stack, (size_t)call->depth + 1))
		return false;
	add_call(worker->stack.items, sums, call);
	if (!has_trait(function, TRAIT_OFF_CPU))
		worker->by_function[call->function] = sums;
	else if (is_counted(call))
		for (size_t depth = 0; depth <= call->depth; depth++)
			if ((sums = worker->stack.items[depth]) && sums->depth == depth)
				sums->off_cpu += call->total;
	return true;
}

static bool build_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;

	if (!worker->sums) {
		size_t count = trace_functions(trace_of(&job->source))->count + 1;

		worker->sums = calloc(count, sizeof(*worker->sums));
		worker->by_function = calloc(count, sizeof(void *));
	}
	if (!worker->sums || !worker->by_function)
		return false;

	struct function_sums *const *by_function = worker->by_function;
	FOR_EACH_CALL(item, calls)
	{
		struct function_sums *sums = by_function[(*item)->function];

		if (LIKELY(sums && (*item)->depth < worker->stack.count))
			add_call(worker->stack.items, sums, *item);
		else if (!take_rare_call(job, worker, *item))
			return false;
	}
	return true;
}

static bool merge_worker(struct tree_job *job, void *context)
{
	const struct function_sums *sums = ((struct worker *)context)->sums;
	size_t count = sums ? trace_functions(trace_of(&job->source))->count : 0;
	uint32_t top = count ? call_tree_child(job->tree, NO_NODE, 0, 0, 0) : NO_NODE;

	for (uint32_t i = 0; i < count; i++, sums++) {
		/* The id stands in for the time, by which the nodes are sorted. */
		const struct tree_node node = {
			.function = i,
			.first_time = i,
			.statistics = { .calls = sums->calls,
			                .total = sums->total,
			                .self = sums->self,
			                .totals.estimates = sums->total_estimates,
			                .selves.estimates = sums->self_estimates },
			.off_cpu = sums->off_cpu
		};

		if ((sums->calls || sums->total || sums->off_cpu) &&
		    !has_trait(trace_function(trace_of(&job->source), i), TRAIT_EVENT) &&
		    !(top && call_tree_merge(job->tree, top, &node)))
			return false;
	}
	return true;
}

static void release_worker(void *context)
{
	struct worker *worker = context;

	free(worker->sums);
	free(worker->by_function);
	free(worker->stack.items);
}

const struct tree_builder function_builder = {
	.worker_size = sizeof(struct worker),
	.build = build_calls,
	.merge = merge_worker,
	.release = release_worker,
};
