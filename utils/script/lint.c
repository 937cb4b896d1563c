#include "script/lint.h"

#include "base/bytes.h"
#include "base/text.h"
#include "filter/suggest.h"

enum {
	MAX_MISTAKE = 2 /* in letters */
};

/* Returns CALLBACK_COUNT if no callback's name is similar. */
static enum callback nearest_callback(const char *name)
{
	enum callback nearest = CALLBACK_COUNT;
	size_t shortest = MAX_MISTAKE + 1;

	for (enum callback callback = 0; callback < CALLBACK_COUNT; callback++) {
		size_t distance = edit_distance(name, callback_names[callback]);

		if (distance < shortest) {
			shortest = distance;
			nearest = callback;
		}
	}
	return nearest;
}

void tell_of_missing_callbacks(const struct script_settings *settings,
                               const bool has[CALLBACK_COUNT], const struct buffer *definitions)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (struct bytes rest = bytes_of(definitions->data, definitions->size);
	     bytes_left(&rest);) {
		const char *name = bytes_string(&rest);
		enum callback meant = nearest_callback(name);

		if (meant == CALLBACK_COUNT || has[meant])
			continue;
		text.size = 0;
		buffer_printf(&text, "%s: %s is no callback; did you mean %s?", settings->path,
		              name, callback_names[meant]);
		settings->tell(buffer_text(&text));
	}
	if (text.size || memchr(has, true, CALLBACK_COUNT))
		return;
	buffer_printf(&text, "%s defines no callback; give it a global function named ",
	              settings->path);
	for (enum callback callback = 0; callback < CALLBACK_COUNT; callback++)
		buffer_printf(&text, "%s%s",
		              !callback                       ? ""
		              : callback + 1 < CALLBACK_COUNT ? ", "
		                                              : " or ",
		              callback_names[callback]);
	settings->tell(buffer_text(&text));
}

void tell_of_unmatched_list(const struct script_settings *settings, struct translator *translator,
                            struct view *view)
{
	const struct trace *trace = view_trace(view);

	if (!translator->patterns.count)
		return;
	for (uint32_t function = 1; function < trace_functions(trace)->count; function++)
		if (trace_function(trace, function)->name &&
		    translator_wants(translator, view, function))
			return;
	FOR_EACH(pattern, &translator->patterns) {
		struct suggestions suggestions = { .wanted = pattern->text };
		AUTO_BUFFER struct buffer text = { 0 };

		suggest_traced_functions(trace, &suggestions);
		buffer_printf(&text,
		              "%s: '%s' of " FUNCTION_LIST " matches no function of the trace",
		              settings->path, pattern->text);
		put_suggestions(&text, &suggestions);
		settings->tell(buffer_text(&text));
	}
}
