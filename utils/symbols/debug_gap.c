#include "symbols/debug_gap.h"

#include <unistd.h>

#define KEEP_SPLIT_FILES                                                                           \
	"keep the .dwo files where they were compiled, or build without -gsplit-dwarf"

static void put_split_gap(struct buffer *out, const char *split_file, const char *path)
{
	AUTO_BUFFER struct buffer package = { 0 };

	buffer_printf(&package, "%s.dwp", path);
	if (ends_with(split_file, ".o"))
		buffer_printf(out,
		              "is in object files such as %s, where libdw cannot read it; build "
		              "with -gsplit-dwarf=split instead of =single",
		              split_file);
	else if (access(buffer_text(&package), F_OK) == 0)
		buffer_printf(out,
		              "is in %s, which libdw reads only from elfutils 0.191 "
		              "on; " KEEP_SPLIT_FILES,
		              file_name(buffer_text(&package)));
	else
		buffer_printf(out,
		              "is in %s, which is missing, unreadable or of another "
		              "build; " KEEP_SPLIT_FILES,
		              split_file);
}

bool has_debug_gap(const struct debug_info *info)
{
	return info && (info->is_unreadable || info->missing_supplement || info->unread_split_file);
}

void put_debug_gap(struct buffer *out, const struct debug_info *info, const char *path)
{
	buffer_printf(out, "the debug information of %s ", file_name(path));
	if (info->unread_split_file)
		put_split_gap(out, info->unread_split_file, path);
	else if (info->missing_supplement)
		buffer_printf(out,
		              "needs %s, which dwz has made, and which is missing or of another "
		              "build; put it into the directory of --with-syms",
		              info->missing_supplement);
	else
		buffer_put_text(out, "is damaged, or compressed in an unknown way; build again, "
		                     "with -gz=zlib or -gz=none");
}
