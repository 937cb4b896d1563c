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

struct path_sketch {
	unsigned bits;         /* of a cell's index */
	uint32_t *name_hashes; /* by function; unlike a group's id, the same in every run */
	uint32_t *first_tasks; /* by task: the first of its image */
	double least_share;    /* in percent of an image's time */
	/* If the number of paths is limited: a bit for each cell that reaches `least_time`. */
	uint8_t *long_cells;
	uint64_t least_time;
	struct sketch_layer layers[MAX_WORKERS]; /* in the end, the first has the sums */
};

/* These return false or NULL when memory runs out. Free the sketch even then. */
bool path_sketch_init(struct path_sketch *sketch, const struct tree_source *source);
struct sketch_layer *path_sketch_layer(struct path_sketch *sketch, const struct tree_source *source,
                                       unsigned worker);
bool path_sketch_add_up(struct path_sketch *sketch, const struct tree_source *source);
void path_sketch_free(struct path_sketch *sketch);

/* Does all of the above, with the total time of each path from an outermost call down. */
int path_sketch_read(struct path_sketch *sketch, const struct tree_source *source,
                     struct error *error);

static inline uint64_t extend_hash(uint64_t hash, uint32_t step)
{
	return ((hash << 29 | hash >> 35) + step + 1) * 0x9e3779b97f4a7c15;
}

/* The hash of the empty path. */
static inline uint64_t image_hash(const struct path_sketch *sketch, uint32_t task)
{
	return extend_hash(UINT64_MAX / 3, sketch->first_tasks[task]);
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

static inline bool may_be_long(const struct path_sketch *sketch, uint64_t hash, uint32_t task)
{
	size_t cell = cell_of(sketch, hash);

	if (sketch->long_cells)
		return sketch->long_cells[cell / 8] >> cell % 8 & 1;

	uint64_t whole = sketch->layers->image_times[sketch->first_tasks[task]];
	return (double)sketch->layers->cells[cell] + 1 >= (double)whole * sketch->least_share / 100;
}
