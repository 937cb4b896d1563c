#include "export/dump.h"

#include <fnmatch.h>

#include "export/page.h"

static int dump_html(struct output *output, struct view *view, const struct dump_settings *settings,
                     struct error *error)
{
	return dump_page(output, view, settings->other, error);
}

/* Of two patterns that match a file's name, the earlier wins. */
static const struct dump_format formats[] = {
	{ "normal", { "*.txt" }, .write = dump_records },
	{ "chrome", { "*.json" }, .write = dump_chrome },
	{ "html", { "*.html", "*.htm" }, .write = dump_html, .can_compare = true },
};

#define FOR_EACH_FORMAT(format)                                                                    \
	for (const struct dump_format *format = formats; format < formats + COUNT_OF(formats);     \
	     format++)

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

	FOR_EACH_FORMAT(format)
	{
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
