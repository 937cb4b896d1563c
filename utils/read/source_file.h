/* The text of a source file, if it is the one that a module was built from. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

enum source_state {
	SOURCE_UNREAD,
	SOURCE_FOUND,
	SOURCE_MISSING,
	SOURCE_CHANGED,
};

struct source_file {
	uint32_t id;        /* from 1 */
	const char *path;   /* as the DWARF has it. Neither this nor `name` is escaped */
	const char *name;   /* its end: the part below the compile directory, or the file name */
	uint32_t last_line; /* the highest that is known to have code */

	/* In nanoseconds since 1970. */
	uint64_t written_by; /* the text that ran was written no later than this */
	uint64_t placed_by;  /* nor did it come to its path later */

	enum source_state state;
	char *copy; /* its path below --source-dir, or NULL */
	char *text;
	ARRAY(const char *) lines;
};

/*
 * Reads the file unless that was tried before. `directory` is that of --source-dir, or NULL. The
 * user vouches for a file in there, so its time does not matter.
 */
enum source_state source_file_read(struct source_file *file, const char *directory);
void source_file_free(struct source_file *file);

/* Appends a line as printable text, with spaces for tabs. Nothing if the file has no such line. */
void put_source_line(struct buffer *out, const struct source_file *file, uint32_t line);
