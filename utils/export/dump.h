/* The formats of `dump`. */
#pragma once

#include "base/output.h"
#include "read/view.h"

struct dump_settings {
	const char *path; /* NULL for standard output */
	bool omits_values;
	bool shows_sources;
	bool embeds_source;           /* the text of lines may go into the page */
	const char *source_directory; /* or NULL */

	/* 0 selects the format's default. A limit of UINT64_MAX means no limit. */
	uint64_t max_calls, max_nodes;
	uint64_t sample_time;
	unsigned table; /* its position among the choices of --table */

	const struct weight *weight; /* what the page opens on; NULL for time */
	struct view *other;          /* the view of --diff, or NULL */
	struct buffer *notes; /* a line for each thing that the user should be told afterwards */
};

typedef int dump_writer(struct output *output, struct view *view,
                        const struct dump_settings *settings, struct error *error);

struct dump_format {
	const char *name;
	const char *file_names[4]; /* as shell patterns */
	dump_writer *write;
	bool is_binary;
	bool can_compare;
};

/*
 * Finds a format by `name`, or by the file name in `path` if `name` is NULL. The error lists the
 * choices.
 */
const struct dump_format *find_dump_format(const char *name, const char *path, struct error *error);

/* Returns NULL if `index` is past the last format. */
const char *dump_format_name(size_t index);

dump_writer dump_records; /* one line for each event, task by task */
dump_writer dump_chrome, dump_perfetto;
dump_writer dump_folded, dump_callgrind, dump_pprof, dump_cpuprofile, dump_speedscope;
dump_writer dump_graphviz, dump_mermaid, dump_lcov;
dump_writer dump_parquet;
dump_writer dump_page; /* one HTML file */
