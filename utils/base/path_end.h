/* Where a path leads, held so that nobody can redirect it before something is written there. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/common.h"

struct path_end {
	int directory;
	char name[NAME_MAX + 1]; /* "." if the path has none */
	bool exists;
	struct stat status; /* if it exists */
	bool is_descriptor; /* the name is a link in /proc, as behind /dev/stdout */
};

#define AUTO_PATH_END __attribute__((cleanup(path_end_close)))

enum last_link {
	FOLLOW_LAST_LINK,
	KEEP_LAST_LINK
};

/*
 * Returns -1 with errno set; close it even then. Under sudo, or in a directory like /tmp, another
 * user's link may lead only where that user could write. Any other fails with ELOOP.
 */
int path_end_find(struct path_end *end, const char *path, enum last_link last_link);
void path_end_close(struct path_end *end);

/*
 * Like openat(), but refuses a link that has appeared meanwhile. Only with O_CREAT does the kernel
 * refuse another user's file or pipe in a directory like /tmp.
 */
int path_end_open(const struct path_end *end, int flags);

static inline bool is_same_inode(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* For the errno that path_end_find() has left. */
const char *path_end_strerror(int number);
