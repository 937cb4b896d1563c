#include "analysis/path_sketch.h"

#include <zlib.h>

enum {
	MIN_BITS = 17,
	MAX_BITS = 21,
	/* The short paths that share a cell with another must add little to it. */
	CELLS_PER_LONG_PATH = 16,
	USUAL_DEPTH = 64,
};

static unsigned bits_for(const struct tree_part *part, size_t images)
{
	double paths = part->least_share > 0
	                       ? USUAL_DEPTH * (double)images * 100 / part->least_share
	                       : (double)part->most_paths;
	unsigned bits = MIN_BITS;

	/* More cells cost time, so only the wish for that many paths justifies them. */
	while (bits < MAX_BITS ? (double)(1ULL << bits) < paths * CELLS_PER_LONG_PATH
	                       : (1ULL << bits) / CELLS_PER_LONG_PATH * 2 < part->most_paths)
		bits++;
	return bits;
}

static uint32_t hash_text(const char *text, size_t length)
{
	return (uint32_t)crc32_z(0, (const Bytef *)text, length);
}

static uint32_t name_hash(const struct tree_source *source, uint32_t function)
{
	const struct name *name = name_of(source->grouping.names, function);

	return hash_text(name->text, name->length);
}

/* What must be the same in two traces for their images to be paired. */
static uint32_t image_key(const struct tree_source *source, uint32_t task)
{
	/* Exports merge the images, so a path must be folded in all of them or in none. */
	if (source->part.most_paths)
		return 0;
	if (!source->part.base)
		return source->images[task];

	const char *program = program_in_base(source->part.base, source->grouping.view, task);
	return hash_text(program, strlen(program));
}

bool path_sketch_init(struct path_sketch *sketch, const struct tree_source *source)
{
	const struct trace *trace = trace_of(source);
	size_t functions = trace_functions(trace)->count, tasks = trace_tasks(trace)->count;
	struct map first_tasks = { 0 };

	*sketch = (struct path_sketch){ .source = source,
		                        .name_hashes = calloc(functions + 1, sizeof(uint32_t)),
		                        .tasks = calloc(tasks + 1, sizeof(struct sketched_task)),
		                        .least_share = source->part.least_share };

	bool is_fine = sketch->name_hashes && sketch->tasks;
	for (uint32_t i = 0; is_fine && i < functions; i++)
		sketch->name_hashes[i] = is_pruned_tree(&source->part) ? name_hash(source, i) : i;
	for (uint32_t i = 0; is_fine && i < tasks; i++) {
		uint32_t key = image_key(source, i);

		is_fine = map_get(&first_tasks, key) || map_set(&first_tasks, key, i + 1);
		sketch->tasks[i].hash = extend_hash(UINT64_MAX / 3, key);
		sketch->tasks[i].first_task = (uint32_t)map_get(&first_tasks, key) - 1;
	}
	sketch->bits = bits_for(&source->part, first_tasks.count);
	map_free(&first_tasks);
	return is_fine;
}

static size_t task_count(const struct path_sketch *sketch)
{
	return trace_tasks(trace_of(sketch->source))->count;
}

bool path_sketch_pair(struct path_sketch *sketch, struct path_sketch *partner)
{
	struct map first_tasks = { 0 };
	bool is_fine = true;

	sketch->partner = partner;
	for (size_t i = 0; is_fine && i < task_count(partner); i++)
		is_fine = map_set(&first_tasks, partner->tasks[i].hash,
		                  partner->tasks[i].first_task + 1);
	for (size_t i = 0; i < task_count(sketch); i++)
		sketch->tasks[i].partner_task =
			(uint32_t)map_get(&first_tasks, sketch->tasks[i].hash);
	map_free(&first_tasks);
	return is_fine;
}

struct sketch_layer *path_sketch_layer(struct path_sketch *sketch, unsigned worker)
{
	struct sketch_layer *layer = &sketch->layers[worker];

	if (!layer->cells && !layer->image_times) {
		layer->cells = calloc((size_t)1 << sketch->bits, sizeof(uint64_t));
		layer->image_times = calloc(task_count(sketch) + 1, sizeof(uint64_t));
	}
	return layer->cells && layer->image_times ? layer : NULL;
}

static void free_layer(struct sketch_layer *layer)
{
	free(layer->cells);
	free(layer->image_times);
	*layer = (struct sketch_layer){ 0 };
}

/* The least time that no more than `most` of the sums reach. */
static uint64_t least_time_for(const uint64_t *sums, size_t count, size_t most)
{
	uint64_t time = 0;

	/* Each round settles one byte of the greatest time that more of them reach. */
	for (int shift = 56; shift >= 0; shift -= 8) {
		size_t counts[256] = { 0 }, byte = 255;

		for (size_t i = 0; i < count; i++)
			counts[sums[i] >> shift & 255] += (sums[i] ^ time) >> shift >> 8 == 0;
		for (; byte && counts[byte] <= most; byte--)
			most -= counts[byte];
		time |= (uint64_t)byte << shift;
	}
	return time + 1;
}

/* Replaces the cells with one bit each, which fit the CPU's cache. */
static bool choose_cells(struct path_sketch *sketch, size_t most)
{
	const uint64_t *cells = sketch->layers->cells;
	size_t count = (size_t)1 << sketch->bits;

	if (!(sketch->long_cells = calloc(count / 8, 1)))
		return false;
	sketch->least_time = least_time_for(cells, count, most);
	for (size_t i = 0; i < count; i++)
		sketch->long_cells[i / 8] |= (uint8_t)((cells[i] >= sketch->least_time) << i % 8);
	free_layer(sketch->layers);
	return true;
}

bool path_sketch_add_up(struct path_sketch *sketch)
{
	struct sketch_layer *sums = path_sketch_layer(sketch, 0);
	size_t most = sketch->source->part.most_paths;

	for (size_t worker = 1; sums && worker < MAX_WORKERS; worker++) {
		struct sketch_layer *layer = &sketch->layers[worker];

		for (size_t i = 0; layer->cells && i < (size_t)1 << sketch->bits; i++)
			sums->cells[i] += layer->cells[i];
		for (size_t i = 0; layer->cells && i < task_count(sketch); i++)
			sums->image_times[i] += layer->image_times[i];
		free_layer(layer);
	}
	/* Some cells owe their sums to short paths, so a few more are let in. */
	return sums && (!most || choose_cells(sketch, most + most / 4));
}

void path_sketch_free(struct path_sketch *sketch)
{
	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		free_layer(&sketch->layers[worker]);
	free(sketch->long_cells);
	free(sketch->name_hashes);
	free(sketch->tasks);
	*sketch = (struct path_sketch){ 0 };
}

static bool is_long_cell(const struct path_sketch *sketch, uint64_t hash, uint32_t task)
{
	size_t cell = cell_of(sketch, hash);

	if (sketch->long_cells)
		return sketch->long_cells[cell / 8] >> cell % 8 & 1;

	uint64_t whole = *image_time_in(sketch, sketch->layers, task);
	return (double)sketch->layers->cells[cell] + 1 >= (double)whole * sketch->least_share / 100;
}

bool may_be_long(const struct path_sketch *sketch, uint64_t hash, uint32_t task)
{
	if (!sketch->layers->cells && !sketch->long_cells)
		return true;

	uint32_t partner_task = sketch->tasks[task].partner_task;
	return is_long_cell(sketch, hash, task) ||
	       (partner_task && is_long_cell(sketch->partner, hash, partner_task - 1));
}
