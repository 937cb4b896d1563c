#include "text/call_text.h"

#include "text/json.h"
#include "text/value_text.h"

/* If a stack is too long even with its recursion folded, only its two ends are shown. */
enum {
	OUTER_RUNS = 4,
	INNER_RUNS = 20,
};

void put_call(struct buffer *out, struct view *view, const struct event *entry,
              const struct event *exit)
{
	const char *name = view_name(view, exit->function);

	buffer_put_text(out, name);
	/* A full C++ name brings its own parentheses. */
	if (entry->values || !strchr(name, '(')) {
		buffer_put_byte(out, '(');
		if (entry->values)
			put_event_values(out, view_trace(view), entry);
		buffer_put_byte(out, ')');
	}
	if (exit->values) {
		buffer_put_text(out, " = ");
		put_event_values(out, view_trace(view), exit);
	}
}

const char *ending_remark(const struct event *exit)
{
	return exit->flags & CALL_UNFINISHED  ? "unfinished"
	       : exit->flags & CALL_UNWOUND   ? "unwound"
	       : exit->flags & CALL_ESTIMATED ? "end estimated"
	                                      : "";
}

const char *call_remark(const struct view *view, const struct event *exit)
{
	return (exit->flags & EVENT_CLIPPED) || exit->start < view_settings(view)->from
	               ? "only its part in the range"
	               : ending_remark(exit);
}

static const struct name *frame_name(struct view *view, struct call_path path, size_t frame)
{
	return name_of(view_names(view),
	               frame < path.caller_count ? path.callers[frame] : path.function);
}

/* Returns the first frame after the run of frames that have the same name as this one. */
static size_t end_of_run(struct view *view, struct call_path path, size_t frame)
{
	const char *name = frame_name(view, path, frame)->text;

	while (frame <= path.caller_count && equals(frame_name(view, path, frame)->text, name))
		frame++;
	return frame;
}

void put_call_stack(struct buffer *out, struct view *view, struct call_path path,
                    const char *separator)
{
	size_t runs = 0, left_out = path.left_out;
	size_t outer_runs = left_out ? 0 : OUTER_RUNS;

	for (size_t frame = 0; frame <= path.caller_count; frame = end_of_run(view, path, frame))
		runs++;
	for (size_t frame = 0, run = 0, end; frame <= path.caller_count; frame = end, run++) {
		end = end_of_run(view, path, frame);
		if (run >= outer_runs && run + INNER_RUNS < runs) {
			left_out += end - frame;
			continue;
		}
		if (left_out)
			buffer_printf(out, "(%zu more)%s", left_out, separator);
		left_out = 0;
		buffer_put_text(out, frame_name(view, path, frame)->text);
		if (end - frame > 1)
			buffer_printf(out, " (x%zu)", end - frame);
		buffer_put_text(out, end <= path.caller_count ? separator : "");
	}
}

void put_json_frames(struct buffer *out, struct view *view, struct call_path path)
{
	for (size_t frame = 0; frame <= path.caller_count; frame++) {
		buffer_put_text(out, frame ? ", " : "");
		put_json_text(out, frame_name(view, path, frame)->text);
	}
}

/* Free its callers. They are NULL if the path is empty, or if memory has run out. */
static struct call_path unfold_path(struct buffer *out, const struct path_table *paths,
                                    uint32_t path)
{
	const struct path_step *steps = paths->steps.items;
	size_t depth = 0;

	for (uint32_t at = path; at; at = steps[at].parent)
		depth++;

	uint32_t *functions = depth ? calloc(depth, sizeof(*functions)) : NULL;
	out->failed |= depth && !functions;
	if (!functions)
		return (struct call_path){ 0 };
	for (size_t level = depth, at = path; level; at = steps[at].parent)
		functions[--level] = steps[at].function;
	return (struct call_path){ functions, depth - 1, 0, functions[depth - 1] };
}

void put_path_stack(struct buffer *out, struct view *view, const struct path_table *paths,
                    uint32_t path, size_t most_callers)
{
	const struct call_path calls = unfold_path(out, paths, path);
	const size_t left_out = calls.caller_count - MIN(calls.caller_count, most_callers);

	if (calls.callers)
		put_call_stack(out, view,
		               (struct call_path){ calls.callers + left_out,
		                                   calls.caller_count - left_out, left_out,
		                                   calls.function },
		               " > ");
	free((void *)calls.callers);
}

void put_path_frames(struct buffer *out, struct view *view, const struct path_table *paths,
                     uint32_t path)
{
	const struct call_path calls = unfold_path(out, paths, path);

	if (calls.callers)
		put_json_frames(out, view, calls);
	free((void *)calls.callers);
}
