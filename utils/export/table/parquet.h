/*
 * Writes a flat table as a Parquet file, in one pass. No cell is null. Each row group has zstd
 * pages, and the least and the greatest value of each column, by which engines skip it.
 */
#pragma once

#include "base/output.h"
#include "export/table/column.h"

enum {
	GROUP_ROWS = 122880 /* the size of DuckDB's own row groups */
};

/* The columns are borrowed. NULL when memory runs out. */
struct parquet *parquet_open(struct output *output, const struct table_column *columns,
                             size_t count);

/*
 * Writes a row group, for which `cells` has an item for each column. False if memory has run out,
 * or the output has failed.
 */
bool parquet_add_rows(struct parquet *parquet, const struct cells *cells, size_t row_count);

/* Writes the footer if the table is whole, and frees the writer. Accepts NULL. */
void parquet_close(struct parquet *parquet, bool is_whole);
