/* The source of traces in tracery's own format. */
#pragma once

#include "read/trace_source.h"

extern const struct trace_source native_source;
