#include "trace_names.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/utsname.h>

#include "base/invoker.h"
#include "base/path_end.h"
#include "format/directory.h"
#include "format/wait.h"
#include "read/uftrace/uftrace.h"

#define EARLIER_SUFFIX ".old"

enum {
	MAX_LEVELS = 2 /* of a directory of traces, as in runs/HOST/RANK */
};

/* The length of the placeholder that the text begins with, or 0. */
static size_t placeholder_at(const char *text)
{
	const char *end = starts_with(text, "%q{") ? strchr(text, '}') : NULL;

	if (end)
		return (size_t)(end + 1 - text);
	return starts_with(text, "%p") || starts_with(text, "%h") || starts_with(text, "%%") ? 2
	                                                                                     : 0;
}

static int put_value(struct buffer *out, const char *placeholder, size_t length,
                     struct error *error)
{
	struct utsname host = { 0 };

	if (placeholder[1] == 'q') {
		AUTO_FREE char *name =
			strndup(placeholder + strlen("%q{"), length - strlen("%q{}"));
		const char *value = name ? getenv(name) : NULL;

		if (!value || !*value)
			return fail(error,
			            "-d: the variable of %.*s is not set, or is empty; set it, or "
			            "tell the traces apart with %%p",
			            (int)length, placeholder);
		buffer_put_text(out, value);
	} else if (placeholder[1] == 'h') {
		uname(&host);
		buffer_put_text(out, host.nodename);
	} else if (placeholder[1] == 'p') {
		buffer_printf(out, "%d", getpid());
	} else {
		buffer_put_byte(out, '%');
	}
	return 0;
}

/* Other recorders may make the same ones meanwhile. What fails here, fails again with the trace. */
static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash && slash[strspn(slash, "/")];
	     slash = strchr(slash + 1, '/')) {
		AUTO_PATH_END struct path_end end;

		*slash = '\0';
		if (path_end_find(&end, path, FOLLOW_LAST_LINK) == 0 && !end.exists)
			close_descriptor_at(&(int){ open_own_directory(end.directory, end.name) });
		*slash = '/';
	}
}

int name_new_trace(struct options *options, struct error *error)
{
	const char *name = options->directory;
	AUTO_BUFFER struct buffer text = { 0 };

	options->directories.count = 0;
	for (size_t length; name && *name; name += MAX(length, 1))
		if (!(length = placeholder_at(name)))
			buffer_put(&text, name, 1);
		else if (put_value(&text, name, length, error) < 0)
			return -1;
	if (!name || equals(buffer_text(&text), options->directory))
		return 0;

	char *path = pool_string(&options->pool, buffer_text(&text));
	if (!path || text.failed)
		return fail_memory(error);
	if (!options->record.store.host &&
	    (options->command != COMMAND_LIVE || options->keeps_trace))
		make_parents(path);
	options->directory = path;
	return 0;
}

void trace_paths_free(struct trace_paths *paths)
{
	free(paths->list.items);
	map_free(&paths->inodes);
	pool_free(&paths->pool);
}

/* A trace that is named twice must not count twice. */
static bool add_path(struct trace_paths *paths, const char *name)
{
	char *path = pool_string(&paths->pool, name);
	struct stat status;

	if (stat(name, &status) == 0) {
		uint64_t key = mixed_hash(mixed_hash(0, status.st_dev), status.st_ino);

		if (map_get(&paths->inodes, key))
			return true;
		if (!map_set(&paths->inodes, key, true))
			return false;
	}
	for (size_t length = path ? strlen(path) : 0; length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	return path && ARRAY_PUSH(&paths->list, path);
}

/* One that cannot be looked into may be a trace, and must not be passed over in silence. */
static bool may_be_trace(const char *path)
{
	AUTO_CONTENTS struct trace_contents contents = { 0 };
	AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0)
		return errno == EACCES && !equals(file_name(path), "lost+found");
	return (contents_read(&contents, directory) && contents.is_trace) ||
	       is_uftrace_directory(path);
}

/* The recorder has moved it aside to make room for a new one. */
static bool is_earlier_trace(const char *path)
{
	AUTO_FREE char *newer = ends_with(path, EARLIER_SUFFIX)
	                                ? strndup(path, strlen(path) - strlen(EARLIER_SUFFIX))
	                                : NULL;

	return newer && may_be_trace(newer);
}

static void put_pattern(struct buffer *out, const char *name, bool has_placeholders)
{
	for (size_t length; *name; name += MAX(length, 1))
		if ((length = has_placeholders ? placeholder_at(name) : 0))
			buffer_put_text(out, name[1] == '%'   ? "%"
			                     : name[1] == 'p' ? "[0-9]*"
			                                      : "*");
		else
			buffer_printf(out, "%s%c", strchr("*?[\\", *name) ? "\\" : "", *name);
}

static int by_version(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Counts in `*count` the traces that match. False when memory runs out. */
static bool add_matches(struct trace_paths *paths, const char *pattern, bool takes_earlier,
                        size_t *count)
{
	glob_t found = { 0 };
	bool is_fine = glob(pattern, GLOB_NOSORT | GLOB_ONLYDIR, NULL, &found) != GLOB_NOSPACE;

	if (found.gl_pathc)
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), by_version);
	for (size_t i = 0; is_fine && i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];

		if (!may_be_trace(path) || (!takes_earlier && is_earlier_trace(path)))
			continue;
		++*count;
		is_fine = add_path(paths, path);
	}
	globfree(&found);
	return is_fine;
}

int find_traces(struct trace_paths *paths, const char *name, struct error *error)
{
	const bool exists = access(name, F_OK) == 0;
	AUTO_BUFFER struct buffer pattern = { 0 };
	size_t count = 0;
	bool is_fine = true;

	put_pattern(&pattern, name, !exists);
	if (!exists) {
		is_fine = add_matches(paths, buffer_text(&pattern), ends_with(name, EARLIER_SUFFIX),
		                      &count);
	} else if (!may_be_trace(name)) {
		pattern.size -= ends_with(name, "/");
		for (unsigned level = 0; is_fine && !count && level < MAX_LEVELS; level++) {
			buffer_put_text(&pattern, "/*");
			is_fine = add_matches(paths, buffer_text(&pattern), false, &count);
		}
	}
	return is_fine && !pattern.failed && (count || add_path(paths, name)) ? 0
	                                                                      : fail_memory(error);
}
