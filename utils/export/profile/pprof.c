/*
 * pprof's profile.proto, with one sample for each call path of each thread. Lines have sample types
 * of their own: `cpu` from the trace's samples, and `runs` from its counts.
 */
#include "analysis/line_counts.h"
#include "analysis/sample_calls.h"
#include "analysis/trace_facts.h"
#include "export/profile/paths.h"
#include "export/protobuf.h"
#include "text/timing.h"

/* clang-format off */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE = 14
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3, LABEL_KEY = 1, LABEL_TEXT = 2 };
enum {
	MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9, MAPPING_HAS_INLINED = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum {
	FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYMBOL = 3, FUNCTION_FILE = 4, FUNCTION_LINE = 5
};
/* clang-format on */

enum {
	ONLY_MAPPING = 1
};

struct pprof {
	struct view *view;
	struct call_tree tree;
	struct frame_list frames;
	struct buffer message, strings;
	uint64_t string_count;

	bool has_cpu, has_runs;
	struct line_map *map;
	sample_list samples;
	struct sample_paths paths;
	struct line_counts counts;
	struct map edges; /* of the tree, by edge_key(). The caller 0 stands for any */
	uint32_t last_id; /* of the functions and locations */
	struct map function_ids, location_ids; /* by function and file; by position */
};

/* Returns the string's index. The table may have duplicates. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	put_text_field(&pprof->strings, PROFILE_STRING, text);
	return pprof->string_count++;
}

static void put_string_field(struct pprof *pprof, unsigned field, const char *text)
{
	put_number_field(&pprof->message, field, *text ? add_string(pprof, text) : 0);
}

static void put_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	size_t type = begin_field(&pprof->message, PROFILE_SAMPLE_TYPE);

	put_string_field(pprof, TYPE_NAME, name);
	put_string_field(pprof, TYPE_UNIT, unit);
	end_field(&pprof->message, type);
}

/* The one mapping names the program, and tells pprof not to look for symbols. */
static void put_mapping(struct pprof *pprof)
{
	struct buffer *out = &pprof->message;
	size_t mapping = begin_field(out, PROFILE_MAPPING);

	put_number_field(out, MAPPING_ID, ONLY_MAPPING);
	put_string_field(pprof, MAPPING_FILE, trace_info(view_trace(pprof->view), "exe image"));
	put_number_field(out, MAPPING_HAS_FUNCTIONS, true);
	put_number_field(out, MAPPING_HAS_FILES, true);
	put_number_field(out, MAPPING_HAS_LINES, true);
	put_number_field(out, MAPPING_HAS_INLINED, true);
	end_field(out, mapping);
}

static void put_function_entry(struct pprof *pprof, uint32_t id, const char *name,
                               const char *symbol, const char *path, uint32_t line)
{
	struct buffer *out = &pprof->message;
	size_t item = begin_field(out, PROFILE_FUNCTION);

	put_number_field(out, FUNCTION_ID, id);
	put_string_field(pprof, FUNCTION_NAME, name);
	/* The symbol is left out if it equals the name, since pprof would then shorten the name. */
	if (symbol && !equals(symbol, name))
		put_string_field(pprof, FUNCTION_SYMBOL, symbol);
	put_string_field(pprof, FUNCTION_FILE, path);
	put_number_field(out, FUNCTION_LINE, line);
	end_field(out, item);
}

static size_t begin_location(struct buffer *out, uint32_t id)
{
	size_t item = begin_field(out, PROFILE_LOCATION);

	put_number_field(out, LOCATION_ID, id);
	put_number_field(out, LOCATION_MAPPING, ONLY_MAPPING);
	return item;
}

static void put_line(struct buffer *out, uint32_t function, uint32_t number)
{
	size_t line = begin_field(out, LOCATION_LINE);

	put_number_field(out, LINE_FUNCTION, function);
	put_number_field(out, LINE_NUMBER, number);
	end_field(out, line);
}

/* A function of the trace and its one location have the same id. */
static void put_function(struct pprof *pprof, uint32_t function)
{
	struct buffer *out = &pprof->message;
	uint32_t id = pprof->frames.numbers[function];
	struct definition definition;

	out->failed |= !locate_definition(pprof->map, function, &definition);
	put_function_entry(pprof, id, view_name(pprof->view, function),
	                   view_function(pprof->view, function)->name, definition.path,
	                   definition.line);

	size_t location = begin_location(out, id);
	put_line(out, id, definition.line);
	end_field(out, location);
}

/* The functions below return an id, and write its entry when that is first needed. */
static uint32_t call_location(struct pprof *pprof, uint32_t function)
{
	if (!pprof->frames.numbers[function]) {
		pprof->frames.numbers[function] = ++pprof->last_id;
		put_function(pprof, function);
	}
	return pprof->frames.numbers[function];
}

/* In pprof a line has no file but its function's. */
static uint32_t function_id(struct pprof *pprof, const struct position *at)
{
	const struct source_function *function = at->function;
	const struct source_file *file = at->file ? at->file : function->file;
	uint64_t key = (uint64_t)function->id << 32 | (file ? file->id : 0);

	if (!map_get(&pprof->function_ids, key)) {
		pprof->message.failed |= !map_set(&pprof->function_ids, key, ++pprof->last_id);
		put_function_entry(pprof, pprof->last_id, function->name, function->symbol,
		                   file ? file->path : "",
		                   file == function->file ? function->line : 0);
	}
	return (uint32_t)map_get(&pprof->function_ids, key);
}

static uint32_t put_line_location(struct pprof *pprof, const struct position *innermost)
{
	struct buffer *out = &pprof->message;

	for (const struct position *at = innermost; at; at = at->caller)
		function_id(pprof, at);

	size_t location = begin_location(out, ++pprof->last_id);
	for (const struct position *at = innermost; at && !out->failed; at = at->caller)
		put_line(out, function_id(pprof, at), at->line);
	end_field(out, location);
	return pprof->last_id;
}

static uint32_t line_location(struct pprof *pprof, const struct position *at)
{
	if (!map_get(&pprof->location_ids, at->id))
		pprof->message.failed |=
			!map_set(&pprof->location_ids, at->id, put_line_location(pprof, at));
	return (uint32_t)map_get(&pprof->location_ids, at->id);
}

static void put_line_values(struct pprof *pprof, uint64_t cpu, uint64_t runs)
{
	if (pprof->has_cpu)
		buffer_put_varint(&pprof->message, cpu);
	if (pprof->has_runs)
		buffer_put_varint(&pprof->message, runs);
}

static void put_label(struct pprof *pprof, struct buffer *out, const char *key, const char *text)
{
	size_t label = begin_field(out, SAMPLE_LABEL);

	put_number_field(out, LABEL_KEY, add_string(pprof, key));
	put_number_field(out, LABEL_TEXT, add_string(pprof, text));
	end_field(out, label);
}

static void put_labels(struct pprof *pprof, struct buffer *out, int32_t tid, const char *name)
{
	AUTO_BUFFER struct buffer number = { 0 };

	buffer_printf(&number, "%d", tid);
	put_label(pprof, out, "tid", buffer_text(&number));
	if (name)
		put_label(pprof, out, "thread", name);
}

static void put_samples(struct pprof *pprof, uint32_t root)
{
	const struct tree_node *nodes = pprof->tree.nodes.items;
	const struct task_record *task = &view_task(pprof->view, nodes[root].task)->record;
	struct buffer *out = &pprof->message;
	AUTO_BUFFER struct buffer labels = { 0 };

	put_labels(pprof, &labels, task->tid, task->name);
	FOR_EACH_PATH(path, &pprof->tree, root) {
		size_t sample = begin_field(out, PROFILE_SAMPLE);
		size_t list = begin_field(out, SAMPLE_LOCATIONS);

		for (size_t level = path.depth; level-- > 0;)
			buffer_put_varint(out, pprof->frames.numbers[path.functions[level]]);
		end_field(out, list);
		list = begin_field(out, SAMPLE_VALUES);
		if (!trace_weight(view_trace(pprof->view)))
			buffer_put_varint(out, nodes[path.node].statistics.calls);
		buffer_put_varint(out, nodes[path.node].statistics.self);
		put_line_values(pprof, 0, 0);
		end_field(out, list);
		buffer_put(out, labels.data, labels.size);
		end_field(out, sample);
	}
	out->failed |= labels.failed;
}

/* `locations` has the ids as a packed list. */
static void put_line_sample(struct pprof *pprof, const struct buffer *locations,
                            const struct buffer *labels, uint64_t cpu, uint64_t runs)
{
	struct buffer *out = &pprof->message;
	size_t sample = begin_field(out, PROFILE_SAMPLE);

	put_bytes_field(out, SAMPLE_LOCATIONS, locations->data, locations->size);

	size_t values = begin_field(out, SAMPLE_VALUES);
	buffer_put_varint(out, 0); /* calls */
	buffer_put_varint(out, 0); /* wall */
	put_line_values(pprof, cpu, runs);
	end_field(out, values);
	buffer_put(out, labels->data, labels->size);
	end_field(out, sample);
	out->failed |= locations->failed || labels->failed;
}

static uint64_t edge_key(struct pprof *pprof, uint32_t caller, uint32_t callee)
{
	struct names *names = view_names(pprof->view);

	return (uint64_t)(caller ? namesake_of(names, caller) : 0) << 32 |
	       namesake_of(names, callee);
}

static bool list_edges(struct pprof *pprof)
{
	const struct tree_node *nodes = pprof->tree.nodes.items;

	FOR_EACH(node, &pprof->tree.nodes)
		if (node->parent != NO_NODE &&
		    (!map_set(&pprof->edges, edge_key(pprof, 0, node->function), true) ||
		     (nodes[node->parent].parent != NO_NODE &&
		      !map_set(&pprof->edges,
		               edge_key(pprof, nodes[node->parent].function, node->function),
		               true))))
			return false;
	return true;
}

/*
 * The callers of the code that a sample was taken in. Among untimed calls its time may point to a
 * neighbouring call, so the path is cut back until it fits. If nothing fits, the sample stands
 * alone.
 */
static uint32_t callers_of(struct pprof *pprof, uint32_t path, const char *name, uint32_t function)
{
	const struct path_step *steps = pprof->paths.table.steps.items;
	bool has_calls = function && map_get(&pprof->edges, edge_key(pprof, 0, function));

	for (; path; path = steps[path].parent) {
		if (equals(view_name(pprof->view, steps[path].function), name))
			return steps[path].parent;
		if (!has_calls ||
		    map_get(&pprof->edges, edge_key(pprof, steps[path].function, function)))
			break;
	}
	return path;
}

static void put_stack(struct pprof *pprof, struct buffer *out, const struct trace_sample *sample,
                      uint32_t path)
{
	const struct path_step *steps = pprof->paths.table.steps.items;
	uint32_t module = sample->place - SAMPLE_IN_MODULE;
	bool is_placed = module < trace_modules(view_trace(pprof->view))->count;
	const struct position *at =
		is_placed ? position_at(pprof->map, module, sample->offset) : NULL;

	out->size = 0;
	out->failed |= path == UNKNOWN_PATH || (is_placed && !at);
	if (at && !out->failed) {
		buffer_put_varint(out, line_location(pprof, at));
		path = callers_of(pprof, path, outermost(at)->function->name,
		                  traced_function_at(pprof->map, module, sample->offset));
	} else if (!is_placed) {
		static const struct source_function unplaced = { .name = "[no module]" };

		buffer_put_varint(
			out, line_location(pprof, &(struct position){ .function = &unplaced }));
	}
	for (size_t depth = 1; path && depth < MAX_FRAMES && !out->failed;
	     depth++, path = steps[path].parent)
		buffer_put_varint(out, call_location(pprof, steps[path].function));
}

/* The samples are sorted by thread. */
static void put_cpu_samples(struct pprof *pprof)
{
	const struct trace_sample *samples = pprof->samples.items;
	AUTO_BUFFER struct buffer labels = { 0 };
	AUTO_BUFFER struct buffer stack = { 0 };
	struct map names = { 0 };

	FOR_EACH(task, trace_tasks(view_trace(pprof->view)))
		labels.failed |= !map_set(&names, task->record.id, (uintptr_t)task->record.name);
	for (size_t i = 0; i < pprof->samples.count; i++) {
		if (!i || samples[i].task != samples[i - 1].task ||
		    samples[i].tid != samples[i - 1].tid) {
			labels.size = 0;
			put_labels(pprof, &labels, samples[i].tid,
			           (const char *)(uintptr_t)map_get(&names, samples[i].task));
		}
		if (samples[i].place == SAMPLE_IN_HOOKS)
			continue;
		put_stack(pprof, &stack, &samples[i], pprof->paths.by_sample[i]);
		put_line_sample(pprof, &stack, &labels, samples[i].period, 0);
	}
	map_free(&names);
}

static void put_runs(struct pprof *pprof)
{
	AUTO_BUFFER struct buffer stack = { 0 };

	FOR_EACH(count, &pprof->counts.lines) {
		struct position at = { 0, count->position->function, count->file, count->line,
			               NULL };

		if (!count->count)
			continue;
		stack.size = 0;
		buffer_put_varint(&stack, put_line_location(pprof, &at));
		put_line_sample(pprof, &stack, &(struct buffer){ 0 }, 0, count->count);
	}
}

/* pprof would open the last type, so it is told to keep to the time of the calls. */
static void put_lines(struct pprof *pprof)
{
	pprof->last_id = (uint32_t)pprof->frames.functions.count;
	if (pprof->has_cpu)
		put_sample_type(pprof, "cpu", "nanoseconds");
	if (pprof->has_runs)
		put_sample_type(pprof, "runs", "count");
	if (pprof->has_cpu || pprof->has_runs)
		put_string_field(pprof, PROFILE_DEFAULT_TYPE, "wall");
	put_cpu_samples(pprof);
	put_runs(pprof);
}

static int read_lines(struct pprof *pprof, struct error *error)
{
	struct trace *trace = view_trace(pprof->view);

	pprof->has_cpu = trace_has_samples(trace);
	pprof->has_runs = trace_has_block_counts(trace);
	pprof->map = line_map_create(pprof->view, NULL);
	if (!pprof->map || (pprof->has_cpu && !list_edges(pprof)) ||
	    !count_lines(trace, pprof->map, &pprof->counts))
		return fail_memory(error);
	return read_shown_samples(pprof->view, pprof->map, &pprof->samples, &pprof->paths, error);
}

static void free_lines(struct pprof *pprof)
{
	map_free(&pprof->edges);
	map_free(&pprof->function_ids);
	map_free(&pprof->location_ids);
	line_counts_free(&pprof->counts);
	path_table_free(&pprof->paths.table);
	free(pprof->paths.by_sample);
	free(pprof->samples.items);
	line_map_free(pprof->map);
}

static void put_profile(struct pprof *pprof, struct buffer *out)
{
	const struct trace *trace = view_trace(pprof->view);
	AUTO_BUFFER struct buffer note = { 0 };

	add_string(pprof, "");
	if (put_estimates_note(&note, trace))
		put_string_field(pprof, PROFILE_COMMENT, buffer_text(&note));
	if (trace_weight(trace)) {
		put_sample_type(pprof, trace_weight(trace)->name,
		                trace_weight(trace)->is_bytes ? "bytes" : "count");
	} else {
		put_sample_type(pprof, "calls", "count");
		put_sample_type(pprof, "wall", "nanoseconds");
		put_number_field(&pprof->message, PROFILE_DURATION,
		                 trace_times(trace).last - trace_times(trace).first);
	}
	put_mapping(pprof);
	FOR_EACH(function, &pprof->frames.functions)
		put_function(pprof, *function);
	FOR_EACH_BRANCH(root, &pprof->tree, NO_NODE)
		put_samples(pprof, root);
	put_lines(pprof);
	buffer_put(&pprof->message, pprof->strings.data, pprof->strings.size);
	pprof->message.failed |= pprof->strings.failed;
	put_packed(out, &pprof->message, PACK_GZIP);
}

int dump_pprof(struct output *output, struct view *view, const struct dump_settings *settings,
               struct error *error)
{
	struct pprof pprof = { .view = view };
	int status = paths_build(view, settings, ROOT_FOR_EACH_THREAD, &pprof.tree, error);

	if (status == 0 && !list_frames(&pprof.frames, view, &pprof.tree))
		status = fail_memory(error);
	if (status == 0)
		status = read_lines(&pprof, error);
	if (status == 0)
		put_profile(&pprof, &output->text);
	free_lines(&pprof);
	buffer_free(&pprof.message);
	buffer_free(&pprof.strings);
	frame_list_free(&pprof.frames);
	call_tree_free(&pprof.tree);
	return status;
}
