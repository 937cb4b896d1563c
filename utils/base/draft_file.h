/* A file that takes its name only once it is whole. A pipe or a device is written to directly. */
#pragma once

#include "base/error.h"
#include "base/path_end.h"

/* Who but its owner may use a file. */
struct audience {
	mode_t mode;
	gid_t group; /* that the mode speaks of */
};

struct draft_file {
	int descriptor; /* to write to */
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

/* Close it even after a failure. */
int draft_file_open(struct draft_file *draft, const char *path, struct audience audience,
                    struct error *error);
int draft_file_publish(struct draft_file *draft, struct error *error);

/* Unless it was published, nothing stays of it. */
void draft_file_close(struct draft_file *draft);
