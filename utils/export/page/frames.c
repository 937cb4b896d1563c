#include "export/page/frames.h"

#include "analysis/trace_facts.h"
#include "export/page/json.h"
#include "read/jit/stacks.h"
#include "text/value_text.h"

enum {
	DIFFERS_IN_MODULE = 1 << 0,
	DIFFERS_IN_SOURCE = 1 << 1,
};

void frames_free(struct frames *frames)
{
	for (struct frames_side *side = frames->sides; side < frames->sides + SIDES; side++) {
		grouping_free(&side->grouping);
		map_free(&side->positions);
		free(side->differences);
	}
	free(frames->list.items);
	string_map_free(&frames->libraries);
	string_map_free(&frames->programs);
}

static const char *module_of(const struct trace *trace, uint32_t id)
{
	const struct trace_function *function = trace_function(trace, id);
	const char *own = trace_module_name(trace, id);

	if (equals(own, PYTHON_MODULE))
		return own;
	return function->kind == KIND_LIBRARY_CALL ? function->library
	       : has_trait(function, TRAIT_CODE)   ? own
	                                           : "";
}

/* The functions that share a frame must not all be said to lie where the first one does. */
static bool start_side(struct frames_side *side, struct view *view, enum grouping_kind by)
{
	const struct trace *trace = view_trace(view);
	const trace_function_list *functions = trace_functions(trace);

	if (!grouping_init(&side->grouping, view, by) ||
	    !(side->differences = calloc(functions->count + 1, sizeof(*side->differences))))
		return false;
	for (uint32_t id = 1; id < functions->count; id++) {
		uint32_t group = group_of(&side->grouping, id);
		const struct trace_function *function = &functions->items[id],
					    *first = &functions->items[group];

		if (group == id || function->kind != first->kind ||
		    function->kind == KIND_LIBRARY_CALL)
			continue;
		if (!equals(module_of(trace, id), module_of(trace, group)))
			side->differences[group] |= DIFFERS_IN_MODULE;
		if (function->line != first->line ||
		    !equals(source_path(function), source_path(first)))
			side->differences[group] |= DIFFERS_IN_SOURCE;
	}
	return true;
}

/* Makes the frame at `position` stand for the function. The later side has the last word. */
static bool describe_function(struct frames *frames, size_t position, unsigned side_index,
                              uint32_t id)
{
	struct frames_side *side = &frames->sides[side_index];
	struct view *view = side->grouping.view;
	struct frame *frame = &frames->list.items[position];
	const struct trace_function *function = view_function(view, id);
	const char *module = module_of(view_trace(view), id);
	uint32_t group = group_of(&side->grouping, id);

	frame->name = view_name(view, id);
	frame->kind = kind_of_function(view_trace(view), function, frame->name, module);
	frame->flags |= has_trait(function, TRAIT_SAMPLED) ? FRAME_IS_SAMPLED : 0;
	frame->module = side->differences[group] & DIFFERS_IN_MODULE ? "" : module;
	if (!(side->differences[group] & DIFFERS_IN_SOURCE))
		frame->definitions[side_index] = function;
	return map_set(&side->positions, group, position);
}

static bool add_pair(struct frames *frames, const struct report *report,
                     const struct row_pair *pair)
{
	struct frame frame = { 0 };

	if (named_row(pair)->is_library)
		return true;
	if (report->marks_noise)
		frame.flags =
			(pair_is_noise(&report->totals, pair, false) ? FRAME_TOTAL_IS_NOISE : 0) |
			(pair_is_noise(&report->totals, pair, true) ? FRAME_SELF_IS_NOISE : 0);

	bool is_fine = ARRAY_PUSH(&frames->list, frame);
	for (unsigned side = 0; is_fine && side < SIDES; side++)
		if (pair->sides[side].name)
			is_fine = describe_function(frames, frames->list.count - 1, side,
			                            pair->sides[side].function);
	return is_fine;
}

static uint32_t frame_named(struct frames *frames, struct string_map *positions, struct frame frame)
{
	size_t position = string_map_get(positions, frame.name);

	if (!position &&
	    !(ARRAY_PUSH(&frames->list, frame) &&
	      string_map_set(positions, frame.name, position = frames->list.count - 1)))
		return NO_FRAME;
	return (uint32_t)position;
}

bool frames_init(struct frames *frames, const struct report *report)
{
	struct view *const *views = report->totals.views;
	bool is_fine =
		ARRAY_PUSH(&frames->list, (struct frame){ "all", "", .kind = FRAME_PROGRAM }) &&
		ARRAY_PUSH(&frames->list,
	                   (struct frame){ "(short calls)", "", .kind = FRAME_FOLDED }) &&
		frame_of_program(frames, traced_program(view_trace(views[views[1] != NULL]))) &&
		string_map_set(&frames->programs, traced_program(view_trace(views[0])),
	                       frames->list.count - 1);

	for (unsigned side = 0; is_fine && side < SIDES && views[side]; side++)
		is_fine = start_side(&frames->sides[side], views[side], report->settings->by);
	FOR_EACH(pair, &report->totals.pairs)
		is_fine = is_fine && add_pair(frames, report, pair);
	return is_fine;
}

uint32_t frame_of_function(struct frames *frames, unsigned side, uint32_t function)
{
	size_t position = map_get(&frames->sides[side].positions,
	                          group_of(&frames->sides[side].grouping, function));

	if (!position &&
	    !(ARRAY_PUSH(&frames->list, (struct frame){ 0 }) &&
	      describe_function(frames, position = frames->list.count - 1, side, function)))
		return NO_FRAME;
	return (uint32_t)position;
}

uint32_t frame_of_program(struct frames *frames, const char *name)
{
	return frame_named(frames, &frames->programs,
	                   (struct frame){ name, "", .kind = FRAME_PROGRAM });
}

uint32_t frame_of_row(struct frames *frames, unsigned side, const struct total_row *row)
{
	if (!row->is_library)
		return frame_of_function(frames, side, row->function);
	return frame_named(
		frames, &frames->libraries,
		(struct frame){ row->name, row->name, .kind = kind_of_library(row->name) });
}

static void put_frame(struct buffer *out, const struct frame *frame, unsigned side_count)
{
	AUTO_BUFFER struct buffer source = { 0 };

	buffer_printf(out, "\n[%d,", frame->kind);
	put_page_item(out, frame->name);
	put_page_item(out, frame->module);
	buffer_printf(out, "%u,[", frame->flags);
	for (unsigned side = 0; side < side_count; side++) {
		source.size = 0;
		if (frame->definitions[side])
			put_source(&source, frame->definitions[side]);
		put_page_item(out, buffer_text(&source));
	}
	if (frame->marks[0] || frame->marks[1]) {
		close_page_list(out, "],[");
		for (unsigned side = 0; side < side_count; side++)
			put_page_item(out, frame->marks[side] ? frame->marks[side] : "");
	}
	close_page_list(out, "]],");
}

void put_page_frames(struct output *output, const struct frames *frames)
{
	buffer_put_text(&output->text, "\"frames\":[");
	FOR_EACH(frame, &frames->list) {
		output_continues(output);
		put_frame(&output->text, frame, frames->sides[1].grouping.view ? 2 : 1);
	}
	close_page_list(&output->text, "],\n");
}
