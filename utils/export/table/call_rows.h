/*
 * The rows of the table of calls, until they make a row group. A call gets its row on entry, since
 * ids, parents and starts pack best in that order. If the group is written before the call ends, it
 * gets another row then.
 */
#pragma once

#include "base/parallel.h"
#include "export/table/table.h"
#include "read/event.h"

enum row_flag {
	ROW_UNCOUNTED = 1 << 0,
	ROW_RECURSIVE = 1 << 1,
	ROW_ESTIMATED = 1 << 2,
	ROW_OPEN = 1 << 3,
};

enum {
	/* Arrays that lie whole pages apart would compete for one set of the CPU's cache. */
	COLUMN_ROOM = GROUP_ROWS + 48
};

struct row_group {
	size_t count;
	bool has_uncounted;
	int64_t ids[COLUMN_ROOM], parents[COLUMN_ROOM], starts[COLUMN_ROOM];
	int64_t depths[COLUMN_ROOM], durations[COLUMN_ROOM], selves[COLUMN_ROOM];
	uint32_t tasks[COLUMN_ROOM], functions[COLUMN_ROOM], flags[COLUMN_ROOM];

	/* Positions in `values`, whose first is "". They are preset to 0. */
	uint32_t arguments[COLUMN_ROOM], results[COLUMN_ROOM];
	ARRAY(int64_t) values;
	struct cell_texts texts;
};

struct call_rows {
	struct row_group *group; /* that is being filled */
	uint64_t written;        /* how many rows the groups before it had, open ones included */
	bool failed;

	/* Meanwhile, another thread packs the group before. Only it uses the following members. */
	pthread_t packer;
	bool has_packer, has_packer_failed;
	struct row_group *full;
	struct parquet *parquet;
	const struct table_source *source;
	/* Cells, by task and by function. A function gets its cells when it first has a row. */
	int64_t *processes, *threads, *names, *modules;
	struct cell_texts module_texts;
};

extern const struct table_column call_columns[];
enum {
	CALL_COLUMNS = 17
};

/* NULL when memory runs out. */
struct call_rows *call_rows_create(struct parquet *parquet, const struct table_source *source);
/* Only after call_rows_finish(), if any were written. */
void call_rows_free(struct call_rows *rows);

/* Starts to write the group's rows that are not ROW_OPEN, and puts an empty group in its place. */
void call_rows_write(struct call_rows *rows);

/* Writes the last rows. False if anything has failed. */
bool call_rows_finish(struct call_rows *rows);

/* The position of a text in `values`. */
uint32_t call_rows_keep_values(struct call_rows *rows, const char *text);

/* Whether they must be written before another is added, or gets values. */
static inline bool call_rows_are_full(const struct call_rows *rows)
{
	enum {
		MOST_TEXT = 16 << 20
	};

	return rows->group->count == GROUP_ROWS || rows->group->texts.size > MOST_TEXT;
}
