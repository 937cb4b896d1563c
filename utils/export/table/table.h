/* What `dump` writes as Parquet. doc/fleet.md describes the columns. */
#pragma once

#include "export/dump.h"
#include "export/table/cell_texts.h"
#include "export/table/parquet.h"

/* One stored trace: a member of a merged one, or the only one. The texts are printable. */
struct table_source {
	struct view *view;
	const char *trace, *host;
	int64_t shift; /* from its times to the wall clock */
	const struct dump_settings *settings;
};

struct table {
	const struct table_column *columns;
	size_t column_count;
	/* Writes the rows of one trace. */
	int (*write)(struct parquet *parquet, const struct table_source *source,
	             struct error *error);
};

extern const struct table calls_table, functions_table, waits_table;
