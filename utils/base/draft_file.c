#include "base/draft_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/invoker.h"
#include "base/units.h"

static int fail_to_write(const struct draft_file *draft, struct error *error)
{
	return fail(error, "cannot write %s: %s", draft->path, path_end_strerror(errno));
}

/*
 * Prefers an unnamed file, which disappears however the process ends. NFS and FAT have no such
 * files.
 */
static int open_draft(struct draft_file *draft)
{
	int directory = draft->end.directory, descriptor;

	snprintf(draft->name, sizeof(draft->name), ".tracery-%x-%" PRIx64, getpid(),
	         monotonic_time());
	draft->kind = DRAFT_UNNAMED;
	if (access("/proc/self/fd", X_OK) == 0 &&
	    (descriptor = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) >= 0)
		return descriptor;
	descriptor = openat(directory, draft->name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	draft->kind = descriptor >= 0 ? DRAFT_NAMED : DRAFT_IN_MEMORY;
	return descriptor < 0 && draft->end.exists && (errno == EACCES || errno == EROFS)
	               ? memfd_create("draft", MFD_CLOEXEC)
	               : descriptor;
}

int draft_file_open(struct draft_file *draft, const char *path, struct audience audience,
                    struct error *error)
{
	struct path_end *end = &draft->end;

	*draft = (struct draft_file){ .descriptor = -1, .path = path, .audience = audience };
	if (path_end_find(end, path, FOLLOW_LAST_LINK) < 0)
		return fail_to_write(draft, error);
	if (ends_with(path, "/"))
		errno = EISDIR;
	else if (end->is_descriptor || (end->exists && !S_ISREG(end->status.st_mode)))
		draft->descriptor = path_end_open(end, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY);
	else if (!end->exists || faccessat(end->directory, end->name, W_OK, 0) == 0)
		draft->descriptor = open_draft(draft);
	return draft->descriptor < 0 ? fail_to_write(draft, error) : 0;
}

/* If the file that is replaced had stricter permissions, the new file keeps them. */
static mode_t mode_for(const struct draft_file *draft, gid_t group)
{
	const struct path_end *older = &draft->end;
	mode_t mask = umask(0), mode = draft->audience.mode | S_IRUSR | S_IWUSR;

	umask(mask);
	if (!(mode & S_IROTH) && group != draft->audience.group)
		mode &= ~(mode_t)S_IRWXG;
	return mode & DEFFILEMODE & (older->exists ? older->status.st_mode : ~mask);
}

/*
 * Copies the draft into a file that rename() cannot replace, because the file is a mount point or
 * its directory belongs to another user.
 */
static int copy_over_older(const struct draft_file *draft)
{
	AUTO_CLOSE int older = path_end_open(&draft->end, O_WRONLY | O_NONBLOCK);
	off_t size = lseek(draft->descriptor, 0, SEEK_END), done = 0;
	struct stat status;

	if (older < 0 || fstat(older, &status) < 0 ||
	    (size && fallocate(older, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno != EOPNOTSUPP))
		return -1;

	mode_t mode = mode_for(draft, status.st_gid);
	if (status.st_mode & ~mode & (S_IRGRP | S_IROTH) && fchmod(older, mode) < 0)
		return -1;
	while (done < size)
		if (sendfile(older, draft->descriptor, &done, (size_t)(size - done)) <= 0)
			return -1;
	return ftruncate(older, size);
}

static int take_name(struct draft_file *draft)
{
	int directory = draft->end.directory;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", draft->descriptor);
	if (draft->kind == DRAFT_UNNAMED &&
	    linkat(AT_FDCWD, link, directory, draft->name, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	draft->kind = DRAFT_NAMED;
	if (renameat(directory, draft->name, directory, draft->end.name) < 0)
		return errno == EBUSY ? copy_over_older(draft) : -1;
	draft->kind = DRAFT_NONE;
	return 0;
}

/* If the file that is replaced belongs to root, so does the new one. */
static void set_owner_and_mode(const struct draft_file *draft)
{
	struct invoker invoker;
	struct stat status;

	if (find_invoker(&invoker) &&
	    (!draft->end.exists || draft->end.status.st_uid == invoker.user))
		give_to_invoker(draft->descriptor);
	if (fstat(draft->descriptor, &status) == 0)
		fchmod(draft->descriptor, mode_for(draft, status.st_gid));
}

int draft_file_publish(struct draft_file *draft, struct error *error)
{
	sigset_t all, before;

	if (draft->kind == DRAFT_NONE)
		return 0;
	set_owner_and_mode(draft);
	/*
	 * Some file systems report a full disk only at this point. On NFS, any close() reports it.
	 */
	if (draft->end.exists ? fdatasync(draft->descriptor) < 0
	                      : close(dup(draft->descriptor)) < 0)
		return fail_to_write(draft, error);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int status =
		(draft->kind == DRAFT_IN_MEMORY ? copy_over_older(draft) : take_name(draft)) < 0
			? fail_to_write(draft, error)
			: 0;
	draft_file_close(draft);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return status;
}

void draft_file_close(struct draft_file *draft)
{
	if (draft->kind == DRAFT_NAMED)
		unlinkat(draft->end.directory, draft->name, 0);
	close_descriptor_at(&draft->descriptor);
	path_end_close(&draft->end);
	draft->kind = DRAFT_NONE;
	draft->descriptor = -1;
}
