/* Names and sources that a trace lacks, from the directory that a reader's --with-syms names. */
#pragma once

#include "trace/trace.h"

/* For a trace of ours. False when memory runs out. */
bool take_late_symbols(struct trace *trace);
