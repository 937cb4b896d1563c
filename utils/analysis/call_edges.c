#include "analysis/call_edges.h"

#include "analysis/summary.h"
#include "base/parallel.h"
#include "read/cursor.h"

/* In the place of a caller, an image's id has this bit. */
#define OF_IMAGE (1U << 31)

enum role {
	ROLE_UNKNOWN,
	ROLE_SHOWN,
	ROLE_SKIPPED
};

struct callee {
	uint32_t namesake;
	uint32_t open_calls; /* kept at the namesake */
	enum role role;
	uint32_t last_caller, last_edge; /* the edge's position plus 1, or 0 */
};

struct level {
	uint32_t function; /* of the nearest call that is shown, or the image */
	uint32_t edge;     /* its position plus 1, or 0 for a call that is skipped */
	bool is_hidden;
};

struct edge_table {
	call_edge_list edges;
	struct map positions; /* plus 1 */
};

struct worker {
	_Alignas(64) struct edge_table table;
	struct callee *callees;     /* by function */
	ARRAY(struct level) levels; /* by depth, plus 1 */
};

struct connector {
	struct view *view;
	const bool *is_hidden;
	struct worker workers[MAX_WORKERS];
};

/* Returns the edge's position plus 1, or 0 when memory runs out. */
static uint32_t find_edge(struct edge_table *table, uint32_t caller, uint32_t callee)
{
	uint64_t key = (uint64_t)caller << 32 | callee, position = map_get(&table->positions, key);

	if (UNLIKELY(!position) &&
	    !(ARRAY_PUSH(&table->edges,
	                 (struct call_edge){ .caller = caller & OF_IMAGE ? NO_CALLER : caller,
	                                     .callee = callee,
	                                     .first_time = UINT64_MAX }) &&
	      map_set(&table->positions, key, position = table->edges.count)))
		return 0;
	return (uint32_t)position;
}

static inline void note_start(struct call_edge *edge, uint64_t time, uint32_t task, uint32_t depth)
{
	if (UNLIKELY(time < edge->first_time)) {
		edge->first_time = time;
		edge->task = task;
		edge->depth = depth;
	}
}

static void meet(const struct connector *connector, struct callee *callee, uint32_t function)
{
	const struct trace_function *record = view_function(connector->view, function);

	callee->namesake = namesake_of(view_names(connector->view), function);
	callee->role = has_trait(record, TRAIT_EVENT) ||
	                               (connector->is_hidden && connector->is_hidden[function])
	                       ? ROLE_SKIPPED
	                       : ROLE_SHOWN;
}

static inline bool enter(const struct connector *connector, struct worker *worker,
                         const struct event *entry)
{
	struct callee *callee = &worker->callees[entry->function];

	if (UNLIKELY(!entry->depth || (size_t)entry->depth + 2 > worker->levels.count)) {
		if (!ARRAY_EXTEND(&worker->levels, (size_t)entry->depth + 2))
			return false;
		worker->levels.items->function =
			view_task(connector->view, entry->task)->record.image | OF_IMAGE;
	}
	if (UNLIKELY(callee->role == ROLE_UNKNOWN))
		meet(connector, callee, entry->function);

	struct level *caller = &worker->levels.items[entry->depth];
	if (callee->role == ROLE_SKIPPED) {
		caller[1] = (struct level){ .function = caller->function, .is_hidden = true };
		return true;
	}
	if (callee->last_caller != caller->function || !callee->last_edge) {
		callee->last_caller = caller->function;
		callee->last_edge = find_edge(&worker->table, caller->function, callee->namesake);
		if (!callee->last_edge)
			return false;
	}

	struct call_edge *edge = &worker->table.edges.items[callee->last_edge - 1];
	note_start(edge, entry->start, entry->task, entry->depth);
	edge->open_calls++;
	edge->is_direct |= !caller->is_hidden;
	worker->callees[callee->namesake].open_calls++;
	caller[1] = (struct level){ callee->namesake, callee->last_edge, false };
	return true;
}

/* A call that comes in pieces adds its times at the end. */
static inline void leave(struct worker *worker, const struct event *exit)
{
	const struct level *level = &worker->levels.items[exit->depth + 1];

	if (!level->edge)
		return;

	struct call_edge *edge = &worker->table.edges.items[level->edge - 1];
	uint64_t if_outermost = -(uint64_t)(--worker->callees[level->function].open_calls == 0);
	uint64_t if_last_open = -(uint64_t)(--edge->open_calls == 0);
	if (LIKELY(!(exit->flags & EVENT_SUSPENDED))) {
		edge->calls += !(exit->flags & CALL_INHERITED);
		edge->self += exit->self;
		edge->sum += exit->total;
		edge->time += exit->total & if_last_open;
		edge->total += exit->total & if_outermost;
	}
}

static bool take_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct connector *connector = context;
	struct worker *worker = &connector->workers[worker_index];

	if (!worker->callees &&
	    !(worker->callees = calloc(trace_functions(view_trace(connector->view))->count + 1,
	                               sizeof(*worker->callees))))
		return false;
	for (const struct event *event = batch->begin, *end = batch->end; event < end; event++) {
		if (event->kind == EVENT_EXIT)
			leave(worker, event);
		else if (event->kind == EVENT_ENTRY && !enter(connector, worker, event))
			return false;
	}
	return true;
}

/* Edges from a summary must be validated, and may use other namesakes than this command does. */
static bool merge_edges(struct view *view, const call_edge_list *edges, struct edge_table *into)
{
	size_t functions = trace_functions(view_trace(view))->count;

	FOR_EACH(edge, edges) {
		if (edge->task >= trace_tasks(view_trace(view))->count ||
		    edge->callee >= functions ||
		    (edge->caller != NO_CALLER && edge->caller >= functions))
			return false;

		uint32_t position =
			find_edge(into,
		                  edge->caller == NO_CALLER
		                          ? view_task(view, edge->task)->record.image | OF_IMAGE
		                          : namesake_of(view_names(view), edge->caller),
		                  namesake_of(view_names(view), edge->callee));
		if (!position)
			return false;

		struct call_edge *sum = &into->edges.items[position - 1];
		note_start(sum, edge->first_time, edge->task, edge->depth);
		sum->calls += edge->calls;
		sum->self += edge->self;
		sum->sum += edge->sum;
		sum->time += edge->time;
		sum->total += edge->total;
		sum->is_direct |= edge->is_direct;
	}
	return true;
}

static int by_first_call(const void *left_edge, const void *right_edge, void *view)
{
	const struct call_edge *left = left_edge, *right = right_edge;

	return left->first_time != right->first_time ? COMPARE(left->first_time, right->first_time)
	       : left->task != right->task           ? COMPARE(left->task, right->task)
	       : left->depth != right->depth
	               ? COMPARE(left->depth, right->depth)
	               : strcmp(view_name(view, left->callee), view_name(view, right->callee));
}

static int connect_calls(struct view *view, const bool *is_hidden, struct edge_table *table,
                         struct error *error)
{
	struct connector connector = { .view = view, .is_hidden = is_hidden };
	int result = read_in_parallel(view, take_batch, &connector, error);

	for (struct worker *worker = connector.workers; worker < connector.workers + MAX_WORKERS;
	     worker++) {
		if (result == 0 && !merge_edges(view, &worker->table.edges, table))
			result = fail_memory(error);
		free(worker->table.edges.items);
		map_free(&worker->table.positions);
		free(worker->callees);
		free(worker->levels.items);
	}
	if (table->edges.count)
		qsort_r(table->edges.items, table->edges.count, sizeof(struct call_edge),
		        by_first_call, view);
	return result;
}

int call_edges_read(struct view *view, const bool *is_hidden, call_edge_list *edges,
                    struct error *error)
{
	struct edge_table table = { 0 };
	call_edge_list kept = { 0 };
	struct summary summary;
	int result = 0;

	summary_open(&summary, view, is_hidden ? "shown-edges" : "edges",
	             &(struct analysis_request){ 0 }, sizeof(struct call_edge));
	if (is_hidden)
		summary_depend_on(&summary, is_hidden, trace_functions(view_trace(view))->count);
	kept.items = summary_load(&summary, &kept.count);
	if (!kept.items || !merge_edges(view, &kept, &table)) {
		table.edges.count = 0;
		map_free(&table.positions);
		if ((result = connect_calls(view, is_hidden, &table, error)) == 0)
			summary_keep(&summary, table.edges.items, table.edges.count);
	}
	summary_close(&summary);
	free(kept.items);
	map_free(&table.positions);
	*edges = table.edges;
	return result;
}
