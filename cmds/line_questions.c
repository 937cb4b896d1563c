#include "line_questions.h"

#include "filter/suggest.h"
#include "options/option_filter.h"
#include "questions.h"
#include "read/merged/members.h"
#include "terminal.h"
#include "text/lines.h"

struct selection {
	struct view *view;
	const struct options *options;
	struct filter filter;
};

static bool is_selected(const void *context, const char *symbol, uint32_t module)
{
	const struct selection *selection = context;
	const char *path = trace_modules(view_trace(selection->view))->items[module].path;
	AUTO_BUFFER struct buffer name = { 0 };

	/* A pattern is for short names, so one overload can only be named exactly. */
	put_function_name(&name, symbol, selection->options->demangling);
	FOR_EACH(text, &selection->options->line_patterns)
		if (equals(*text, buffer_text(&name)))
			return true;
	name.size = 0;
	put_function_name(&name, symbol, DEMANGLE_SIMPLE);
	FOR_EACH(trigger, &selection->filter.triggers)
		if ((pattern_matches(&trigger->pattern, buffer_text(&name)) ||
		     equals(trigger->pattern.text, symbol)) &&
		    (!trigger->module || (path && names_module(trigger, file_name(path)))))
			return true;
	return false;
}

static int fail_to_find(const struct line_profile *profile, const char *name, struct error *error)
{
	const struct trace *trace = view_trace(profile->view);
	struct suggestions suggestions = { .wanted = name };
	AUTO_BUFFER struct buffer advice = { 0 };

	FOR_EACH(spot, &profile->spots)
		for (const struct position *at = spot->position; at; at = at->caller)
			suggestions_consider(&suggestions, at->function->symbol);
	FOR_EACH(function, trace_functions(trace))
		if (has_own_code(trace, function))
			suggestions_consider(&suggestions, function->name);
	put_suggestions(&advice, &suggestions);
	return fail(
		error, "%s has no samples or counts in a function '%s'%s", trace_path(trace), name,
		advice.size ? buffer_text(&advice) : "; 'report --by line' lists those that have");
}

static int check_line_options(const struct view *view, const struct options *options,
                              const char *name, struct error *error)
{
	if (options->command != COMMAND_REPORT)
		return 0;
	if (check_one_trace(view_trace(view), name, error) < 0)
		return -1;
	if (options->words.count)
		return fail(error, "%s does not expect '%s'; name a function with --lines", name,
		            options->words.items[0]);
	return check_question_options(options, name, error);
}

static int annotate_selection(struct line_profile *profile, const struct options *options,
                              annotation_list *annotations, struct error *error)
{
	struct selection selection = { profile->view, .options = options };
	int status = options_make_line_filter(options, &selection.filter, error);

	if (status == 0 &&
	    !annotate_functions(profile, (struct function_choice){ is_selected, &selection },
	                        annotations))
		status = fail_memory(error);
	filter_free(&selection.filter);
	return status == 0 && !annotations->count
	               ? fail_to_find(profile, options->line_patterns.items[0], error)
	               : status;
}

int show_lines(struct printer *printer, struct view *view, const struct options *options,
               struct error *error)
{
	enum listing_format format = listing_format_of(options);
	struct line_profile profile;
	annotation_list annotations = { 0 };
	AUTO_BUFFER struct buffer remarks = { 0 };

	if (check_line_options(view, options, "--lines", error) < 0)
		return -1;

	int status = line_profile_read(&profile, view, options->dump.source_directory, error);
	if (status == 0)
		status = annotate_selection(&profile, options, &annotations, error);
	if (status == 0) {
		if (format == LISTING_TEXT)
			print_annotations(printer, &profile, &annotations);
		else
			export_annotations(&printer->output, &profile, &annotations, format);
		remark_on_annotations(&remarks, &profile, &annotations);
		output_flush(&printer->output);
		tell_each_line(&remarks);
	}
	annotations_free(&annotations);
	line_profile_free(&profile);
	return status;
}

int show_hot_lines(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error)
{
	enum listing_format format = listing_format_of(options);
	struct line_profile profile;
	hot_line_list lines = { 0 };
	AUTO_BUFFER struct buffer remarks = { 0 };

	if (check_line_options(view, options, "--by line", error) < 0)
		return -1;

	int status = line_profile_read(&profile, view, options->dump.source_directory, error);
	if (status == 0 && !rank_lines(&profile, HOSTS_TOGETHER, &lines))
		status = fail_memory(error);
	if (status == 0) {
		if (format == LISTING_TEXT)
			print_hot_lines(printer, &profile, &lines);
		else
			export_hot_lines(&printer->output, &profile, &lines, format);
		remark_on_hot_lines(&remarks, &profile, &lines);
		output_flush(&printer->output);
		tell_each_line(&remarks);
	}
	free(lines.items);
	line_profile_free(&profile);
	return status;
}
