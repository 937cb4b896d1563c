#include "record/jit/scripts.h"

#include "base/text.h"
#include "symbols/jit/source_map.h"

enum {
	MAX_SIZE_OF_ALL = 4 * MAX_SOURCE_MAP_SIZE
};

struct script {
	char *path;
	struct buffer text;     /* if its map has names */
	struct buffer map_path; /* the script's own, if the map is in it */
	struct js_source_map map;
};

void script_table_free(struct script_table *table)
{
	for (size_t i = 0; i < table->scripts.table.count; i++) {
		struct script *script = (struct script *)(uintptr_t)table->scripts.entries[i].value;

		free(script->path);
		buffer_free(&script->text);
		buffer_free(&script->map_path);
		js_source_map_free(&script->map);
		free(script);
	}
	string_map_free(&table->scripts);
}

/* Appends the path that `target` means in the file at `base`, without "." and "..". */
static void put_resolved(struct buffer *out, const char *base, const char *target)
{
	AUTO_BUFFER struct buffer joined = { 0 };
	const char *scheme = strstr(target, "://");

	/* A bundler may have a scheme of its own, as in webpack://app/./src/main.ts. */
	if (scheme && !starts_with(target, "file:")) {
		buffer_put_text(out, target);
		return;
	}
	if (*target != '/' && !scheme)
		buffer_put(&joined, base, (size_t)(file_name(base) - base));
	put_path_of_url(&joined, target, strlen(target));
	for (const char *part = buffer_text(&joined); *(part += strspn(part, "/"));) {
		const size_t length = strcspn(part, "/");

		if (length == 2 && starts_with(part, "..")) {
			while (out->size && out->data[--out->size] != '/')
				continue;
		} else if (length != 1 || *part != '.') {
			buffer_put_byte(out, '/');
			buffer_put(out, part, length);
		}
		part += length;
	}
}

/* Returns what is wrong with the map, or NULL. */
static const char *load_map(struct script_table *table, const struct jit_files *files,
                            struct script *script)
{
	AUTO_BUFFER struct buffer found = { 0 }, json = { 0 };

	read_file_of(files, script->path, MAX_SOURCE_MAP_SIZE, &script->text);

	const bool is_inline = find_source_map(buffer_text(&script->text), &found);
	if (!found.size)
		buffer_printf(&found, "%s.map", script->path);
	put_resolved(&script->map_path, script->path,
	             is_inline ? script->path : buffer_text(&found));
	if (!is_inline &&
	    !read_file_of(files, buffer_text(&script->map_path), MAX_SOURCE_MAP_SIZE, &json))
		return "it is larger than 128 MB";

	const struct buffer *text = is_inline ? &found : &json;
	if (!text->size)
		return NULL;
	if ((table->size += text->size + script->text.size) > MAX_SIZE_OF_ALL)
		return "the maps and their scripts are larger than 512 MB in all";
	return parse_source_map(&script->map, bytes_of(text->data, text->size)) ? NULL
	                                                                        : "it is malformed";
}

static struct script *script_at(struct script_table *table, const struct jit_files *files,
                                const char *path)
{
	struct script *script = (struct script *)(uintptr_t)string_map_get(&table->scripts, path);
	AUTO_BUFFER struct buffer shown = { 0 };

	if (script || !(script = calloc(1, sizeof(*script))))
		return script;
	if (!(script->path = strdup(path)) ||
	    !string_map_set(&table->scripts, script->path, (uintptr_t)script)) {
		free(script->path);
		free(script);
		return NULL;
	}

	const char *fault = load_map(table, files, script);
	put_printable(&shown, path, strlen(path));
	if (fault)
		diagnostics_warn(files->diagnostics, "the source map of %s is not applied: %s",
		                 buffer_text(&shown), fault);
	if (!script->map.names.count)
		buffer_free(&script->text);
	return script;
}

void apply_source_map(struct script_table *table, const struct jit_files *files,
                      struct jit_function *function)
{
	struct script *script = function->line && *buffer_text(&function->source) == '/'
	                                ? script_at(table, files, buffer_text(&function->source))
	                                : NULL;

	if (!script)
		return;

	const struct original original = find_original(
		&script->map,
		(struct text_position){ function->line - 1, MAX(function->column, 1) - 1 },
		buffer_text(&script->text), buffer_text(&function->name));
	if (!original.source)
		return;
	function->source.size = 0;
	put_resolved(&function->source, buffer_text(&script->map_path), original.source);
	function->line = original.line + 1;
	if (original.name) {
		const char *name = buffer_text(&function->name), *dot = strrchr(name, '.');

		function->name.size = dot ? (size_t)(dot + 1 - name) : 0;
		buffer_put(&function->name, original.name, strnlen(original.name, MAX_CODE_NAME));
	}
}
