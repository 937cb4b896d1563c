#include "read/jit/sampled_names.h"

#include "format/stack_sample.h"
#include "read/trace_private.h"

static bool is_sampled(const struct trace_function *function)
{
	return function->name && has_trait(function, TRAIT_SAMPLED);
}

static bool is_users(const struct trace *trace, const struct trace_function *function)
{
	return equals(trace_module_name(trace, (uint32_t)(function - trace->functions.items)),
	              OWN_SCRIPT_MODULE);
}

static const char *short_source(const struct trace_function *function)
{
	const char *path = function->source, *rest = NULL;

	for (const char *found = path; (found = strstr(found, PACKAGES_FOLDER)); found = rest)
		rest = found + strlen(PACKAGES_FOLDER);
	return rest                    ? rest
	       : function->source_root ? path + function->source_root
	       : *path == '/'          ? file_name(path)
	                               : path;
}

/* The counts in a name's entry. A script's own function may keep a name that a library has too. */
#define ANY_CLAIM 1ULL
#define STRONG_CLAIM (1ULL << 32)

static bool count_claims(const struct trace *trace, struct string_map *claims)
{
	FOR_EACH(function, &trace->functions)
		if (is_sampled(function) &&
		    !string_map_set(claims, function->name,
		                    string_map_get(claims, function->name) + ANY_CLAIM +
		                            (is_users(trace, function) ? STRONG_CLAIM : 0)))
			return false;
	FOR_EACH(function, &trace->functions) {
		const uint64_t known =
			claims->table.count && function->name && !is_sampled(function)
				? string_map_get(claims, function->name)
				: 0;

		if (known &&
		    !string_map_set(claims, function->name, known + ANY_CLAIM + STRONG_CLAIM))
			return false;
	}
	return true;
}

static const char *shown_name(struct trace *trace, const struct trace_function *function,
                              uint64_t claims)
{
	const char *name = function->name, *source = short_source(function);

	if (!*source)
		return *name ? name : "anonymous";
	if (*name &&
	    (claims == ANY_CLAIM || (is_users(trace, function) && claims / STRONG_CLAIM == 1)))
		return name;
	if (!function->line)
		return pool_printf(&trace->pool, "%s (%s)", *name ? name : "top level", source);
	return pool_printf(&trace->pool, "%s (%s:%u)", *name ? name : "anonymous", source,
	                   function->line);
}

bool name_sampled_functions(struct trace *trace)
{
	struct string_map claims = { 0 };
	bool is_fine = count_claims(trace, &claims);

	FOR_EACH(function, &trace->functions) {
		if (!is_fine || !is_sampled(function))
			continue;
		function->name =
			shown_name(trace, function, string_map_get(&claims, function->name));
		function->line = MAX(function->line, *function->source != '\0');
		is_fine = function->name;
	}
	string_map_free(&claims);
	return is_fine;
}
