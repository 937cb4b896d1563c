/* pprof's profile.proto, with one sample for each call path of each thread. */
#include "analysis/trace_facts.h"
#include "export/profile/paths.h"
#include "export/protobuf.h"
#include "text/timing.h"

/* clang-format off */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3, LABEL_KEY = 1, LABEL_TEXT = 2 };
enum {
	MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9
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
	end_field(out, mapping);
}

/* A function and its one location have the same id. */
static void put_function(struct pprof *pprof, uint32_t function)
{
	const struct trace_function *record = view_function(pprof->view, function);
	struct buffer *out = &pprof->message;
	uint32_t id = pprof->frames.numbers[function];
	size_t item = begin_field(out, PROFILE_FUNCTION);

	put_number_field(out, FUNCTION_ID, id);
	put_string_field(pprof, FUNCTION_NAME, view_name(pprof->view, function));
	/* The symbol is left out if it equals the name, since pprof would then shorten the name. */
	if (record->name && !equals(record->name, view_name(pprof->view, function)))
		put_string_field(pprof, FUNCTION_SYMBOL, record->name);
	put_string_field(pprof, FUNCTION_FILE, source_path(record));
	put_number_field(out, FUNCTION_LINE, record->line);
	end_field(out, item);

	item = begin_field(out, PROFILE_LOCATION);
	put_number_field(out, LOCATION_ID, id);
	put_number_field(out, LOCATION_MAPPING, ONLY_MAPPING);

	size_t line = begin_field(out, LOCATION_LINE);
	put_number_field(out, LINE_FUNCTION, id);
	put_number_field(out, LINE_NUMBER, record->line);
	end_field(out, line);
	end_field(out, item);
}

static void put_label(struct pprof *pprof, struct buffer *out, const char *key, const char *text)
{
	size_t label = begin_field(out, SAMPLE_LABEL);

	put_number_field(out, LABEL_KEY, add_string(pprof, key));
	put_number_field(out, LABEL_TEXT, add_string(pprof, text));
	end_field(out, label);
}

static void put_samples(struct pprof *pprof, uint32_t root)
{
	const struct tree_node *nodes = pprof->tree.nodes.items;
	const struct task_record *task = &view_task(pprof->view, nodes[root].task)->record;
	struct buffer *out = &pprof->message;
	AUTO_BUFFER struct buffer labels = { 0 };
	AUTO_BUFFER struct buffer tid = { 0 };

	buffer_printf(&tid, "%d", task->tid);
	put_label(pprof, &labels, "tid", buffer_text(&tid));
	put_label(pprof, &labels, "thread", task->name);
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
		end_field(out, list);
		buffer_put(out, labels.data, labels.size);
		end_field(out, sample);
	}
	out->failed |= labels.failed;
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
		put_profile(&pprof, &output->text);
	buffer_free(&pprof.message);
	buffer_free(&pprof.strings);
	frame_list_free(&pprof.frames);
	call_tree_free(&pprof.tree);
	return status;
}
