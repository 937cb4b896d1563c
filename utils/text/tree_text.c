#include "text/tree_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "text/graph_fields.h"
#include "text/partial_mark.h"
#include "text/timing.h"
#include "text/value_text.h"
#include "text/weight_text.h"

enum {
	INDENT = 3,
	MIN_SHOWN_LEVELS = 4,
};

struct drawing {
	const struct tree_text *text;
	struct buffer *out;
	struct tree_node *nodes;
	struct statistics *others; /* by node, or NULL */
	uint64_t least_time;
	struct buffer margin; /* the lines that lead down to later siblings */
	size_t most_levels;   /* of the margin that fit the terminal, or SIZE_MAX */
	int label_width;      /* of the slowest member */
};

uint64_t node_address(const struct trace *trace, const struct tree_node *node)
{
	return node->parent == NO_NODE || is_folded_node(node)
	               ? 0
	               : trace_function_address(trace, trace_task(trace, node->task),
	                                        node->function, node->first_time);
}

uint64_t least_time_of(const struct graph_settings *settings, uint64_t root_time)
{
	return (uint64_t)fmin(ceil((double)root_time * settings->least_share / 100), 1e19);
}

static enum column_unit unit_of(enum graph_field field)
{
	return field >= GRAPH_TOTAL_ESTIMATES ? UNIT_COUNT : UNIT_TIME;
}

static int width_of(const struct drawing *drawing, enum graph_field field)
{
	int width = graph_fields[field].width;

	return drawing->others ? difference_cell_width(&drawing->text->settings->policy,
	                                               unit_of(field), width)
	                       : width;
}

static void print_field(const struct drawing *drawing, uint32_t index, enum graph_field field)
{
	const struct tree_text *text = drawing->text;
	const struct tree_node *node = &drawing->nodes[index];
	const struct weight *weight = trace_weight(view_trace(text->view));
	uint64_t value = graph_field_value(field, &node->statistics);

	if (index == NO_NODE)
		buffer_fill(drawing->out, ' ', (size_t)width_of(drawing, field));
	else if (field == GRAPH_ADDRESS)
		buffer_printf(drawing->out, "%12.0" PRIx64,
		              node_address(view_trace(text->view), node));
	else if (weight && drawing->others)
		print_weight_difference(
			text->printer, weight, width_of(drawing, field),
			(uint64_t[]){ value, graph_field_value(field, &drawing->others[index]) });
	else if (weight)
		print_weight(text->printer, weight, graph_fields[field].width, value);
	else if (drawing->others)
		print_difference(
			text->printer, &text->settings->policy, unit_of(field),
			graph_fields[field].width,
			(uint64_t[]){ value, graph_field_value(field, &drawing->others[index]) });
	else if (unit_of(field) == UNIT_COUNT)
		put_padded(drawing->out, value, (unsigned)graph_fields[field].width, ' ');
	else
		print_duration(text->printer, value);
}

/* Half of what the fields leave of a terminal's line is for the names. */
static size_t levels_that_fit(const struct drawing *drawing)
{
	int room = (int)drawing->text->printer->width - (int)strlen(" : ");

	if (!drawing->text->printer->width)
		return SIZE_MAX;
	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++)
		room -= drawing->text->fields >> field & 1 ? width_of(drawing, field) + 2 : 0;
	room -= drawing->text->spreads ? 2 * (DURATION_WIDTH + 2) + drawing->label_width + 2 : 0;
	return (size_t)MAX(room / 2 / INDENT, MIN_SHOWN_LEVELS);
}

/*
 * A margin that is too wide gives the number of its outer levels in their place. That number grows
 * in large steps, so that most lines stay in line with their neighbours.
 */
static void print_margin(const struct drawing *drawing)
{
	size_t levels = drawing->margin.size / INDENT, left_out = 0;

	if (levels > drawing->most_levels) {
		size_t step = drawing->most_levels - 2;

		left_out = (levels - 2) / step * step;
		buffer_printf(drawing->out, "[%3zu] ", left_out);
	}
	if (levels)
		buffer_put(drawing->out, drawing->margin.data + left_out * INDENT,
		           (levels - left_out) * INDENT);
}

static void print_spread(const struct drawing *drawing, uint32_t index)
{
	const bool is_blank = index == NO_NODE || is_folded_node(&drawing->nodes[index]);
	const struct spread spread =
		is_blank ? (struct spread){ 0 } : drawing->text->spreads[index];

	buffer_put_text(drawing->out, "  ");
	print_duration(drawing->text->printer, spread.mean);
	buffer_put_text(drawing->out, "  ");
	print_duration(drawing->text->printer, spread.max);
	buffer_put_text(drawing->out, "  ");
	print_untrusted(drawing->text->printer, spread.max ? spread.slowest : "",
	                drawing->label_width);
}

/* NO_NODE gives a row of blanks. */
static void print_fields(const struct drawing *drawing, uint32_t index)
{
	const struct tree_text *text = drawing->text;

	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (text->fields >> field & 1) {
			buffer_put_text(drawing->out, "  ");
			print_field(drawing, index, field);
		}
	}
	if (text->spreads)
		print_spread(drawing, index);
	if (text->fields && drawing->others)
		buffer_put_text(drawing->out, text->is_noise[index] ? " " NOISE_MARK : "  ");
	buffer_put_text(drawing->out, text->fields ? " : " : "");
	print_margin(drawing);
}

static void put_label(struct buffer *label, const struct tree_text *text,
                      const struct tree_node *node)
{
	const struct trace *trace = view_trace(text->view);
	AUTO_BUFFER struct buffer source = { 0 };

	if (is_folded_node(node)) {
		buffer_printf(label, "[%u more under %g%%]", node->task,
		              text->settings->least_share);
		return;
	}

	const char *name = text->pair ? text->pair->names.items[node->function]
	                              : call_tree_name(text->view, node);
	put_printable(label, name, strlen(name));
	if (text->pair || node->parent == NO_NODE)
		return;
	if (text->settings->shows_sources &&
	    put_source(&source, trace_function(trace, node->function)))
		buffer_printf(label, " [%s]", buffer_text(&source));
	put_partial_mark(label, unhooked_after(trace, map_get(&text->unhooked, node->function)));
}

static enum timing timing_at(const struct drawing *drawing, uint32_t index)
{
	field_set fields = drawing->text->fields;
	enum timing own = graph_timing(fields, &drawing->nodes[index].statistics);

	return drawing->others ? MAX(own, graph_timing(fields, &drawing->others[index])) : own;
}

static bool is_uncounted(const struct drawing *drawing, uint32_t index)
{
	const struct tree_node *node = &drawing->nodes[index];

	return !drawing->text->pair && node->parent != NO_NODE && !is_folded_node(node) &&
	       has_trait(view_function(drawing->text->view, node->function), TRAIT_SAMPLED);
}

static void print_calls(const struct drawing *drawing, uint32_t index)
{
	uint64_t calls = drawing->nodes[index].statistics.calls;

	buffer_put_byte(drawing->out, '(');
	if (is_uncounted(drawing, index))
		buffer_put_byte(drawing->out, '-');
	else
		put_decimal(drawing->out, calls);
	if (drawing->others && drawing->others[index].calls != calls) {
		print_text(drawing->text->printer, " -> ");
		put_decimal(drawing->out, drawing->others[index].calls);
	}
	buffer_put_text(drawing->out, ") ");
}

static void print_node(const struct drawing *drawing, uint32_t index, bool is_branch)
{
	AUTO_BUFFER struct buffer label = { 0 };

	print_fields(drawing, index);
	buffer_put_text(drawing->out, is_branch ? " +-" : "");
	if (!trace_weight(view_trace(drawing->text->view)))
		print_calls(drawing, index);
	put_label(&label, drawing->text, &drawing->nodes[index]);
	put_timing_mark(&label, timing_at(drawing, index));
	print_colored(drawing->text->printer, COLOR_NONE, label.data, label.size);
	buffer_put_byte(drawing->out, '\n');
}

static uint64_t weight_of(const struct drawing *drawing, uint32_t index)
{
	return MAX(drawing->nodes[index].statistics.total,
	           drawing->others ? drawing->others[index].total : 0);
}

static uint64_t change_of(const struct drawing *drawing, uint32_t index)
{
	return weight_of(drawing, index) -
	       MIN(drawing->nodes[index].statistics.total, drawing->others[index].total);
}

static void take_in(const struct drawing *drawing, uint32_t folded, uint32_t child)
{
	/* The sum of two branches counts as noise if the larger of their differences does. */
	if (drawing->others && change_of(drawing, child) > change_of(drawing, folded))
		drawing->text->is_noise[folded] = drawing->text->is_noise[child];
	statistics_merge(&drawing->nodes[folded].statistics, &drawing->nodes[child].statistics);
	if (drawing->others)
		statistics_merge(&drawing->others[folded], &drawing->others[child]);
}

/*
 * Merges all small children into the first of them, and makes that the last child. Its `task` is
 * then their number.
 */
static void fold_children(const struct drawing *drawing, uint32_t parent)
{
	struct tree_node *nodes = drawing->nodes;
	uint32_t *link = &nodes[parent].first_child, folded = NO_NODE;

	for (uint32_t child; (child = *link);) {
		if (weight_of(drawing, child) >= drawing->least_time) {
			link = &nodes[child].next_sibling;
			continue;
		}
		*link = nodes[child].next_sibling;
		if (!folded) {
			folded = child;
			nodes[folded].task = 0;
		} else {
			take_in(drawing, folded, child);
		}
		nodes[folded].task++;
	}
	if (folded) {
		nodes[folded].function = FOLDED_CALLS;
		nodes[folded].first_child = nodes[folded].next_sibling = NO_NODE;
		*link = folded;
	}
}

static bool has_siblings(const struct tree_node *nodes, uint32_t index)
{
	return nodes[index].next_sibling || nodes[nodes[index].parent].first_child != index;
}

static void print_headings(const struct drawing *drawing)
{
	const struct weight *weight = trace_weight(view_trace(drawing->text->view));
	const char *lead = "# ";

	if (weight)
		buffer_printf(drawing->out, "# %s\n", weight->title);
	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (drawing->text->fields >> field & 1) {
			buffer_printf(drawing->out, "%s%*s", lead, width_of(drawing, field),
			              !weight || field > GRAPH_SELF ? graph_fields[field].title
			              : field == GRAPH_SELF         ? "SELF"
			                                            : "TOTAL");
			lead = "  ";
		}
	}
	if (drawing->text->spreads)
		buffer_printf(drawing->out, "  %*s  %*s  %*s", DURATION_WIDTH, "MEAN",
		              DURATION_WIDTH, "MOST", drawing->label_width, "SLOWEST");
	if (drawing->text->fields)
		buffer_printf(drawing->out, "%s   FUNCTION\n", drawing->others ? "  " : "");
}

/*
 * Uses a loop and not recursion, since the tree is as deep as the program's stack was. An only
 * child stays in its parent's column.
 */
void print_tree(const struct tree_text *text, struct call_tree *tree, uint32_t root)
{
	const struct tree_node *nodes = tree->nodes.items;
	struct drawing drawing = { .text = text,
		                   .out = &text->printer->output.text,
		                   .nodes = tree->nodes.items,
		                   .others = text->pair ? text->pair->others.items : NULL };
	struct buffer *margin = &drawing.margin;

	drawing.least_time = least_time_of(text->settings, weight_of(&drawing, root));
	drawing.label_width = (int)MAX(label_width(view_trace(text->view)), strlen("SLOWEST"));
	drawing.most_levels = levels_that_fit(&drawing);
	print_headings(&drawing);
	for (uint32_t index = root; output_continues(&text->printer->output);) {
		bool is_branch = index != root && has_siblings(nodes, index);

		print_node(&drawing, index, is_branch);
		buffer_put_text(margin, !is_branch                  ? ""
		                        : nodes[index].next_sibling ? " | "
		                                                    : "   ");
		fold_children(&drawing, index);
		if (nodes[index].first_child) {
			index = nodes[index].first_child;
			continue;
		}
		for (; index != root && !nodes[index].next_sibling; index = nodes[index].parent)
			margin->size -= has_siblings(nodes, index) && !margin->failed ? INDENT : 0;
		if (index == root)
			break;
		print_fields(&drawing, NO_NODE);
		buffer_put_byte(drawing.out, '\n');
		margin->size -= margin->failed ? 0 : INDENT;
		index = nodes[index].next_sibling;
	}
	buffer_put_byte(drawing.out, '\n');
	buffer_free(margin);
}
