#include "record/events/samples.h"

#include "consume/stalls.h"
#include "record/events/sample_place.h"
#include "record/jit/jit.h"
#include "record/recorder.h"

struct collection {
	struct recorder *recorder;
	int64_t skew;  /* see clock_skew() */
	bool has_skew; /* once there is a sample */
};

static void write_fact(struct recorder *recorder, const char *value)
{
	write_info(recorder->trace, (const char *[]){ SAMPLES_FACT, value }, 1);
}

void start_sampling(struct recorder *recorder, const pid_list *tids)
{
	const struct record_settings *settings = recorder->settings;
	AUTO_BUFFER struct buffer refusal = { 0 };

	if (settings->events.omits_defaults) {
		write_fact(recorder, "left out by --no-event");
		jit_start(recorder, tids, "--no-event leaves them out");
		return;
	}

	int cause =
		samples_start(&recorder->kernel.sampler, settings->clock, tids, !settings->budget);
	if (cause)
		put_perf_refusal(&refusal, cause, 2);
	write_fact(recorder, cause ? buffer_text(&refusal) : "yes");
	jit_start(recorder, tids, cause ? buffer_text(&refusal) : NULL);
}

static bool is_in_ordered_hooks(const struct task *task, uint64_t address)
{
	struct runtime_code hooks = task->recorder->arena.header->ordered_hooks;

	return address - (task->consumer.resident - hooks.below_resident) < hooks.size;
}

static void add_time(uint64_t *sum, uint64_t time)
{
	__atomic_store_n(sum, *sum + time, __ATOMIC_RELAXED);
}

static void store_sample(const struct collection *collection, const struct task *task,
                         const struct perf_record *record, struct code_place place)
{
	struct recorder *recorder = collection->recorder;
	uint32_t module = place.module ? place.module->trace_id : 0;
	struct trace_sample sample = {
		.time = record->time + (uint64_t)collection->skew,
		.period = (uint32_t)sample_period(record),
		.task = task->owner.tid == record->tid ? task->consumer.record.id : 0,
		.tid = record->tid,
		.place = place.is_in_hooks ? SAMPLE_IN_HOOKS
		         : module          ? SAMPLE_IN_MODULE + module - 1
		                           : SAMPLE_IN_NO_MODULE,
		.offset = place.offset,
		.was_filtered = recorder->is_filtered,
	};

	write_sample(&recorder->samples, recorder->trace, sample);
}

/* The unhooked code of a library is nearly always reached by a library call. */
static uint32_t function_at(struct code_place place)
{
	if (place.is_in_hooks || !place.module)
		return 0;
	return place.function || place.module->is_executable ? place.function : ANY_LIBRARY_CALL;
}

static void take_record(void *context, const struct perf_record *sample)
{
	struct collection *collection = context;
	struct recorder *recorder = collection->recorder;
	struct sample_totals *totals = &recorder->consumers.samples;
	uint64_t period = sample_period(sample);
	struct task *task = period ? sampled_task(recorder, sample) : NULL;

	if (!task)
		return;
	if (!collection->has_skew)
		collection->skew = clock_skew(&recorder->clock);
	collection->has_skew = true;

	struct code_place place = sampled_place(task, sample->address);
	if (is_jit_code(task, sample->address, place))
		jit_note_sample(recorder, task, period);
	/* The sums are for the calls that are recorded. */
	if (place.function && recorder->planner.functions.items[place.function].descent) {
		recorder->repatch_state.budget.time_in_counters += place.is_in_hooks ? period : 0;
		store_sample(collection, task, sample, place);
		return;
	}
	add_time(&totals->all, period);
	if (place.is_in_hooks && (place.module || is_in_ordered_hooks(task, sample->address)))
		add_time(&totals->in_trampolines, period);
	if (place.is_in_hooks)
		add_time(&totals->in_hooks, period);
	if (place.function)
		add_time(&recorder->planner.functions.items[place.function].sampled_time,
		         place.is_in_hooks ? period / HOOK_SAMPLES_PER_OWN : period);
	if (recorder->consumers.has_ordered_calls && task->owner.tid == sample->tid &&
	    task->consumer.nest.space)
		note_sample(&task->consumer, sample->time + (uint64_t)collection->skew,
		            function_at(place));
	store_sample(collection, task, sample, place);
}

void collect_samples(struct recorder *recorder, uint64_t now)
{
	struct collection collection = { .recorder = recorder };
	struct perf *perf = &recorder->kernel.sampler.perf;
	bool had_lost = perf->lost_until;

	perf_collect(perf, now, take_record, &collection);
	recorder->consumers.samples.collected_until = perf->buffers.count ? now : 0;
	if (perf->lost_until && !had_lost)
		write_fact(recorder, SOME_SAMPLES_LOST);
	jit_collect(recorder, now);
	tend_samples(&recorder->samples, recorder->trace, now);
}
