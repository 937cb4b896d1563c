#include "symbols/debug_gap.h"

#include <unistd.h>

#include "base/text.h"

static void put_path(struct buffer *out, const char *path)
{
	put_printable(out, path, strlen(path));
}

static void put_split_gap(struct buffer *out, const char *split_file, const char *path)
{
	AUTO_BUFFER struct buffer package = { 0 };

	buffer_printf(&package, "%s.dwp", path);
	if (ends_with(split_file, ".o")) {
		buffer_put_text(out, "is in object files such as ");
		put_path(out, split_file);
		buffer_put_text(out, ", where libdw cannot read it; build with -gsplit-dwarf=split "
		                     "instead of =single");
	} else if (access(buffer_text(&package), F_OK) == 0) {
		buffer_put_text(out, "is in ");
		put_path(out, file_name(buffer_text(&package)));
		buffer_put_text(out,
		                ", which libdw reads only from elfutils 0.191 on; keep the .dwo "
		                "files where they were compiled, or build without -gsplit-dwarf");
	} else {
		buffer_put_text(out, "is in ");
		put_path(out, split_file);
		buffer_put_text(out, ", which is missing, unreadable or of another build; keep the "
		                     ".dwo files where they were compiled, or build without "
		                     "-gsplit-dwarf");
	}
}

bool has_debug_gap(const struct debug_info *info)
{
	return info && (info->is_unreadable || info->unread_split_file);
}

void put_debug_gap(struct buffer *out, const struct debug_info *info, const char *path)
{
	buffer_put_text(out, "the debug information of ");
	put_path(out, file_name(path));
	buffer_put_byte(out, ' ');
	if (info->unread_split_file)
		put_split_gap(out, info->unread_split_file, path);
	else
		buffer_put_text(out, "is damaged, or compressed in an unknown way; build again, "
		                     "with -gz=zlib or -gz=none");
}
