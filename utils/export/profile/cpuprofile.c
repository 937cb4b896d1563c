/*
 * The CPU profile of Chrome's DevTools. Each call path is one sample, as long as its self time.
 * Some readers use a node's hit count instead, so the hit count is that time in microseconds.
 */
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "export/profile/paths.h"
#include "text/json.h"

static void put_node(struct buffer *out, struct view *view, const struct call_tree *tree,
                     uint32_t index, uint64_t hits)
{
	const struct tree_node *node = &tree->nodes.items[index];
	bool is_root = node->parent == NO_NODE;
	const struct trace_function *record = view_function(view, is_root ? 0 : node->function);

	buffer_printf(out, "{\"id\":%u,\"callFrame\":{\"functionName\":", index);
	put_json_text(out, is_root ? "(root)" : view_name(view, node->function));
	buffer_put_text(out, ",\"scriptId\":\"0\",\"url\":");
	put_json_text(out, is_root ? "" : source_path(record));
	buffer_printf(out,
	              ",\"lineNumber\":%jd,\"columnNumber\":-1},\"hitCount\":%ju,\"children\":[",
	              is_root ? -1 : (intmax_t)record->line - 1, (uintmax_t)hits);
	FOR_EACH_BRANCH(child, tree, index)
		buffer_printf(out, child == node->first_child ? "%u" : ",%u", child);
	buffer_put_text(out, "]}");
}

/* A sample lasts until the next one, so a final sample of the root ends the profile. */
static void put_profile(struct output *output, struct view *view, const struct call_tree *tree)
{
	struct buffer *out = &output->text;
	AUTO_BUFFER struct buffer samples = { 0 };
	AUTO_BUFFER struct buffer deltas = { 0 };
	uint32_t root = tree->nodes.items->first_child;
	uint64_t time = 0;

	buffer_put_text(out, "{\"nodes\":[\n");
	put_node(out, view, tree, root, 0);
	FOR_EACH_PATH(path, tree, root) {
		uint64_t start = time / MICROSECOND;

		time += tree->nodes.items[path.node].statistics.self;

		uint64_t hits = time / MICROSECOND - start;
		buffer_put_text(out, ",\n");
		put_node(out, view, tree, path.node, hits);
		if (hits) {
			buffer_printf(&samples, "%u,", path.node);
			buffer_printf(&deltas, ",%ju", (uintmax_t)hits);
		}
		if (!output_continues(output))
			break;
	}
	buffer_printf(out,
	              "],\n\"startTime\":0,\"endTime\":%ju,\n\"samples\":[%s%u],\n\"timeDeltas\":["
	              "0%s]}\n",
	              (uintmax_t)(time / MICROSECOND), buffer_text(&samples), root,
	              buffer_text(&deltas));
	out->failed |= samples.failed || deltas.failed;
}

int dump_cpuprofile(struct output *output, struct view *view, const struct dump_settings *settings,
                    struct error *error)
{
	struct call_tree tree;
	int status = paths_build(view, settings, ONE_ROOT, &tree, error);

	if (status == 0)
		put_profile(output, view, &tree);
	call_tree_free(&tree);
	return status;
}
