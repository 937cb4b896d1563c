#include "read/source_file.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

enum {
	MAX_SOURCE_SIZE = 256 << 20,
	TAB_WIDTH = 8,
};

static bool is_file(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* Tries ever shorter ends of the path, since the tree may have been anywhere. */
static bool find_below(struct buffer *found, const char *directory, const char *path)
{
	for (const char *end = path; end; end = *end ? strchr(end + 1, '/') : NULL) {
		found->size = 0;
		buffer_printf(found, "%s/%s", directory, end);
		if (!strstr(end, "../") && is_file(buffer_text(found), &(struct stat){ 0 }))
			return true;
	}
	return false;
}

static enum source_state read_lines(struct source_file *file, const char *path)
{
	AUTO_BUFFER struct buffer contents = { 0 };

	if (buffer_read_file(&contents, path, MAX_SOURCE_SIZE) < 0)
		return SOURCE_MISSING;

	size_t size = contents.size;
	if (!(file->text = buffer_take_text(&contents)))
		return SOURCE_MISSING;

	char *next = file->text, *end = next + size;
	next += starts_with(next, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	for (char *stop; next < end; next = stop + 1) {
		stop = memchr(next, '\n', (size_t)(end - next));
		stop = stop ? stop : end;
		*stop = '\0';
		if (stop > next && stop[-1] == '\r')
			stop[-1] = '\0';
		if (!ARRAY_PUSH(&file->lines, next))
			return SOURCE_MISSING;
	}
	return file->lines.count < file->last_line ? SOURCE_CHANGED : SOURCE_FOUND;
}

static enum source_state find_and_read(struct source_file *file, const char *directory)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	struct stat status;

	if (directory && find_below(&copy, directory, file->path) &&
	    (file->copy = realpath(buffer_text(&copy), NULL)))
		return read_lines(file, file->copy);
	if (!is_file(file->path, &status))
		return SOURCE_MISSING;
	return nanoseconds_of(status.st_mtim) > file->written_by ||
	                       nanoseconds_of(status.st_ctim) > file->placed_by
	               ? SOURCE_CHANGED
	               : read_lines(file, file->path);
}

enum source_state source_file_read(struct source_file *file, const char *directory)
{
	if (file->state == SOURCE_UNREAD)
		file->state = find_and_read(file, directory);
	return file->state;
}

void source_file_free(struct source_file *file)
{
	free(file->copy);
	free(file->text);
	free(file->lines.items);
}

void put_source_line(struct buffer *out, const struct source_file *file, uint32_t line)
{
	if (file->state != SOURCE_FOUND || !line || line > file->lines.count)
		return;

	size_t start = out->size;
	for (const char *next = file->lines.items[line - 1]; *next;) {
		size_t length = strcspn(next, "\t");

		put_printable(out, next, length);
		next += length;
		if (*next == '\t' && *++next)
			buffer_fill(out, ' ', TAB_WIDTH - (out->size - start) % TAB_WIDTH);
	}
}
