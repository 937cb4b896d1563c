/* The invoker is the user who ran sudo. Files that tracery creates as root belong to that user. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct invoker {
	uid_t user;
	gid_t group;
};

/* Returns false unless this process runs as root through sudo. */
bool find_invoker(struct invoker *invoker);

/*
 * Makes the invoker the file's owner. Use it only on a file that this process has just created with
 * O_EXCL.
 */
void give_to_invoker(int descriptor);

/* Like openat() with O_CREAT | O_EXCL. The new file is private, and belongs to the invoker. */
int create_own_file(int directory, const char *name, int flags);

/*
 * Opens a directory without following a symbolic link. If it does not exist, creates a private one
 * that belongs to the invoker.
 */
int open_own_directory(int parent, const char *name);
