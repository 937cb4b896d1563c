#include "patch/edge_counters.h"

const struct edge_counter *edge_counter_at(const struct rewriter *rewriter, uint32_t at,
                                           enum way way)
{
	for (size_t i = PARTITION_POINT(counter, &rewriter->edge_counters, counter->at < at);
	     i < rewriter->edge_counters.count && rewriter->edge_counters.items[i].at == at; i++)
		if (rewriter->edge_counters.items[i].way == way)
			return &rewriter->edge_counters.items[i];
	return NULL;
}

void write_edge_counter(struct edit *edit, const struct edge_counter *counter,
                        refusal_list *refusals)
{
	if (!counter)
		return;
	note_origin(edit, counter->code.origin, 0);

	struct counter_refusal refusal = { put_edge_counter(edit, &counter->code), &counter->code };
	edit->failed |= !ARRAY_PUSH(refusals, refusal);
}

void write_refusals(struct edit *edit, const refusal_list *refusals)
{
	FOR_EACH(refusal, refusals) {
		aim_at_trampoline(edit, refusal->exit.refusal, area_size(edit));
		note_origin(edit, refusal->code->origin, refusal->exit.pushed);
		put_counting_call(edit, refusal->code, refusal->exit.pushed,
		                  shared_site(edit, SITE_EDGE));
		aim_at_trampoline(edit, put_jump(edit), refusal->exit.resumption);
	}
}
