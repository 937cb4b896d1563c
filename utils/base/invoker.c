#include "base/invoker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/units.h"

static bool read_id(const char *variable, uint64_t *id)
{
	const char *text = getenv(variable);

	return text && parse_count(text, 0, UINT32_MAX - 1, id);
}

bool find_invoker(struct invoker *invoker)
{
	uint64_t user, group;

	if (geteuid() != 0 || !read_id("SUDO_UID", &user) || user == 0)
		return false;
	*invoker = (struct invoker){ (uid_t)user,
		                     read_id("SUDO_GID", &group) ? (gid_t)group : (gid_t)-1 };
	return true;
}

void give_to_invoker(int descriptor)
{
	struct invoker invoker;

	/* A file system without owners refuses fchown(), and the file is usable anyway. */
	if (find_invoker(&invoker) && fchown(descriptor, invoker.user, invoker.group) < 0)
		errno = 0;
}

int create_own_file(int directory, const char *name, int flags)
{
	int descriptor = openat(directory, name, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor >= 0)
		give_to_invoker(descriptor);
	return descriptor;
}

static bool is_empty(int directory)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, NULL, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count >= 0 && count <= 2;
}

int open_own_directory(int parent, const char *name)
{
	bool is_new = mkdirat(parent, name, 0700) == 0;
	int directory =
		is_new || errno == EEXIST
			? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
			: -1;

	/*
	 * Anyone who can write to the parent may have swapped the new directory for another. So it
	 * is given away only if it is empty: an empty one they could have replaced anyway.
	 */
	if (is_new && directory >= 0 && is_empty(directory))
		give_to_invoker(directory);
	return directory;
}
