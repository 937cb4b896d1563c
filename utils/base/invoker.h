/* The user who ran sudo, and to whom the files that root makes for them belong. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct invoker {
	uid_t user;
	gid_t group;
};

/* False unless this is root, by way of sudo. */
bool find_invoker(struct invoker *invoker);

/* Only for a file that this process has just made, with O_EXCL. */
void give_to_invoker(int descriptor);

/* Like openat() with O_CREAT | O_EXCL. The file is private, and the invoker's. */
int create_own_file(int directory, const char *name, int flags);

/* Opens a directory, and never a link. If there is none it makes one, private and the invoker's. */
int open_own_directory(int parent, const char *name);
