#include "write/store/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/invoker.h"
#include "base/path_end.h"
#include "format/directory.h"
#include "format/format.h"

/* Where the earlier trace goes if it cannot go beside the new one. */
#define INNER_OLD "trace.old"

struct site {
	struct path_end end;
	int directory; /* -1 if there is none */
	struct trace_contents contents;
};

#define AUTO_SITE __attribute__((cleanup(site_close)))

static void site_close(struct site *site)
{
	path_end_close(&site->end);
	close_descriptor_at(&site->directory);
	contents_free(&site->contents);
}

static bool lock(int directory)
{
	return flock(directory, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* False, with errno set, if a directory is there and cannot be read or locked. */
static bool site_open(struct site *site, const char *path, enum last_link last_link)
{
	*site = (struct site){ .directory = -1 };
	if (path_end_find(&site->end, path, last_link) < 0)
		return false;
	if (!site->end.exists || !S_ISDIR(site->end.status.st_mode))
		return true;
	site->directory = path_end_open(&site->end, O_RDONLY | O_DIRECTORY);
	return site->directory >= 0 && lock(site->directory) &&
	       contents_read(&site->contents, site->directory);
}

static bool is_current_directory(const struct site *site)
{
	struct stat current;

	return stat(".", &current) == 0 && is_same_inode(&current, &site->end.status);
}

static bool is_vacant(const struct trace_contents *contents)
{
	return contents->is_trace || (!contents->files.count && !contents->has_others);
}

static bool has_no_name(const struct path_end *end)
{
	return equals(end->name, ".") || equals(end->name, "..");
}

/* Among other files only if it is asked for as ".": any other name may be a slip. */
static bool may_record_in(const struct site *site)
{
	return !site->end.exists ||
	       (site->directory >= 0 && (is_vacant(&site->contents) ||
	                                 (!site->contents.files.count && has_no_name(&site->end) &&
	                                  is_current_directory(site))));
}

/* "trace/" must become "trace.old", and not a directory inside itself. */
static const char *old_path(char old[PATH_MAX], const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(old, PATH_MAX, "%.*s.old", (int)length, path);
	return old;
}

static int fail_to_create(const char *path, struct error *error)
{
	return fail(error, "cannot create the trace %s (-d names another place): %s", path,
	            path_end_strerror(errno));
}

static int open_for_recording(struct site *site, const char *path, struct error *error)
{
	if (!site_open(site, path, FOLLOW_LAST_LINK))
		return errno == EWOULDBLOCK
		               ? fail(error,
		                      "another recording is writing to %s; name another "
		                      "directory with -d, such as 'runs/%%p' for one each",
		                      path)
		               : fail_to_create(path, error);
	if (!may_record_in(site))
		return fail(error,
		            "%s exists and is not a trace, so it is left alone; name another "
		            "directory with -d",
		            path);
	if (!site->contents.is_trace || has_no_name(&site->end))
		return 0;

	AUTO_SITE struct site old;
	char name[PATH_MAX];
	if (site_open(&old, old_path(name, path), KEEP_LAST_LINK) &&
	    !S_ISLNK(old.end.status.st_mode) && !may_record_in(&old))
		return fail(error,
		            "the earlier trace cannot become %s, which exists and is not a trace; "
		            "move it away, or name another directory with -d",
		            name);
	return 0;
}

int rotation_check(const char *path, struct error *error)
{
	AUTO_SITE struct site site;

	return open_for_recording(&site, path, error);
}

/* The format file stays until another takes its place, so that it remains a trace's directory. */
static bool clear(int directory, const struct trace_contents *contents)
{
	FOR_EACH(name, &contents->files)
		if (!equals(*name, FORMAT_FILE) && unlinkat(directory, *name, 0) < 0)
			return false;
	return true;
}

static bool write_mark(int directory, const char *name)
{
	AUTO_CLOSE int descriptor = create_own_file(directory, name, O_WRONLY);

	if (descriptor < 0 || dprintf(descriptor, FORMAT_PREFIX "%d\n", FORMAT_VERSION) >= 0)
		return descriptor >= 0;

	int cause = errno;
	unlinkat(directory, name, 0);
	errno = cause;
	return false;
}

/* The new mark is written first: on a full disk, the user's files must not be left without one. */
static bool move_files(const struct site *site, int parent, const char *name)
{
	AUTO_CLOSE int old = open_own_directory(parent, name);
	int directory = site->directory;

	if (old < 0)
		return false;
	unlinkat(directory, UNFINISHED_FILE, 0);

	bool has_moved = write_mark(directory, UNFINISHED_FILE);
	FOR_EACH(file, &site->contents.files)
		has_moved = has_moved && (equals(*file, UNFINISHED_FILE) ||
		                          renameat(directory, *file, old, *file) == 0);
	if (has_moved)
		return renameat(directory, UNFINISHED_FILE, directory, FORMAT_FILE) == 0;

	int cause = errno;
	unlinkat(directory, UNFINISHED_FILE, 0);
	unlinkat(parent, name, AT_REMOVEDIR);
	errno = cause;
	return false;
}

/* That is one step, and whoever has the directory open keeps the same trace. */
static bool move_directory(struct site *site, const struct site *old)
{
	if (old->directory >= 0)
		unlinkat(old->directory, FORMAT_FILE, 0);
	if (renameat(site->end.directory, site->end.name, old->end.directory, old->end.name) < 0)
		return false;
	close(site->directory);
	site->directory = -1;
	return true;
}

static bool is_link(const char *path)
{
	AUTO_PATH_END struct path_end end;

	return path_end_find(&end, path, KEEP_LAST_LINK) == 0 && S_ISLNK(end.status.st_mode);
}

static bool move_inside(const struct site *site)
{
	AUTO_CLOSE int old = open_own_directory(site->directory, INNER_OLD);
	AUTO_CONTENTS struct trace_contents contents = { 0 };

	if (old < 0 || !lock(old) || !contents_read(&contents, old))
		return false;
	errno = EEXIST;
	return is_vacant(&contents) && clear(old, &contents) &&
	       move_files(site, site->directory, INNER_OLD);
}

static bool move_aside(struct site *site, const char *path)
{
	AUTO_SITE struct site old = { .end.directory = -1, .directory = -1 };
	char name[PATH_MAX];

	if (has_no_name(&site->end) || !site_open(&old, old_path(name, path), KEEP_LAST_LINK))
		return move_inside(site);
	/* Nothing is deleted through a link. */
	if (S_ISLNK(old.end.status.st_mode))
		unlinkat(old.end.directory, old.end.name, 0);
	if (!is_vacant(&old.contents) || !clear(old.directory, &old.contents))
		return move_inside(site);
	if (!site->contents.has_others && !old.contents.has_others && !is_link(path) &&
	    !is_current_directory(site) && move_directory(site, &old))
		return true;
	if (move_files(site, old.end.directory, old.end.name))
		return true;
	if ((errno != EXDEV && errno != EACCES && errno != EROFS) || !move_inside(site))
		return false;

	/* A link to another disk gets a link beside it, so that PATH.old names the earlier trace.
	 */
	snprintf(name, sizeof(name), "%.*s/" INNER_OLD,
	         (int)(strlen(old.end.name) - strlen(".old")), old.end.name);
	if (is_link(path) && symlinkat(name, old.end.directory, old.end.name) < 0)
		errno = 0;
	return true;
}

int rotate_and_create(const char *path, struct error *error)
{
	AUTO_SITE struct site site;

	if (open_for_recording(&site, path, error) < 0)
		return -1;
	if (site.contents.is_trace && !move_aside(&site, path))
		return fail_errno(
			error, "cannot move the earlier trace out of %s (-d names another place)",
			path);

	bool has_mark = site.contents.is_trace && site.directory >= 0;
	if (site.directory < 0 &&
	    (site.directory = open_own_directory(site.end.directory, site.end.name)) >= 0)
		lock(site.directory);
	if (site.directory < 0 || (!has_mark && !write_mark(site.directory, FORMAT_FILE)))
		return fail_to_create(path, error);

	int directory = site.directory;
	site.directory = -1;
	return directory;
}
