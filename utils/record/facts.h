/* What `info` shows of the machine and of the run. */
#pragma once

#include "record/record.h"
#include "write/writer.h"

/* Keys and values, in turn. */
struct facts {
	ARRAY(const char *) words;
	struct pool pool;
};

void facts_free(struct facts *facts);
/* `key` must last until the facts are written. */
PRINTF_LIKE(3) void add_fact(struct facts *facts, const char *key, const char *format, ...);
void add_machine_facts(struct facts *facts);
void add_start_facts(struct facts *facts, const struct module_file *executable);
void add_end_facts(struct facts *facts, const struct record_result *result);

/* Stores the facts, and frees them. */
void write_facts(struct trace_writer *trace, struct facts *facts);
