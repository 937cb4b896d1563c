#include "record/hook_cost.h"

#include <stdio.h>

#include "record/recorder.h"

#define ENOUGH_SAMPLED_TIME (50 * SLOW_SAMPLE_PERIOD)

/*
 * The runtime times an empty function in a loop, where every cache and predictor is warm. In a
 * large program the hooks take several times as long. Returns that factor, or 0 if the samples
 * cannot tell: under a filter they also hold the hooks of calls that nobody has counted. Untimed
 * calls stay in their trampolines, where a timed one spends little of its cost.
 */
static double sampled_factor(const struct recorder *recorder, double timed_cost)
{
	const struct sample_totals *samples = &recorder->consumers.samples;
	const struct trace_writer *trace = recorder->trace;
	uint64_t time = samples->in_hooks - (trace->untimed_count ? samples->in_trampolines : 0);
	uint64_t calls = trace->call_count - MIN(trace->untimed_count / 2, trace->call_count);

	return time >= ENOUGH_SAMPLED_TIME && calls && !recorder->is_filtered
	               ? (double)time / (double)calls / timed_cost
	               : 0;
}

static void write_hook_share(const struct recorder *recorder)
{
	const struct sample_totals *totals = &recorder->consumers.samples;
	char share[64];

	if (totals->all < ENOUGH_SAMPLED_TIME)
		return;
	snprintf(share, sizeof(share), "%.0f%% of the time in user mode, by samples",
	         (double)totals->in_hooks * 100 / (double)totals->all);
	write_info(recorder->trace, (const char *[]){ "time in hooks", share }, 1);
}

void write_hook_cost(struct recorder *recorder)
{
	struct hook_cost ticks = recorder->arena.header->hook_cost;
	double inside = clock_length_of(&recorder->clock, ticks.inside) / HOOK_COST_CALLS;
	double outside = clock_length_of(&recorder->clock, ticks.outside) / HOOK_COST_CALLS;
	char inside_text[32], outside_text[32];

	write_hook_share(recorder);
	if (!ticks.outside || recorder->diagnostics.is_scribbled)
		return;

	double factor = sampled_factor(recorder, inside + outside);
	snprintf(inside_text, sizeof(inside_text), "%.1f ns", factor ? inside * factor : inside);
	snprintf(outside_text, sizeof(outside_text), "%.1f ns",
	         factor ? outside * factor : outside);
	write_info(recorder->trace,
	           (const char *[]){ "hook cost inside", inside_text, "hook cost outside",
	                             outside_text, "hook cost from",
	                             factor ? "samples" : "timing an empty function" },
	           3);
}
