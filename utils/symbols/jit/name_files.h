/*
 * The two kinds of file in which a JIT compiler names its code. Both grow while they are read, so a
 * parser is given their bytes in pieces of any size. A zeroed parser is at the start of its file.
 */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "symbols/jit/code_names.h"

/* Lines of "START SIZE NAME", with the numbers in hex. Any other line is passed over. */
struct perf_map_parser {
	struct buffer line; /* the part that has come so far */
};

void parse_perf_map(struct perf_map_parser *parser, struct bytes piece, struct code_names *table);
void perf_map_parser_free(struct perf_map_parser *parser);

/* As the kernel's jitdump-specification.txt describes it. */
struct jitdump_parser {
	struct buffer record; /* its first part, as far as that has come */
	uint64_t to_skip;     /* of the last record: machine code, or a table of lines */
	bool is_past_header, is_malformed;

	/* The first line of the code that is about to be loaded. */
	uint64_t described_address;
	struct buffer source;
	uint32_t line;
};

void parse_jitdump(struct jitdump_parser *parser, struct bytes piece, struct code_names *table);
void jitdump_parser_free(struct jitdump_parser *parser);
