/* Names and sources that a trace lacks, from a reader's --with-syms or from debuginfod. */
#pragma once

#include "read/trace.h"

/* For a trace in tracery's own format. False when memory runs out. */
bool take_late_symbols(struct trace *trace);
