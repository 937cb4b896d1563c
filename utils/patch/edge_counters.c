#include "patch/edge_counters.h"

const struct edge_counter *edge_counter_at(struct counter_writer *writer, uint32_t at, enum way way)
{
	const struct edge_counter *counters = writer->rewriter->edge_counters.items;
	size_t count = writer->rewriter->edge_counters.count;

	while (writer->next < count && counters[writer->next].at < at)
		writer->next++;
	for (size_t i = writer->next; i < count && counters[i].at == at; i++)
		if (counters[i].way == way)
			return &counters[i];
	return NULL;
}

void write_edge_counter(struct counter_writer *writer, const struct edge_counter *counter)
{
	struct edit *edit = writer->rewriter->edit;

	if (!counter)
		return;
	note_origin(edit, counter->code.origin, 0);

	struct counter_refusal refusal = { put_edge_counter(edit, &counter->code), &counter->code };
	edit->failed |= !ARRAY_PUSH(&writer->refusals, refusal);
}

void finish_edge_counters(struct counter_writer *writer)
{
	struct edit *edit = writer->rewriter->edit;

	FOR_EACH(refusal, &writer->refusals) {
		aim_at_trampoline(edit, refusal->exit.refusal, area_size(edit));
		note_origin(edit, refusal->code->origin, refusal->exit.pushed);
		put_counting_call(edit, refusal->code, refusal->exit.pushed,
		                  shared_site(edit, SITE_EDGE));
		aim_at_trampoline(edit, put_jump(edit), refusal->exit.resumption);
	}
	free(writer->refusals.items);
}
