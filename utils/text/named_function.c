#include "text/named_function.h"

#include "base/text.h"
#include "filter/suggest.h"

enum {
	MAX_LISTED = 4
};

static bool is_spelt(const char *mangled, enum demangling style, const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_function_name(&text, mangled, style);
	return equals(buffer_text(&text), name);
}

/*
 * Finds the first few functions, with distinct displayed names, that are called `name` in that
 * style.
 */
static size_t find_spelt(struct view *view, enum demangling style, const char *name,
                         uint32_t found[MAX_LISTED + 1])
{
	size_t count = 0;

	for (uint32_t id = 1; id < trace_functions(view_trace(view))->count && count <= MAX_LISTED;
	     id++) {
		const char *mangled = view_function(view, id)->name;

		if (mangled && is_spelt(mangled, style, name) &&
		    namesake_of(view_names(view), id) == id)
			found[count++] = id;
	}
	return count;
}

static void put_choices(struct buffer *out, struct view *view, const uint32_t *found, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
		buffer_put_byte(out, ' ');
		put_shell_quoted(out, view_name(view, found[i]));
	}
	buffer_put_text(out, count > MAX_LISTED ? " ..." : "");
}

static void put_advice(struct buffer *out, const struct view *view, const char *name)
{
	struct suggestions suggestions = { .wanted = name };

	FOR_EACH(function, trace_functions(view_trace(view))) {
		if (function->name && is_spelt(function->name, DEMANGLE_FULL, name)) {
			buffer_put_text(out, "; add --demangle=full to name one in full");
			return;
		}
	}
	suggest_traced_functions(view_trace(view), &suggestions);
	put_suggestions(out, &suggestions);
}

static void fail_as_several(struct view *view, const char *name, const uint32_t *found,
                            size_t count, struct error *error)
{
	AUTO_BUFFER struct buffer choices = { 0 };

	put_choices(&choices, view, found, count);
	fail(error, "'%s' is several functions under this --demangle; name one of:%s", name,
	     buffer_text(&choices));
}

bool is_several_functions(struct view *view, const char *name, struct error *error)
{
	uint32_t found[MAX_LISTED + 1];
	size_t count = find_spelt(view, DEMANGLE_SIMPLE, name, found);

	if (count > 1)
		fail_as_several(view, name, found, count, error);
	return count > 1;
}

uint32_t function_named(struct view *view, const char *name, struct error *error)
{
	const struct trace *trace = view_trace(view);
	AUTO_BUFFER struct buffer advice = { 0 };
	uint32_t found[MAX_LISTED + 1];

	for (uint32_t function = 1; function < trace_functions(trace)->count; function++) {
		const char *mangled = trace_function(trace, function)->name;

		if (mangled && (equals(mangled, name) || equals(view_name(view, function), name)))
			return namesake_of(view_names(view), function);
	}

	size_t count = find_spelt(view, DEMANGLE_SIMPLE, name, found);
	if (count == 1)
		return found[0];
	if (count) {
		fail_as_several(view, name, found, count, error);
		return 0;
	}
	put_advice(&advice, view, name);
	fail(error, "%s has no function '%s'%s", trace_path(trace), name, buffer_text(&advice));
	return 0;
}

uint32_t counted_function_named(struct view *view, const char *name, struct error *error)
{
	const uint32_t function = function_named(view, name, error);

	if (!has_trait(view_function(view, function), TRAIT_SAMPLED))
		return function;
	fail(error,
	     "'%s' is JIT code, which is known from samples and has no single calls; see it "
	     "with 'tracery graph', or with 'tracery report --stalls'",
	     name);
	return 0;
}
