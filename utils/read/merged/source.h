/* The source of a merged trace. Its decoders translate the events of the members' decoders. */
#pragma once

extern const struct trace_source merged_source;
