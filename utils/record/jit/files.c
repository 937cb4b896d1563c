#include "record/jit/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "process/pid_namespace.h"

enum {
	PIECE_SIZE = 64 << 10,
	MAX_READ_AT_ONCE = 1 << 30,
	START_TIME_FIELD = 22, /* of /proc/PID/stat */
	CLOCK_SLACK = 2,       /* seconds */
};

static time_t start_of(pid_t pid)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *field =
		read_proc_file(&text, pid, "stat") ? strrchr(buffer_text(&text), ')') : NULL;
	struct timespec uptime;

	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return time(NULL) - CLOCK_SLACK -
	       (field ? uptime.tv_sec - strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK) : 0);
}

/* The last of the four ids is the one that new files get. */
static uid_t user_of(pid_t pid)
{
	AUTO_BUFFER struct buffer status = { 0 };
	char *rest = read_proc_file(&status, pid, "status") ? (char *)status_field(&status, "Uid")
	                                                    : NULL;
	uid_t user = geteuid();

	for (int i = 0; rest && i < 4; i++)
		user = (uid_t)strtoul(rest, &rest, 10);
	return user;
}

static char *read_proc_link(pid_t pid, const char *name)
{
	char link[PATH_MAX], target[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/%s", pid, name);

	ssize_t length = readlink(link, target, sizeof(target));
	return length > 0 && *target == '/' ? strndup(target, (size_t)length) : NULL;
}

/* With one of these flags, V8's logs are what the user is after. */
static bool asks_for_logs(pid_t pid)
{
	AUTO_BUFFER struct buffer words = { 0 };

	read_proc_file(&words, pid, "cmdline");

	const char *word = buffer_text(&words);
	for (const char *end = word + words.size; word < end; word += strlen(word) + 1)
		if (equals(word, "--prof") || equals(word, "--log") ||
		    starts_with(word, "--log-") || starts_with(word, "--log_"))
			return true;
	return false;
}

void jit_files_init(struct jit_files *files, pid_t pid, bool removes,
                    struct diagnostics *diagnostics)
{
	const struct pid_namespace space = pid_namespace_of(pid);
	char root[32];

	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	*files = (struct jit_files){ .pid = pid,
		                     .inner_pid = space.identity ? space.inner_pid : pid,
		                     .user = user_of(pid),
		                     .started = start_of(pid),
		                     .root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC),
		                     .folder = read_proc_link(pid, "cwd"),
		                     .removes = removes,
		                     .removes_logs = removes && !asks_for_logs(pid),
		                     .diagnostics = diagnostics,
		                     .descriptor = -1 };
	/* A short run may be over by the time that its first sample is read. */
	if (files->root < 0)
		files->root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void start_again(struct jit_files *files)
{
	files->offset = 0;
	perf_map_parser_free(&files->perf_map);
	jitdump_parser_free(&files->jitdump);
}

void jit_files_free(struct jit_files *files)
{
	start_again(files);
	code_names_free(&files->names);
	close_descriptor_at(&files->descriptor);
	close_descriptor_at(&files->root);
	free(files->folder);
}

/* Why the process cannot have written the file, or NULL. */
static const char *doubt_about(const struct jit_files *files, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
		return "it is a link, or no regular file";
	if (status->st_uid != files->user && status->st_uid != user_of(files->pid))
		return "it belongs to another user";
	return status->st_mtime < files->started ? "it is older than the process" : NULL;
}

/* Even to open a device or a pipe may have an effect, so the file is examined first. */
static int open_examined(int directory, const char *path, const struct stat *examined, int flags)
{
	int descriptor =
		openat(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
	struct stat status;

	if (descriptor < 0 ||
	    (fstat(descriptor, &status) == 0 && status.st_dev == examined->st_dev &&
	     status.st_ino == examined->st_ino))
		return descriptor;
	close(descriptor);
	return -1;
}

/* Goes over to the file at this path, if there is a sound one that is not open already. */
static void adopt_file(struct jit_files *files, const char *path, bool is_jitdump)
{
	struct stat status;

	if (fstatat(files->root, path + 1, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    (files->descriptor >= 0 && status.st_dev == files->status.st_dev &&
	     status.st_ino == files->status.st_ino))
		return;

	const char *doubt = doubt_about(files, &status);
	int descriptor = doubt ? -1 : open_examined(files->root, path + 1, &status, O_NOFOLLOW);
	if (descriptor < 0) {
		/* An old file is of an earlier process with this pid, and may yet be replaced. */
		if (status.st_mtime >= files->started)
			diagnostics_warn(files->diagnostics,
			                 "the names of JIT code in %s are not used: %s",
			                 is_jitdump ? "a jitdump file" : path,
			                 doubt ? doubt : strerror(errno));
		return;
	}
	if (files->removes && !is_jitdump)
		unlinkat(files->root, path + 1, 0);
	close_descriptor_at(&files->descriptor);
	start_again(files);
	files->descriptor = descriptor;
	files->status = status;
	files->is_jitdump = is_jitdump;
}

/* A JIT maps its jitdump file so that it can be found. */
static void find_jitdump(struct jit_files *files)
{
	struct mappings mappings = { 0 };

	mappings_read(&mappings, files->pid);
	FOR_EACH(mapping, &mappings.list)
		if (files->descriptor < 0 && *mapping->name == '/' &&
		    fnmatch("jit-[0-9]*.dump", file_name(mapping->name), 0) == 0)
			adopt_file(files, mapping->name, true);
	mappings_free(&mappings);
}

/* Beside the perf map, V8 makes a log for each of its threads, in the working directory. */
static void remove_logs_in(const struct jit_files *files, const char *folder)
{
	AUTO_BUFFER struct buffer path = { 0 };
	char pattern[64];
	struct stat status;

	if (!folder)
		return;
	buffer_printf(&path, ".%s", folder);
	snprintf(pattern, sizeof(pattern), "isolate-0x*-%d-v8.log", files->inner_pid);

	int directory = openat(files->root, buffer_text(&path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = directory < 0 ? NULL : fdopendir(directory);
	if (!entries) {
		close_descriptor_at(&directory);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (fnmatch(pattern, entry->d_name, 0) == 0 &&
		    fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !doubt_about(files, &status))
			unlinkat(directory, entry->d_name, 0);
	closedir(entries);
}

void find_jit_files(struct jit_files *files)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", files->inner_pid);
	adopt_file(files, path, false);
	if (files->descriptor < 0)
		find_jitdump(files);
	if (!files->removes_logs || files->descriptor < 0)
		return;

	AUTO_FREE char *folder = read_proc_link(files->pid, "cwd");
	remove_logs_in(files, files->folder);
	if (folder && files->folder && !equals(folder, files->folder))
		remove_logs_in(files, folder);
}

bool read_jit_files(struct jit_files *files)
{
	uint8_t piece[PIECE_SIZE];
	struct stat status;

	if (files->descriptor < 0 || fstat(files->descriptor, &status) < 0)
		return false;
	if (status.st_size < files->offset)
		start_again(files);

	const off_t first = files->offset, end = MIN(status.st_size, first + MAX_READ_AT_ONCE);
	for (ssize_t size;
	     files->offset < end && !files->names.is_full &&
	     (size = pread(files->descriptor, piece, sizeof(piece), files->offset)) > 0;
	     files->offset += size) {
		if (files->is_jitdump)
			parse_jitdump(&files->jitdump, bytes_of(piece, (size_t)size),
			              &files->names);
		else
			parse_perf_map(&files->perf_map, bytes_of(piece, (size_t)size),
			               &files->names);
	}
	if (files->names.is_full || files->jitdump.is_malformed)
		diagnostics_warn(files->diagnostics, "some JIT code of process %d has no names: %s",
		                 files->pid,
		                 files->names.is_full ? "they would take more than 256 MB"
		                                      : "its jitdump file is malformed");
	return files->offset > first;
}

bool read_file_of(const struct jit_files *files, const char *path, size_t limit,
                  struct buffer *text)
{
	struct stat status;

	if (*path != '/' || fstatat(files->root, path + strspn(path, "/"), &status, 0) < 0 ||
	    !S_ISREG(status.st_mode))
		return true;
	if ((uint64_t)status.st_size > limit)
		return false;

	AUTO_CLOSE int descriptor =
		open_examined(files->root, path + strspn(path, "/"), &status, 0);
	if (descriptor >= 0 && buffer_reserve(text, (size_t)status.st_size)) {
		ssize_t size = read(descriptor, text->data + text->size, (size_t)status.st_size);

		text->size += (size_t)MAX(size, 0);
	}
	return true;
}
