/*
 * An output file that gets its name only once it is complete. A pipe or a device is written to
 * directly.
 */
#pragma once

#include "base/error.h"
#include "base/path_end.h"

/* Who may use a file, besides its owner. */
struct audience {
	mode_t mode;
	gid_t group; /* the group that the group bits of `mode` apply to */
};

struct draft_file {
	int descriptor; /* the caller writes to this */
	const char *path;
	struct path_end end;
	struct audience audience;
	enum {
		DRAFT_NONE,
		DRAFT_UNNAMED,
		DRAFT_NAMED,
		DRAFT_IN_MEMORY
	} kind;
	char name[48];
};

/* Call draft_file_close() even if this fails. */
int draft_file_open(struct draft_file *draft, const char *path, struct audience audience,
                    struct error *error);
int draft_file_publish(struct draft_file *draft, struct error *error);

/* Discards the file, unless it was published. */
void draft_file_close(struct draft_file *draft);
