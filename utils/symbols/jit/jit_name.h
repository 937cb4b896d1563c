/* What the name that a JIT compiler gives to some code says of the function that it comes from. */
#pragma once

#include "base/buffer.h"
#include "symbols/jit/code_names.h"

enum jit_language {
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_JAVA,
	LANGUAGE_UNKNOWN,
};

/* It is the same for all the tiers of one function. */
struct jit_function {
	enum jit_language language;
	struct buffer name; /* empty for an anonymous function, and for the top level of a script */
	struct buffer source;
	uint32_t line, column; /* from 1; 0 if unknown */
};

void jit_function_free(struct jit_function *function);

/*
 * Fills in a zeroed `function`. Returns false for the runtime's own stubs and handlers, whose time
 * belongs to the function that uses them.
 */
bool parse_jit_name(const struct code_name *name, bool is_from_jvm, struct jit_function *function);

/* Appends the path that a file: URL stands for. Any other text is appended as it is. */
void put_path_of_url(struct buffer *path, const char *url, size_t length);
