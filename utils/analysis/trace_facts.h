/* Small questions that many analyses and views ask of a trace. */
#pragma once

#include "read/off_cpu.h"
#include "read/trace.h"

/* The file name of the program that was started. It is not yet escaped for printing. */
static inline const char *traced_program(const struct trace *trace)
{
	return file_name(trace_info(trace, "exe image"));
}

static inline bool has_context_switches(const struct trace *trace)
{
	return equals(trace_info(trace, OFF_CPU_FACT), "yes");
}

/* Converts a timestamp to the time since the trace's first call. */
static inline uint64_t time_into(const struct trace *trace, uint64_t time)
{
	return time - MIN(trace_times(trace).first, time);
}

/* The whole path, or "". */
static inline const char *source_path(const struct trace_function *function)
{
	return function->source ? function->source : "";
}

static inline bool has_source(const struct trace_function *function)
{
	return *source_path(function);
}

static inline bool knows_sources(const struct trace *trace)
{
	FOR_EACH(function, trace_functions(trace))
		if (has_source(function))
			return true;
	return false;
}

/*
 * Like trace_module_name(), but for a library call it gives the library that defines the function.
 */
static inline const char *defining_module(const struct trace *trace, uint32_t function)
{
	const struct trace_function *record = trace_function(trace, function);

	return record->kind == KIND_LIBRARY_CALL && record->library && *record->library
	               ? file_name(record->library)
	               : trace_module_name(trace, function);
}
