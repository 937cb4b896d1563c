#include "export/graph.h"

#include "commands.h"
#include "reading.h"

static int show_graph(struct printer *printer, struct view *view, const struct options *options,
                      struct error *error)
{
	struct graph_settings settings = { options->fields, options->words.items[0],
		                           options->shows_sources };

	return options->by_task ? print_task_graph(printer, view, options->fields, error)
	                        : print_graph(printer, view, &settings, error);
}

int run_graph(const struct options *options, struct error *error)
{
	return read_and_show(options, show_graph, error);
}
