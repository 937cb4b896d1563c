#include "export/named_function.h"

#include "filter/suggest.h"

uint32_t function_named(struct view *view, const char *name, struct error *error)
{
	const struct trace *trace = view->trace;
	struct suggestions suggestions = { .wanted = name };
	AUTO_BUFFER struct buffer advice = { 0 };

	for (uint32_t function = 1; function < trace->functions.count; function++) {
		const char *mangled = trace->functions.items[function].name;

		if (mangled &&
		    (equals(mangled, name) || equals(name_of(&view->names, function)->text, name)))
			return namesake_of(&view->names, function);
	}
	FOR_EACH(function, &trace->functions)
		if (function->name)
			suggestions_consider(&suggestions, function->name);
	put_suggestions(&advice, &suggestions);
	fail(error, "%s has no function '%s'%s", trace->path, name, buffer_text(&advice));
	return 0;
}
