#include "read/open.h"

#include "read/external.h"
#include "read/jit/sampled_names.h"
#include "read/jit/sampled_tasks.h"
#include "read/native.h"
#include "read/sources.h"
#include "read/uftrace/uftrace.h"

static int load(struct trace *trace, const char *path, struct progress *progress,
                struct error *error)
{
	const struct trace_source *source = trace->source;

	trace->first_time = UINT64_MAX;
	trace->path = pool_string(&trace->pool, path);
	if (!trace->path)
		return fail_memory(error);
	if (source->load(trace, progress, error) < 0)
		return -1;
	trace_put_in_order(trace);
	trace->run = parse_run_info(&trace->info);
	if (source->find_symbols && !source->find_symbols(trace))
		return fail_memory(error);
	return tell_sources_apart(trace) && name_sampled_functions(trace) &&
	                       cover_stack_samples(trace) && load_external_events(trace)
	               ? 0
	               : fail_memory(error);
}

struct trace *trace_open(const char *path, const char *symbol_directory, struct progress *progress,
                         struct error *error)
{
	struct trace *trace =
		trace_create(is_uftrace_directory(path) ? &uftrace_source : &native_source);

	if (!trace) {
		fail_memory(error);
		return NULL;
	}
	trace->symbol_directory = symbol_directory;
	if (load(trace, path, progress, error) == 0)
		return trace;
	trace_close(trace);
	return NULL;
}
