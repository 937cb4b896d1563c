/* Tells the user's code from that of the system and of third parties, by where it comes from. */
#pragma once

#include "read/trace.h"

/* page/data.js has the same list. */
enum frame_kind {
	FRAME_OWN,
	FRAME_SYSTEM,
	FRAME_THIRD_PARTY,
	FRAME_OFF_CPU,
	FRAME_PROGRAM,
	FRAME_FOLDED,
	FRAME_LANGUAGE, /* an interpreter or a JIT, and the library that comes with it */
};

/* `name` is the demangled one, and `module` the name of the file that has the code, or "". */
enum frame_kind kind_of_function(const struct trace *trace, const struct trace_function *function,
                                 const char *name, const char *module);
enum frame_kind kind_of_library(const char *name);
