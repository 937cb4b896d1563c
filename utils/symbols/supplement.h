/* dwz moves the DWARF that several files have in common to a supplementary file. */
#pragma once

#include "symbols/elf_file.h"

struct supplement_link {
	const char *path; /* may be relative to the folder of the file that has the link */
	char id[BUILD_ID_ROOM];
	bool is_to_itself; /* in DWARF 5, that is how a supplementary file gives its own id */
};

/* Returns false if the file has no such link. */
bool read_supplement_link(const struct elf_file *file, struct supplement_link *link);
