#include "trace/directory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "trace/external.h"
#include "trace/format.h"

enum {
	OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_CLOEXEC
};

enum contents {
	ABSENT,
	EMPTY,
	TRACE,
	TRACE_AND_MORE,
	SOMETHING_ELSE
};

bool is_calls_file(const char *name)
{
	size_t prefix = strlen(CALLS_FILE_PREFIX);

	return starts_with(name, CALLS_FILE_PREFIX) && name[prefix] &&
	       !name[prefix + strspn(name + prefix, "0123456789")];
}

static bool is_trace_file(const char *name)
{
	return is_calls_file(name) || equals(name, FORMAT_FILE) || equals(name, META_FILE) ||
	       equals(name, META_FILE ".new") || starts_with(name, SUMMARY_FILE_PREFIX) ||
	       equals(name, EXTERNAL_FILE);
}

static bool read_start(int directory, const char *name, char *text, size_t size)
{
	AUTO_CLOSE int descriptor = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);

	text[MAX(length, 0)] = '\0';
	return length >= 0;
}

/* 0 if the mark is missing or damaged. */
static unsigned long read_version(int directory)
{
	char text[64], *end;

	if (!read_start(directory, FORMAT_FILE, text, sizeof(text)) ||
	    !starts_with(text, FORMAT_PREFIX) || !isdigit((uint8_t)text[strlen(FORMAT_PREFIX)]))
		return 0;

	unsigned long version = strtoul(text + strlen(FORMAT_PREFIX), &end, 10);
	return strspn(end, "\r\n") == strlen(end) ? version : 0;
}

static bool has_blocks(int directory)
{
	char text[sizeof(BLOCK_MAGIC)];

	return read_start(directory, META_FILE, text, sizeof(text)) && equals(text, BLOCK_MAGIC);
}

/* `stranger` may be NULL. It gets the name of a file that is not a trace's, if there is one. */
static enum contents inspect(const char *path, char stranger[NAME_MAX + 1])
{
	struct stat status;

	if (lstat(path, &status) < 0 && errno == ENOENT)
		return ABSENT;

	DIR *listing = opendir(path);
	size_t ours = 0, others = 0;
	if (!listing)
		return SOMETHING_ELSE;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (is_trace_file(entry->d_name)) {
			ours++;
		} else if (!equals(entry->d_name, ".") && !equals(entry->d_name, "..")) {
			others++;
			if (stranger)
				snprintf(stranger, NAME_MAX + 1, "%s", entry->d_name);
		}
	}

	bool is_trace = read_version(dirfd(listing)) || has_blocks(dirfd(listing));
	closedir(listing);
	if (is_trace)
		return others ? TRACE_AND_MORE : TRACE;
	return ours + others ? SOMETHING_ELSE : EMPTY;
}

/* "trace/" must become "trace.old", and not a directory inside itself. */
static void old_path(char old[PATH_MAX], const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(old, PATH_MAX, "%.*s.old", (int)length, path);
}

static bool is_locked_against(const char *path, int operation)
{
	AUTO_CLOSE int directory = open(path, OPEN_DIRECTORY);

	return directory >= 0 && flock(directory, operation | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

bool is_being_recorded(const char *path)
{
	return is_locked_against(path, LOCK_SH);
}

static int check_replaceable(const char *old, struct error *error)
{
	char stranger[NAME_MAX + 1];
	enum contents contents = inspect(old, stranger);

	if (contents == TRACE_AND_MORE)
		return fail(
			error,
			"the earlier trace cannot become %s, because %s/%s is not a trace's file; "
			"move that away, or name another directory with -d",
			old, old, stranger);
	if (contents == SOMETHING_ELSE)
		return fail(error,
		            "the earlier trace cannot become %s, which exists and is not a trace; "
		            "move it away, or name another directory with -d",
		            old);
	return 0;
}

int directory_check(const char *path, struct error *error)
{
	enum contents contents = inspect(path, NULL);
	char old[PATH_MAX];

	old_path(old, path);
	if (contents == SOMETHING_ELSE)
		return fail(error,
		            "%s exists and is not a trace, so it is left alone; name another "
		            "directory with -d",
		            path);
	if (contents == ABSENT || contents == EMPTY)
		return 0;
	if (is_locked_against(path, LOCK_EX))
		return fail(error,
		            "another recording is writing to %s; name another directory with -d",
		            path);
	return check_replaceable(old, error);
}

int directory_remove(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
		return unlink(path) < 0 ? fail_errno(error, "cannot remove %s", path) : 0;

	DIR *listing = opendir(path);
	if (!listing)
		return errno == ENOENT ? 0 : fail_errno(error, "cannot remove %s", path);
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (is_trace_file(entry->d_name))
			unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
	return rmdir(path) < 0 ? fail_errno(error, "cannot remove %s", path) : 0;
}

static int write_mark(int directory)
{
	AUTO_CLOSE int descriptor =
		openat(directory, FORMAT_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0 || dprintf(descriptor, FORMAT_PREFIX "%d\n", FORMAT_VERSION) >= 0)
		return descriptor < 0 ? -1 : 0;

	int cause = errno;
	unlinkat(directory, FORMAT_FILE, 0);
	errno = cause;
	return -1;
}

int directory_create(const char *path, struct error *error)
{
	enum contents contents = inspect(path, NULL);
	char old[PATH_MAX];

	old_path(old, path);
	if (directory_check(path, error) < 0)
		return -1;
	if (contents == TRACE || contents == TRACE_AND_MORE) {
		if (directory_remove(old, error) < 0)
			return -1;
		if (rename(path, old) < 0)
			return fail_errno(error, "cannot move the earlier trace from %s to %s",
			                  path, old);
	}

	int directory =
		contents == EMPTY || mkdir(path, 0700) == 0 ? open(path, OPEN_DIRECTORY) : -1;
	if (directory >= 0 && write_mark(directory) == 0) {
		flock(directory, LOCK_EX | LOCK_NB);
		return directory;
	}
	fail_errno(error, "cannot create the trace %s (-d names another place)", path);
	close_descriptor_at(&directory);
	return -1;
}

static int check_readable(int directory, const char *path, bool *is_mark_damaged,
                          struct error *error)
{
	unsigned long version = read_version(directory);

	*is_mark_damaged = version == 0;
	if (version > FORMAT_VERSION)
		return fail(error,
		            "%s has trace format version %lu, and this tracery reads up to version "
		            "%d; use a newer tracery",
		            path, version, FORMAT_VERSION);
	if (version || has_blocks(directory))
		return 0;
	if (faccessat(directory, FORMAT_FILE, R_OK, 0) < 0 && errno == EACCES)
		return fail_errno(
			error,
			"cannot read the trace %s, which belongs to the user who recorded it",
			path);
	return fail(error, "%s is not a trace; name one with -d", path);
}

int directory_open(const char *path, bool *is_mark_damaged, struct error *error)
{
	int directory = open(path, OPEN_DIRECTORY);

	if (directory < 0 && errno == ENOENT)
		return fail(error, "there is no trace at %s; record one first, or name one with -d",
		            path);
	if (directory < 0)
		return fail_errno(error, "cannot open the trace %s", path);
	if (check_readable(directory, path, is_mark_damaged, error) == 0)
		return directory;
	close(directory);
	return -1;
}
