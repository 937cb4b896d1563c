#include "analysis/totals.h"
#include "text/fields.h"
#include "text/graph.h"

enum {
	TOTAL = 1,
	SELF = 2,
	TID = 4,
	DEEPEST = 256
};

static const struct field fields[] = {
	{ "total", "total-time", "TOTAL TIME", 10 },
	{ "self", "self-time", "SELF TIME", 10 },
	{ "tid", NULL, "   TID   ", 9 },
};

/* Links are positions plus 1. */
struct relatives {
	size_t first_child, next_sibling;
};

struct task_graph {
	struct printer *printer;
	field_set chosen;
	total_list rows;
	struct relatives *relatives; /* [0] has the roots as children */
	struct buffer margin;
};

/* As in uftrace, and unlike in the report, self time here also excludes the time pre-empted. */
static uint64_t time_of(const struct total_row *row, uint32_t field)
{
	const struct statistics *all = &row->statistics;

	return field == TOTAL ? all->total : all->self - MIN(row->asleep.preempted, all->self);
}

static void print_headings(const struct task_graph *graph)
{
	struct buffer *out = &graph->printer->output.text;
	const char *lead = "# ";

	buffer_put_text(out, "========== TASK GRAPH ==========\n");
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		if (graph->chosen >> i & 1) {
			buffer_printf(out, "%s%*s", lead, fields[i].width, fields[i].title);
			lead = "  ";
		}
	}
	buffer_put_text(out, graph->chosen ? "   TASK NAME\n" : "");
}

static void print_fields(const struct task_graph *graph, const struct total_row *row)
{
	struct buffer *out = &graph->printer->output.text;

	for (uint32_t field = TOTAL; field <= SELF; field *= 2) {
		if (graph->chosen & field) {
			buffer_put_text(out, "  ");
			print_duration(graph->printer, row ? time_of(row, field) : 0);
		}
	}
	if ((graph->chosen & TID) && row)
		buffer_printf(out, "  [%7d]", row->task->record.tid);
	else if (graph->chosen & TID)
		buffer_fill(out, ' ', 2 + (size_t)fields[2].width);
	buffer_put_text(out, graph->chosen ? " : " : "");
	buffer_put(out, graph->margin.data, graph->margin.size);
}

static void print_children(struct task_graph *graph, size_t parent)
{
	struct buffer *out = &graph->printer->output.text;
	size_t margin = graph->margin.size;

	for (size_t link = graph->relatives[parent].first_child;
	     link && output_continues(&graph->printer->output);
	     link = graph->relatives[link].next_sibling) {
		const struct total_row *row = &graph->rows.items[link - 1];
		bool is_process = row->task->record.pid == row->task->record.tid;

		if (parent && is_process) {
			print_fields(graph, NULL);
			buffer_put_text(out, " |\n");
		}
		print_fields(graph, row);
		buffer_put_text(out, !parent ? "" : is_process ? " +----" : " +-");
		print_untrusted(graph->printer, row->name, 0);
		buffer_put_byte(out, '\n');
		if (parent)
			buffer_printf(&graph->margin, " %c%s",
			              graph->relatives[link].next_sibling ? '|' : ' ',
			              is_process ? "    " : " ");
		print_children(graph, link);
		graph->margin.size = margin;
	}
}

/* A parent starts before its children, so it is earlier in the list. */
static bool link_relatives(struct task_graph *graph)
{
	AUTO_FREE size_t *parents = calloc(graph->rows.count + 1, sizeof(*parents));
	AUTO_FREE size_t *depths = calloc(graph->rows.count + 1, sizeof(*depths));
	struct map links = { 0 };
	bool is_fine =
		parents && depths &&
		(graph->relatives = calloc(graph->rows.count + 1, sizeof(*graph->relatives)));

	for (size_t link = 1; is_fine && link <= graph->rows.count; link++) {
		const struct total_row *row = &graph->rows.items[link - 1];
		size_t parent = map_get(&links, (uint32_t)row->parent_tid);

		parents[link] = depths[parent] < DEEPEST ? parent : parents[parent];
		depths[link] = depths[parents[link]] + 1;
		is_fine = map_set(&links, (uint32_t)row->task->record.tid, link);
	}
	for (size_t link = graph->rows.count; is_fine && link > 0; link--) {
		graph->relatives[link].next_sibling = graph->relatives[parents[link]].first_child;
		graph->relatives[parents[link]].first_child = link;
	}
	map_free(&links);
	return is_fine;
}

int print_task_graph(struct printer *printer, struct view *view,
                     const struct graph_settings *settings, struct error *error)
{
	struct task_graph graph = { .printer = printer, .chosen = TOTAL | SELF | TID };
	struct analysis_request request = { .by = BY_THREAD, .compensates = settings->compensates };

	if (parse_fields(FIELD_TABLE(fields), settings->fields, &graph.chosen, error) < 0)
		return -1;

	int status = total_by(view, &request, &graph.rows, error);
	if (status == 0 && !link_relatives(&graph))
		status = fail_memory(error);
	if (status == 0) {
		print_headings(&graph);
		print_children(&graph, 0);
		buffer_put_byte(&printer->output.text, '\n');
	}
	free(graph.rows.items);
	free(graph.relatives);
	buffer_free(&graph.margin);
	return status;
}
