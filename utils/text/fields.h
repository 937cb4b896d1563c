/* The columns that -f chooses from. */
#pragma once

#include "base/common.h"
#include "base/error.h"

struct field {
	const char *name;
	const char *other_name; /* or NULL */
	const char *title;
	int width;
};

/* A bit for each row of a table. */
typedef uint64_t field_set;

/* A table whose rows start with a struct field. */
struct field_table {
	const void *rows;
	size_t count, row_size;
	size_t extra_count; /* this many rows at the end are not included in "all" */
};

#define FIELD_TABLE(rows) ((struct field_table){ rows, COUNT_OF(rows), sizeof((rows)[0]), 0 })

static inline const struct field *field_at(struct field_table table, size_t position)
{
	return (const struct field *)((const char *)table.rows + position * table.row_size);
}

/* The position of the field whose name is the next `length` letters, or -1. */
int find_field(struct field_table table, const char *name, size_t length);

/* Fails with a message that lists the names, and `extra` ones. */
int fail_field(struct field_table table, const char *option, const char *name, size_t length,
               const char *extra, struct error *error);

/* "a,b", "+a,b", "all" or "none". `chosen` starts as the default. */
int parse_fields(struct field_table table, const char *list, field_set *chosen,
                 struct error *error);
