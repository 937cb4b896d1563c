/* speedscope's JSON, with one profile of weighted stacks for each thread. */
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "export/profile/paths.h"
#include "text/json.h"

struct speedscope {
	struct output *output;
	struct view *view;
	struct call_tree tree;
	struct frame_list frames;
};

static void put_frames(struct speedscope *speedscope)
{
	struct buffer *out = &speedscope->output->text;
	struct view *view = speedscope->view;

	FOR_EACH(function, &speedscope->frames.functions) {
		const struct trace_function *record = view_function(view, *function);

		buffer_put_text(out, function == speedscope->frames.functions.items ? "" : ",");
		buffer_put_text(out, "\n{\"name\":");
		put_json_text(out, view_name(view, *function));
		if (has_source(record)) {
			buffer_put_text(out, ",\"file\":");
			put_json_text(out, record->source);
			buffer_printf(out, ",\"line\":%u", record->line);
		}
		buffer_put_byte(out, '}');
	}
}

static void put_profile(struct speedscope *speedscope, uint32_t root, const char *name)
{
	struct buffer *out = &speedscope->output->text;
	const struct weight *unit = trace_weight(view_trace(speedscope->view));
	AUTO_BUFFER struct buffer weights = { 0 };
	uint64_t sum = 0;

	buffer_printf(out, "\n{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":",
	              !unit            ? "nanoseconds"
	              : unit->is_bytes ? "bytes"
	                               : "none");
	put_json_text(out, name);
	buffer_put_text(out, ",\"samples\":[");
	FOR_EACH_PATH(path, &speedscope->tree, root) {
		uint64_t weight = speedscope->tree.nodes.items[path.node].statistics.self;

		if (!weight || !output_continues(speedscope->output))
			continue;
		buffer_put_text(out, sum ? ",\n" : "\n");
		for (size_t level = 0; level < path.depth; level++) {
			buffer_put_byte(out, level ? ',' : '[');
			put_decimal(out, speedscope->frames.numbers[path.functions[level]] - 1);
		}
		buffer_put_byte(out, ']');
		buffer_put_text(&weights, sum ? "," : "");
		put_decimal(&weights, weight);
		sum += weight;
	}
	buffer_printf(out, "],\n\"weights\":[%s],\"startValue\":0,\"endValue\":%ju}",
	              buffer_text(&weights), (uintmax_t)sum);
	out->failed |= weights.failed;
}

/* Returns the position of the thread with the most calls. */
static size_t put_profiles(struct speedscope *speedscope)
{
	const struct tree_node *nodes = speedscope->tree.nodes.items;
	size_t count = 0, busiest = 0;
	uint64_t most_calls = 0;

	FOR_EACH_BRANCH(root, &speedscope->tree, NO_NODE) {
		const struct trace_task *task = view_task(speedscope->view, nodes[root].task);
		AUTO_BUFFER struct buffer name = { 0 };

		if (!nodes[root].first_child)
			continue;
		if (task->call_count > most_calls) {
			most_calls = task->call_count;
			busiest = count;
		}
		buffer_put_text(&speedscope->output->text, count++ ? "," : "");
		buffer_printf(&name, "[%d] %s", task->record.tid, task->record.name);
		put_profile(speedscope, root, buffer_text(&name));
	}
	if (!count)
		buffer_put_text(
			&speedscope->output->text,
			"{\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"name\":\"no calls\","
			"\"samples\":[],\"weights\":[],\"startValue\":0,\"endValue\":0}");
	return busiest;
}

static void put_file(struct speedscope *speedscope)
{
	struct buffer *out = &speedscope->output->text;

	buffer_put_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	                     "\"exporter\":\"tracery\",\"name\":");
	put_json_text(out, traced_program(view_trace(speedscope->view)));
	buffer_put_text(out, ",\n\"shared\":{\"frames\":[");
	put_frames(speedscope);
	buffer_put_text(out, "]},\n\"profiles\":[");

	size_t busiest = put_profiles(speedscope);
	buffer_printf(out, "],\n\"activeProfileIndex\":%zu}\n", busiest);
}

int dump_speedscope(struct output *output, struct view *view, const struct dump_settings *settings,
                    struct error *error)
{
	struct speedscope speedscope = { .output = output, .view = view };
	int status = paths_build(view, settings, ROOT_FOR_EACH_THREAD, &speedscope.tree, error);

	if (status == 0 && !list_frames(&speedscope.frames, view, &speedscope.tree))
		status = fail_memory(error);
	if (status == 0)
		put_file(&speedscope);
	frame_list_free(&speedscope.frames);
	call_tree_free(&speedscope.tree);
	return status;
}
