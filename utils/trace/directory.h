/* A trace as a whole: recognising, replacing and removing its directory. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a recording may go to `path`. Changes nothing. */
int directory_check(const char *path, struct error *error);

/* Moves an earlier trace to PATH.old, and makes a new one. Returns its descriptor. */
int directory_create(const char *path, struct error *error);

/* Fails, naming the version, unless it is a trace that this build can read. Returns its descriptor.
 */
int directory_open(const char *path, bool *is_mark_damaged, struct error *error);

/* Removes the files of a trace, and then the directory if nothing else is in it. */
int directory_remove(const char *path, struct error *error);

bool is_being_recorded(const char *path);
bool is_calls_file(const char *name);
