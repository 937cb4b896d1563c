/*
 * Tells which call paths may be long, in memory that does not grow with their number. Each path
 * adds its time to the cell that its hash picks. Paths share cells, so a cell's sum is an upper
 * bound: a short path may seem long, but a long one never seems short.
 */
#pragma once

#include "analysis/tree_source.h"
#include "base/parallel.h"

/* What one worker has added up. */
struct sketch_layer {
	_Alignas(64) uint64_t *cells;
	uint64_t *image_times; /* by the image's first task */
};

struct sketched_task {
	uint64_t hash;         /* of the empty path */
	uint32_t first_task;   /* of its image */
	uint32_t partner_task; /* the first of that program in the partner, plus 1; or 0 */
};

struct path_sketch {
	const struct tree_source *source;
	unsigned bits;         /* of a cell's index */
	uint32_t *name_hashes; /* by function; in a pruned tree, the same in every trace */
	struct sketched_task *tasks;
	double least_share; /* in percent of an image's time */
	/* If the number of paths is limited: a bit for each cell that reaches `least_time`. */
	uint8_t *long_cells;
	uint64_t least_time;
	const struct path_sketch *partner;       /* or NULL; what is long there is long here */
	struct sketch_layer layers[MAX_WORKERS]; /* in the end, the first has the sums */
};

/* These return false or NULL when memory runs out. Free the sketch even then. */
bool path_sketch_init(struct path_sketch *sketch, const struct tree_source *source);
bool path_sketch_pair(struct path_sketch *sketch, struct path_sketch *partner);
struct sketch_layer *path_sketch_layer(struct path_sketch *sketch, unsigned worker);
bool path_sketch_add_up(struct path_sketch *sketch);
void path_sketch_free(struct path_sketch *sketch);

/* Only after path_sketch_add_up(). */
bool may_be_long(const struct path_sketch *sketch, uint64_t hash, uint32_t task);

static inline uint64_t extend_hash(uint64_t hash, uint32_t step)
{
	return ((hash << 29 | hash >> 35) + step + 1) * 0x9e3779b97f4a7c15;
}

static inline uint64_t path_hash(const struct path_sketch *sketch, uint64_t parent,
                                 uint32_t function)
{
	return extend_hash(parent, sketch->name_hashes[function]);
}

static inline size_t cell_of(const struct path_sketch *sketch, uint64_t hash)
{
	return hash >> (64 - sketch->bits);
}

static inline uint64_t *image_time_in(const struct path_sketch *sketch,
                                      const struct sketch_layer *layer, uint32_t task)
{
	return &layer->image_times[sketch->tasks[task].first_task];
}
