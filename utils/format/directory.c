#include "format/directory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "format/format.h"

enum {
	OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
	USUAL_DIGITS = 6 /* in the name of a calls file */
};

static bool read_start(int directory, const char *name, char *text, size_t size)
{
	AUTO_CLOSE int descriptor = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);

	text[MAX(length, 0)] = '\0';
	return length >= 0;
}

/* Returns 0 if the format file is missing or damaged. */
static unsigned long read_version(int directory)
{
	char text[64], *end;

	if (!read_start(directory, FORMAT_FILE, text, sizeof(text)) ||
	    !starts_with(text, FORMAT_PREFIX) || !isdigit((uint8_t)text[strlen(FORMAT_PREFIX)]))
		return 0;

	unsigned long version = strtoul(text + strlen(FORMAT_PREFIX), &end, 10);
	return strspn(end, "\r\n") == strlen(end) ? version : 0;
}

static bool has_blocks(int directory, const char *name)
{
	char text[sizeof(BLOCK_MAGIC)];

	return read_start(directory, name, text, sizeof(text)) && equals(text, BLOCK_MAGIC);
}

/* The user's own files may have similar names, such as calls-20240131 or summary-before.txt. */
bool is_calls_file(int directory, const char *name)
{
	if (!starts_with(name, CALLS_FILE_PREFIX))
		return false;

	const char *number = name + strlen(CALLS_FILE_PREFIX);
	size_t digits = strspn(number, "0123456789");
	return digits && !number[digits] &&
	       ((digits == USUAL_DIGITS && *number == '0') || has_blocks(directory, name));
}

static bool is_trace_file(int directory, const char *name)
{
	static const char *const names[] = { FORMAT_FILE, META_FILE, UNFINISHED_FILE,
		                             EXTERNAL_FILE };

	return is_one_of(name, names, COUNT_OF(names)) || is_calls_file(directory, name) ||
	       (starts_with(name, SUMMARY_FILE_PREFIX) && has_blocks(directory, name));
}

/* The root of a file system counts as empty although it has lost+found. */
static int is_content(const struct dirent *entry)
{
	static const char *const names[] = { ".", "..", "lost+found" };

	return !is_one_of(entry->d_name, names, COUNT_OF(names));
}

static int format_file_last(const struct dirent **left, const struct dirent **right)
{
	return COMPARE(equals((*left)->d_name, FORMAT_FILE), equals((*right)->d_name, FORMAT_FILE));
}

bool contents_read(struct trace_contents *contents, int directory)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, is_content, format_file_last);
	bool is_whole = count >= 0 && ARRAY_RESERVE(&contents->files, (size_t)count);

	for (int i = 0; i < count; i++) {
		if (!is_trace_file(directory, entries[i]->d_name))
			contents->has_others = true;
		else if (is_whole)
			is_whole = (contents->files.items[contents->files.count++] =
			                    strdup(entries[i]->d_name));
		free(entries[i]);
	}
	contents->is_trace =
		is_whole && (read_version(directory) || has_blocks(directory, META_FILE));
	return is_whole;
}

void contents_free(struct trace_contents *contents)
{
	FOR_EACH(name, &contents->files)
		free(*name);
	free(contents->files.items);
}

bool is_trace_directory(const char *path)
{
	AUTO_CLOSE int directory = open(path, OPEN_DIRECTORY);

	return directory >= 0 && read_version(directory);
}

bool is_being_recorded(const char *path)
{
	AUTO_CLOSE int directory = open(path, OPEN_DIRECTORY);

	return directory >= 0 && flock(directory, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

void directory_remove(const char *path)
{
	AUTO_CLOSE int directory = open(path, OPEN_DIRECTORY | O_NOFOLLOW);
	AUTO_CONTENTS struct trace_contents contents = { 0 };

	if (directory >= 0 && contents_read(&contents, directory))
		FOR_EACH(name, &contents.files)
			unlinkat(directory, *name, 0);
	rmdir(path);
}

static int check_readable(int directory, const char *path, unsigned long version,
                          struct error *error)
{
	if (version > FORMAT_VERSION)
		return fail(error,
		            "%s has trace format version %lu, and this tracery reads up to version "
		            "%d; use a newer tracery",
		            path, version, FORMAT_VERSION);
	if (version || has_blocks(directory, META_FILE))
		return 0;
	if (faccessat(directory, FORMAT_FILE, R_OK, 0) < 0 && errno == EACCES)
		return fail_errno(
			error,
			"cannot read the trace %s, which belongs to the user who recorded it",
			path);
	return fail(error, "%s is not a trace; name one with -d", path);
}

int directory_open(const char *path, unsigned long *version, struct error *error)
{
	int directory = open(path, OPEN_DIRECTORY);

	if (directory < 0 && errno == ENOENT)
		return fail(error, "there is no trace at %s; record one first, or name one with -d",
		            path);
	if (directory < 0)
		return fail_errno(error, "cannot open the trace %s", path);
	*version = read_version(directory);
	if (check_readable(directory, path, *version, error) == 0)
		return directory;
	close(directory);
	return -1;
}
