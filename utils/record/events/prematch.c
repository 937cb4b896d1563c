#include "record/events/prematch.h"

#include "consume/kernel_events.h"
#include "consume/probe_events.h"
#include "record/recorder.h"

static void prematch_kernel(struct recorder *recorder)
{
	const struct kernel *kernel = &recorder->kernel;
	struct filter *filter = recorder->planner.settings.filter;
	char name[SYSTEM_CALL_NAME_SIZE];

	for (uint32_t number = 0; kernel->entry_id && number <= MAX_SYSTEM_CALLS; number++) {
		name_system_call(name, number);
		prematch_pseudo_function(filter, name, TRACE_SYSTEM_CALL);
	}
	if (kernel->entry_id)
		prematch_pseudo_function(filter, PAGE_FAULT_NAME, TRACE_EVENT);
	for (size_t i = 0; kernel->graph.pipes.count && i < kernel->symbols.all.count; i++)
		prematch_pseudo_function(filter, kernel->symbols.all.items[i].name,
		                         TRACE_SYSTEM_CALL | TRACE_IN_KERNEL);
	FOR_EACH(tracepoint, &kernel->tracepoints)
		prematch_pseudo_function(filter, tracepoint->name, TRACE_EVENT);
}

static void prematch_defaults(struct recorder *recorder)
{
	if (!recorder->kernel.perf.buffers.count)
		return;
	for (enum kernel_event_kind kind = 0; kind < KERNEL_TRACEPOINT; kind++)
		if (!(recorder->consumers.omitted_kernel_events >> kind & 1))
			prematch_pseudo_function(recorder->planner.settings.filter,
			                         kernel_event_kinds[kind].name,
			                         kernel_event_kinds[kind].flags);
}

void events_prematch_probes(struct recorder *recorder, size_t first, size_t count)
{
	AUTO_BUFFER struct buffer name = { 0 };

	for (size_t i = first; i < first + count; i++) {
		name.size = 0;
		put_probe_name(&name, &recorder->planner.probes.items[i]);
		prematch_pseudo_function(recorder->planner.settings.filter, buffer_text(&name),
		                         TRACE_EVENT);
	}
}

void events_prematch(struct recorder *recorder)
{
	if (!(recorder->planner.settings.filter->actions & (ACTION_FILTER | ACTION_CALLER)))
		return;
	prematch_kernel(recorder);
	prematch_defaults(recorder);
	events_prematch_probes(recorder, 0, recorder->planner.probes.count);
}
