/* Folded stacks, as flamegraph.pl and most other flame graph tools read them. */
#include "base/units.h"
#include "export/profile/paths.h"

enum {
	MAX_SAMPLES = 1000000
};

static uint64_t default_unit(const struct view *view)
{
	uint64_t from = MAX(view_settings(view)->from, trace_times(view_trace(view)).first);
	uint64_t to = MIN(view_settings(view)->to ? view_settings(view)->to : UINT64_MAX,
	                  trace_times(view_trace(view)).last);
	uint64_t unit = MICROSECOND;

	if (trace_weight(view_trace(view)))
		return 1;
	while (unit < SECOND && (to - MIN(from, to)) / unit > MAX_SAMPLES)
		unit *= 10;
	return unit;
}

/*
 * The format has no escapes, so semicolons are replaced. So is the space in a name that ends in a
 * space and a number, which would be read as a second count.
 */
static void put_frame(struct buffer *out, const struct name *name)
{
	const char *space = strrchr(name->text, ' ');

	if (space && space[1 + strspn(space + 1, "0123456789.")])
		space = NULL;
	for (const char *next = name->text; *next; next++)
		buffer_put_byte(out, *next == ';' ? ':' : next == space ? '_' : (uint8_t)*next);
}

static void put_stacks(struct output *output, struct view *view, const struct call_tree *tree,
                       uint64_t unit)
{
	AUTO_BUFFER struct buffer line = { 0 };
	size_t ends[MAX_FRAMES + 1] = { 0 };

	FOR_EACH_PATH(path, tree, tree->nodes.items->first_child) {
		uint64_t samples = units_left(tree, path.node, unit);

		line.size = ends[path.depth - 1];
		buffer_put_text(&line, path.depth > 1 ? ";" : "");
		put_frame(&line, name_of(view_names(view), path.functions[path.depth - 1]));
		ends[path.depth] = line.size;
		output->text.failed |= line.failed;
		if (!output_continues(output))
			break;
		if (!samples)
			continue;
		buffer_put(&output->text, line.data, line.size);
		buffer_printf(&output->text, " %ju\n", (uintmax_t)samples);
	}
}

int dump_folded(struct output *output, struct view *view, const struct dump_settings *settings,
                struct error *error)
{
	struct call_tree tree;
	int status = paths_build(view, settings, ONE_ROOT, &tree, error);

	if (status == 0)
		put_stacks(output, view, &tree,
		           settings->sample_time ? settings->sample_time : default_unit(view));
	call_tree_free(&tree);
	return status;
}
