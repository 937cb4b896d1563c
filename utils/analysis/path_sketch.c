#include "analysis/path_sketch.h"

#include <zlib.h>

enum {
	MIN_BITS = 17,
	MAX_BITS = 21,
	/* The short paths that share a cell with another must add little to it. */
	CELLS_PER_LONG_PATH = 16,
	USUAL_DEPTH = 64,
	DELAY = 64, /* events between the prefetch of a cell and the addition to it */
};

struct surveyor {
	_Alignas(64) ARRAY(uint64_t) hashes; /* by depth: the image's, then the open calls' */
	struct addition {
		uint64_t *cell;
		uint64_t time;
	} delayed[DELAY];
};

struct survey {
	struct path_sketch *sketch;
	const struct tree_source *source;
	struct surveyor workers[MAX_WORKERS];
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

bool path_sketch_init(struct path_sketch *sketch, const struct tree_source *source)
{
	const struct trace *trace = trace_of(source);
	size_t functions = trace_functions(trace)->count, tasks = trace_tasks(trace)->count;
	struct map first_tasks = { 0 };

	*sketch = (struct path_sketch){ .name_hashes = calloc(functions + 1, sizeof(uint32_t)),
		                        .first_tasks = calloc(tasks + 1, sizeof(uint32_t)),
		                        .least_share = source->part.least_share };

	bool is_fine = sketch->name_hashes && sketch->first_tasks;
	for (uint32_t i = 0; is_fine && i < functions; i++) {
		const struct name *name = name_of(source->grouping->names, i);

		sketch->name_hashes[i] =
			(uint32_t)crc32(0, (const Bytef *)name->text, name->length);
	}
	for (uint32_t i = 0; is_fine && i < tasks; i++) {
		/* Exports merge the images, so a path must be folded in all of them or in none. */
		uint32_t image = source->part.most_paths ? 0 : trace_task(trace, i)->record.image;

		is_fine = map_get(&first_tasks, image) || map_set(&first_tasks, image, i + 1);
		sketch->first_tasks[i] = (uint32_t)map_get(&first_tasks, image) - 1;
	}
	sketch->bits = bits_for(&source->part, first_tasks.count);
	map_free(&first_tasks);
	return is_fine;
}

struct sketch_layer *path_sketch_layer(struct path_sketch *sketch, const struct tree_source *source,
                                       unsigned worker)
{
	struct sketch_layer *layer = &sketch->layers[worker];

	if (!layer->cells && !layer->image_times) {
		layer->cells = calloc((size_t)1 << sketch->bits, sizeof(uint64_t));
		layer->image_times =
			calloc(trace_tasks(trace_of(source))->count + 1, sizeof(uint64_t));
	}
	return layer->cells && layer->image_times ? layer : NULL;
}

static void free_layer(struct sketch_layer *layer)
{
	free(layer->cells);
	free(layer->image_times);
	*layer = (struct sketch_layer){ 0 };
}

bool path_sketch_add_up(struct path_sketch *sketch, const struct tree_source *source)
{
	struct sketch_layer *sums = path_sketch_layer(sketch, source, 0);

	for (size_t worker = 1; sums && worker < MAX_WORKERS; worker++) {
		struct sketch_layer *layer = &sketch->layers[worker];

		for (size_t i = 0; layer->cells && i < (size_t)1 << sketch->bits; i++)
			sums->cells[i] += layer->cells[i];
		for (size_t i = 0; layer->cells && i < trace_tasks(trace_of(source))->count; i++)
			sums->image_times[i] += layer->image_times[i];
		free_layer(layer);
	}
	return sums != NULL;
}

void path_sketch_free(struct path_sketch *sketch)
{
	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		free_layer(&sketch->layers[worker]);
	free(sketch->long_cells);
	free(sketch->name_hashes);
	free(sketch->first_tasks);
}

/* An entry and its exit have the same hash, so the loop need not branch on an event's kind. */
static bool survey_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct survey *survey = context;
	struct surveyor *worker = &survey->workers[worker_index];
	struct sketch_layer *layer =
		path_sketch_layer(survey->sketch, survey->source, worker_index);
	const struct path_sketch sketch = *survey->sketch;

	if (!layer)
		return false;

	uint64_t *cells = layer->cells, *hashes = worker->hashes.items;
	size_t depth_limit = MAX(worker->hashes.count, 2) - 2, turn = 0;
	for (size_t i = 0; i < DELAY; i++)
		worker->delayed[i] = (struct addition){ cells, 0 };
	for (const struct event *event = batch->begin, *end = batch->end; event < end; event++) {
		size_t depth = event->depth;
		uint64_t time = event->total & counted_mask(event);

		if (UNLIKELY(event->kind == EVENT_GAP))
			continue;
		if (UNLIKELY(depth - 1 >= depth_limit)) {
			if (!ARRAY_EXTEND(&worker->hashes, depth + 2))
				return false;
			hashes = worker->hashes.items;
			depth_limit = worker->hashes.count - 2;
			hashes[0] = image_hash(&sketch, event->task);
			layer->image_times[sketch.first_tasks[event->task]] += depth ? 0 : time;
		}

		uint64_t hash = hashes[depth + 1] =
			path_hash(&sketch, hashes[depth], event->function);
		struct addition *addition = &worker->delayed[turn++ % DELAY];
		*addition->cell += addition->time;
		*addition = (struct addition){ &cells[cell_of(&sketch, hash)], time };
		__builtin_prefetch(addition->cell, 1);
	}
	for (size_t i = 0; i < DELAY; i++)
		*worker->delayed[i].cell += worker->delayed[i].time;
	return true;
}

/* The least time that no more than `most` of the sums reach. */
static uint64_t least_time_for(const uint64_t *sums, size_t count, size_t most)
{
	uint64_t too_low = 0, enough = 1ULL << 62;

	while (too_low + 1 < enough) {
		uint64_t middle = too_low + (enough - too_low) / 2;
		size_t reaching = 0;

		for (size_t i = 0; i < count; i++)
			reaching += sums[i] >= middle;
		*(reaching > most ? &too_low : &enough) = middle;
	}
	return enough;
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

static int survey_calls(struct path_sketch *sketch, const struct tree_source *source,
                        struct error *error)
{
	struct survey survey = { .sketch = sketch, .source = source };
	int result = path_sketch_init(sketch, source)
	                     ? tree_source_read(source, survey_batch, &survey, error)
	                     : fail_memory(error);

	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		free(survey.workers[worker].hashes.items);
	if (result == 0 && !path_sketch_add_up(sketch, source))
		return fail_memory(error);
	return result;
}

static int add_other_view(struct path_sketch *sketch, struct tree_source source,
                          struct error *error)
{
	struct path_sketch other = { 0 };
	struct grouping grouping;

	source.grouping = &grouping;

	int result = grouping_init(&grouping, source.part.other, source.request->by)
	                     ? survey_calls(&other, &source, error)
	                     : fail_memory(error);
	for (size_t i = 0; result == 0 && i < (size_t)1 << sketch->bits; i++)
		sketch->layers->cells[i] = MAX(sketch->layers->cells[i], other.layers->cells[i]);
	path_sketch_free(&other);
	grouping_free(&grouping);
	return result;
}

int path_sketch_read(struct path_sketch *sketch, const struct tree_source *source,
                     struct error *error)
{
	int result = survey_calls(sketch, source, error);

	if (result == 0 && source->part.other)
		result = add_other_view(sketch, *source, error);
	/* Some cells owe their sums to short paths, so a few more are let in. */
	if (result == 0 && source->part.most_paths &&
	    !choose_cells(sketch, source->part.most_paths + source->part.most_paths / 4))
		return fail_memory(error);
	return result;
}
