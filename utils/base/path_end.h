/*
 * A resolved path. Its directory is held open, so that nobody can redirect the path before
 * something is written there.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/common.h"

struct path_end {
	int directory;
	char name[NAME_MAX + 1]; /* "." if the path has no last component */
	bool exists;
	struct stat status; /* valid if the file exists */
	bool is_descriptor; /* the name is a link in /proc, such as the target of /dev/stdout */
};

#define AUTO_PATH_END __attribute__((cleanup(path_end_close)))

enum last_link {
	FOLLOW_LAST_LINK,
	KEEP_LAST_LINK
};

/*
 * Returns -1 with errno set; close `end` even then. Under sudo, or in a directory like /tmp,
 * another user's symbolic link is followed only to a place where that user could write. Otherwise
 * the call fails with ELOOP.
 */
int path_end_find(struct path_end *end, const char *path, enum last_link last_link);
void path_end_close(struct path_end *end);

/*
 * Like openat(), but refuses a symbolic link that has appeared since path_end_find(). The kernel
 * refuses another user's file or pipe in a directory like /tmp only if `flags` has O_CREAT.
 */
int path_end_open(const struct path_end *end, int flags);

static inline bool is_same_inode(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* Describes an errno value that path_end_find() has set. */
const char *path_end_strerror(int number);
