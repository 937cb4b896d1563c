#include "text/info.h"

#include "commands.h"
#include "reading.h"
#include "record/facts.h"
#include "text/members.h"

static int show_info(struct printer *printer, struct view *view, const struct options *options,
                     struct error *error)
{
	if ((options->shows_unhooked || options->shows_symbols) &&
	    check_one_trace(view_trace(view), "this list", error) < 0)
		return -1;
	if (options->shows_unhooked)
		print_unhooked(printer, view);
	else if (options->shows_symbols)
		print_symbols(printer, view);
	else if (options->by_task)
		print_task_info(printer, view_trace(view));
	else if (is_merged(view_trace(view)))
		print_members(printer, view_trace(view));
	else
		print_info(printer, view_trace(view));
	trace_verify(view_trace(view));
	return 0;
}

static int describe_machine(const struct options *options, struct error *error)
{
	struct facts facts = { 0 };
	struct screen screen;

	add_machine_facts(&facts);
	screen_open(&screen, options);
	for (size_t i = 0; i < facts.words.count; i += 2)
		print_fact(&screen.printer, "", facts.words.items[i], facts.words.items[i + 1]);
	facts_free(&facts);
	return screen_close(&screen, 0, error);
}

int run_info(const struct options *options, struct error *error)
{
	return options->shows_system ? describe_machine(options, error)
	                             : read_and_show(options, show_info, error);
}
