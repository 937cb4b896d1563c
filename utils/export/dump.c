#include "export/dump.h"

#include <fnmatch.h>

/* Of two patterns that match a file's name, the earlier wins. */
/* clang-format off */
static const struct dump_format formats[] = {
	{ "normal", { "*.txt" }, .write = dump_records },
	{ "speedscope", { "*.speedscope.json", "speedscope.json", "*.speedscope" }, .write = dump_speedscope },
	{ "chrome", { "*.json" }, .write = dump_chrome },
	{ "perfetto", { "*.pftrace", "*.perfetto-trace", "*.perfetto" }, .write = dump_perfetto, .is_binary = true },
	{ "flame-graph", { "*.folded", "*.collapsed" }, .write = dump_folded },
	{ "callgrind", { "callgrind.out*", "*.callgrind" }, .write = dump_callgrind },
	{ "pprof", { "*.pprof", "*.pb.gz", "*.pprof.gz" }, .write = dump_pprof, .is_binary = true },
	{ "cpuprofile", { "*.cpuprofile" }, .write = dump_cpuprofile },
	{ "graphviz", { "*.dot", "*.gv" }, .write = dump_graphviz },
	{ "mermaid", { "*.mmd", "*.mermaid" }, .write = dump_mermaid },
	{ "lcov", { "*.info", "*.lcov" }, .write = dump_lcov },
	{ "parquet", { "*.parquet" }, .write = dump_parquet, .is_binary = true },
	{ "html", { "*.html", "*.htm" }, .write = dump_page, .can_compare = true },
};
/* clang-format on */

const char *dump_format_name(size_t index)
{
	return index < COUNT_OF(formats) ? formats[index].name : NULL;
}

static bool suits_file(const struct dump_format *format, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(format->file_names) && format->file_names[i]; i++)
		if (fnmatch(format->file_names[i], file_name(path), FNM_CASEFOLD) == 0)
			return true;
	return false;
}

const struct dump_format *find_dump_format(const char *name, const char *path, struct error *error)
{
	AUTO_BUFFER struct buffer choices = { 0 };

	for (const struct dump_format *format = formats; format < formats + COUNT_OF(formats);
	     format++) {
		if (name ? strcasecmp(name, format->name) == 0 : !path || suits_file(format, path))
			return format;
		buffer_put_text(&choices, format == formats ? "" : name ? "|" : " ");
		buffer_put_text(&choices, name ? format->name : format->file_names[0]);
	}
	if (name)
		fail(error, "dump does not have this --format; choose from %s",
		     buffer_text(&choices));
	else
		fail(error, "the name %s says nothing of a format; give --format, or one of: %s",
		     path, buffer_text(&choices));
	return NULL;
}
