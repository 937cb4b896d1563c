/*
 * The files in which one process names its JIT code. Anyone may put a file or a link into /tmp, so
 * a file counts only if the process can have written it.
 */
#pragma once

#include <sys/stat.h>

#include "base/diagnostics.h"
#include "symbols/jit/name_files.h"

struct jit_files {
	pid_t pid, inner_pid; /* the latter is the one that it knows */
	uid_t user;
	time_t started;
	int root;     /* its root directory, which outlasts it */
	char *folder; /* in which it was working at first, or NULL */
	bool removes; /* tracery has asked for the files, so it cleans up */
	bool removes_logs;
	struct diagnostics *diagnostics;

	int descriptor; /* of its perf map, or else of its jitdump; or -1 */
	struct stat status;
	off_t offset;
	bool is_jitdump;
	struct perf_map_parser perf_map;
	struct jitdump_parser jitdump;
	struct code_names names;
};

/* The process must be alive. */
void jit_files_init(struct jit_files *files, pid_t pid, bool removes,
                    struct diagnostics *diagnostics);
void jit_files_free(struct jit_files *files);

/* Looks for the files, of which `removes` then takes the names away. */
void find_jit_files(struct jit_files *files);

/* Adds to `names` what has been written since the last time. Returns whether there was anything. */
bool read_jit_files(struct jit_files *files);

/* Appends a regular file at an absolute path of the process. False if it is larger than `limit`. */
bool read_file_of(const struct jit_files *files, const char *path, size_t limit,
                  struct buffer *text);
