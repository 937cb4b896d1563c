/* How a tree of one shape is made from the calls, on all cores. The tree gets no links. */
#pragma once

#include "analysis/path_sketch.h"

enum {
	MISSED_A_PATH = TOO_MANY_PATHS + 1
};

struct tree_job {
	struct tree_source source;
	struct call_tree *tree;
	size_t most_nodes; /* beside those of the deepest stack */
	struct tree_job *partner;

	/* These last for one try. */
	unsigned earlier_tries;
	struct path_sketch sketch; /* it has cells only in a pruned tree */
	void *workers;             /* MAX_WORKERS of the builder's, zeroed at first */
	atomic_bool is_too_large;
};

/* False when memory runs out, or the tree is too large. */
typedef bool (*call_taker)(struct tree_job *job, unsigned worker, struct call_list calls);

struct tree_builder {
	size_t worker_size;
	call_taker survey; /* the first pass, which fills the sketch of a pruned part */
	call_taker build;
	bool (*merge)(struct tree_job *job, void *worker); /* into the job's tree */
	void (*release)(void *worker);
	/* Or NULL. Returns 0, -1 when memory runs out, or MISSED_A_PATH for another try. */
	int (*finish)(struct tree_job *job);
};

extern const struct tree_builder callee_builder, caller_builder, backtrace_builder,
	function_builder;
