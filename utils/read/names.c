#include "read/names.h"

#include "base/text.h"
#include "filter/suggest.h"
#include "read/trace_private.h"

struct names *names_create(const struct trace *trace, enum demangling style)
{
	struct names *names = malloc(sizeof(*names));

	if (!names)
		return NULL;
	*names =
		(struct names){ .trace = trace, .style = style, .lock = PTHREAD_MUTEX_INITIALIZER };
	names->by_function = calloc(trace->functions.count, sizeof(*names->by_function));
	if (names->by_function)
		return names;
	free(names);
	return NULL;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	free(names->by_function);
	free(names->definitions);
	string_map_free(&names->ids);
	pool_free(&names->pool);
	free(names);
}

void put_traced_name(struct buffer *out, const struct trace_function *function,
                     enum demangling style)
{
	if (function->name)
		(function->kind == KIND_CODE ? put_function_name
		                             : put_demangled)(out, function->name, style);
}

void names_resolve(struct names *names, uint32_t function)
{
	const struct trace_function *traced = &names->trace->functions.items[function];
	struct name *name = &names->by_function[function];
	AUTO_BUFFER struct buffer demangled = { 0 };
	AUTO_BUFFER struct buffer printable = { 0 };

	if (traced->name)
		put_traced_name(&demangled, traced, names->style);
	else
		buffer_printf(&demangled, "<function %u>", function);
	put_printable(&printable, demangled.data, demangled.size);

	pthread_mutex_lock(&names->lock);
	if (!name->id) {
		const char *text = pool_string(&names->pool, buffer_text(&printable));
		uint64_t id = text ? string_map_get(&names->ids, text) : 0;

		if (text && !id)
			string_map_set(&names->ids, text, function + 1);
		name->text = text ? text : "<out of memory>";
		name->length = (uint32_t)strlen(name->text);
		name->has_quotes = strpbrk(name->text, "\"\\") != NULL;
		atomic_store_explicit(&name->id, id ? (uint32_t)id : function + 1,
		                      memory_order_release);
	}
	pthread_mutex_unlock(&names->lock);
}

void suggest_traced_functions(const struct trace *trace, struct suggestions *suggestions)
{
	FOR_EACH(function, &trace->functions)
		if (function->name)
			suggestions_consider(suggestions, function->name);
}
