#include "read/sources.h"

#include "read/trace_private.h"

enum {
	MAX_ADDED_FOLDERS = 8
};

static uint32_t one_folder_more(const char *path, uint32_t root)
{
	const char *slash = root ? memrchr(path, '/', root - 1) : NULL;

	return slash ? (uint32_t)(slash + 1 - path) : 0;
}

/* Collects the shortened paths that stand for more than one file. */
static bool find_clashes(const struct trace *trace, struct string_map *clashes)
{
	struct string_map wholes = { 0 };
	bool is_fine = true;

	FOR_EACH(function, &trace->functions) {
		if (!function->source_root)
			continue;

		const char *shown = function->source + function->source_root;
		const char *whole = (const char *)(uintptr_t)string_map_get(&wholes, shown);
		if (!whole)
			is_fine &= string_map_set(&wholes, shown, (uintptr_t)function->source);
		else if (!equals(whole, function->source))
			is_fine &= string_map_set(clashes, shown, true);
	}
	string_map_free(&wholes);
	return is_fine;
}

bool tell_sources_apart(struct trace *trace)
{
	bool is_fine = true, has_clashes = true;

	for (unsigned round = 0; is_fine && has_clashes && round < MAX_ADDED_FOLDERS; round++) {
		struct string_map clashes = { 0 };

		is_fine = find_clashes(trace, &clashes);
		has_clashes = clashes.table.count;
		FOR_EACH(function, &trace->functions) {
			if (!has_clashes || !function->source_root ||
			    !string_map_get(&clashes, function->source + function->source_root))
				continue;
			function->source_root =
				one_folder_more(function->source, function->source_root);
		}
		string_map_free(&clashes);
	}
	return is_fine;
}

bool adopt_longer_sources(struct trace *trace, const struct trace *other)
{
	struct string_map shown = { 0 };
	bool is_fine = true;

	FOR_EACH(function, &other->functions)
		if (function->source)
			is_fine &= string_map_set(&shown, function->source + function->source_root,
			                          true);
	FOR_EACH(function, &trace->functions) {
		uint32_t root = function->source_root;

		for (unsigned added = 0; root && added < MAX_ADDED_FOLDERS &&
		                         !string_map_get(&shown, function->source + root);
		     added++)
			root = one_folder_more(function->source, root);
		if (function->source && string_map_get(&shown, function->source + root))
			function->source_root = root;
	}
	string_map_free(&shown);
	return is_fine;
}
