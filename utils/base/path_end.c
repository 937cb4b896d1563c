#include "base/path_end.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/invoker.h"

enum {
	MAX_LINKS = 40
};

struct walk {
	struct path_end *end;
	unsigned link_count;
	uid_t guide; /* the owner of the links followed so far, if they need a check; else 0 */
};

static int fail_with(int number)
{
	errno = number;
	return -1;
}

int path_end_open(const struct path_end *end, int flags)
{
	return openat(end->directory, end->name,
	              flags | O_CLOEXEC | (end->is_descriptor ? 0 : O_NOFOLLOW), 0600);
}

void path_end_close(struct path_end *end)
{
	close_descriptor_at(&end->directory);
	end->directory = -1;
}

static int move_to(struct path_end *end, int directory)
{
	if (directory < 0)
		return -1;
	path_end_close(end);
	*end = (struct path_end){ .directory = directory, .name = "." };
	return 0;
}

static bool needs_check(const struct path_end *end, uid_t owner)
{
	struct stat parent;

	return owner != 0 && owner != geteuid() &&
	       (find_invoker(&(struct invoker){ 0 }) || fstat(end->directory, &parent) < 0 ||
	        (parent.st_mode & S_ISVTX && parent.st_mode & S_IWOTH && parent.st_uid != owner));
}

static int walk_along(struct walk *walk, const char *path, enum last_link last_link);

static int follow_link(struct walk *walk)
{
	struct path_end *end = walk->end;
	AUTO_CLOSE int link = path_end_open(end, O_PATH);
	char target[PATH_MAX] = "";
	struct stat status;
	struct statfs system;

	if (link < 0 || fstat(link, &status) < 0 || !S_ISLNK(status.st_mode))
		return 0;
	if (needs_check(end, status.st_uid)) {
		if (walk->guide && walk->guide != status.st_uid)
			return fail_with(ELOOP);
		walk->guide = status.st_uid;
	}
	end->is_descriptor = fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
	if (end->is_descriptor)
		return 0;
	if (++walk->link_count > MAX_LINKS)
		return fail_with(ELOOP);
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return -1;
	memcpy(end->name, ".", sizeof("."));
	return walk_along(walk, target, FOLLOW_LAST_LINK);
}

static int walk_along(struct walk *walk, const char *path, enum last_link last_link)
{
	struct path_end *end = walk->end;

	if (*path == '/' && move_to(end, open("/", O_PATH | O_CLOEXEC)) < 0)
		return -1;
	for (path += strspn(path, "/"); *path;) {
		size_t length = strcspn(path, "/");

		if (length > NAME_MAX)
			return fail_with(ENAMETOOLONG);
		if (move_to(end, path_end_open(end, O_PATH | O_DIRECTORY)) < 0)
			return -1;
		snprintf(end->name, sizeof(end->name), "%.*s", (int)length, path);
		path += length + strspn(path + length, "/");
		if ((*path || last_link == FOLLOW_LAST_LINK) && follow_link(walk) < 0)
			return -1;
	}
	return 0;
}

int path_end_find(struct path_end *end, const char *path, enum last_link last_link)
{
	struct walk walk = { .end = end };

	*end = (struct path_end){ .directory = -1, .name = "." };
	if (!*path)
		return fail_with(ENOENT);
	if ((*path != '/' && move_to(end, open(".", O_PATH | O_CLOEXEC)) < 0) ||
	    walk_along(&walk, path, last_link) < 0)
		return -1;
	end->exists = fstatat(end->directory, end->name, &end->status,
	                      end->is_descriptor ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
	if (!end->exists && (errno != ENOENT || fstat(end->directory, &end->status) < 0))
		return -1;
	return !walk.guide || end->status.st_uid == walk.guide || end->status.st_mode & S_IWOTH
	               ? 0
	               : fail_with(ELOOP);
}

const char *path_end_strerror(int number)
{
	return number == ELOOP ? "a symbolic link leads in a circle, or to a place that its owner "
	                         "does not own; name the place itself"
	                       : strerror(number);
}
