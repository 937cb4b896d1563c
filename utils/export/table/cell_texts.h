/* Keeps one printable copy of each text, for the cells of a table. */
#pragma once

#include "base/pool.h"
#include "export/table/column.h"

/* A zeroed one is empty. */
struct cell_texts {
	struct string_map known;
	struct pool pool;
	struct buffer printable;
	size_t size; /* of all the texts */
	bool failed;
};

/* The cell is valid until the texts are freed. It is "" if memory has run out. */
int64_t keep_text(struct cell_texts *texts, const char *text);

/* Leaves them empty, and ready for use. */
void cell_texts_free(struct cell_texts *texts);
