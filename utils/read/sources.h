/* How much of a source file's path is shown. */
#pragma once

#include "read/trace.h"

/*
 * Where files of one name were compiled in different directories, shows more of their paths. False
 * when memory runs out.
 */
bool tell_sources_apart(struct trace *trace);

/* For a diff: where the other trace shows more of a file's path, this one does too. */
bool adopt_longer_sources(struct trace *trace, const struct trace *other);
