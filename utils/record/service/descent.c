#include "record/service/descent.h"

#include "code/arch.h"
#include "consume/frames.h"
#include "record/recorder.h"

#define STORE_INTERVAL (500 * MILLISECOND)

void descent_start(struct recorder *recorder)
{
	struct plan_settings *plan = &recorder->planner.settings;
	bool is_forced = recorder->settings->level == LEVEL_COUNTED;

	plan->has_budget = recorder->settings->budget || is_forced;
	plan->counts_calls =
		plan->has_budget && can_count_calls() && !filter_is_selective(plan->filter);
	plan->counts_all = plan->counts_calls && is_forced;
}

bool may_count(const struct recorder *recorder)
{
	return recorder->planner.settings.counts_calls && !recorder->is_filtered &&
	       !recorder->arena.header->is_off;
}

void move_down(struct recorder *recorder, const id_list *functions, enum descent descent,
               const char *reason)
{
	struct record_result *result = recorder->result;
	bool is_counted = descent == DOWN_TO_COUNTED;

	if (!functions->count)
		return;
	FOR_EACH(id, functions) {
		struct traced_function *function = &recorder->planner.functions.items[*id];

		result->counted_count -= function->descent == DOWN_TO_COUNTED;
		function->descent = (uint8_t)descent;
		if (is_counted && !ARRAY_PUSH(&recorder->repatch_state.descents.counted, *id))
			recorder->diagnostics.is_out_of_memory = true;
	}
	*(is_counted ? &result->counted_count : &result->dropped_count) += functions->count;
	write_descents(recorder->trace, is_counted ? BLOCK_COUNTED_LATER : BLOCK_UNHOOKED_LATER,
	               clock_now(&recorder->clock), reason, functions->items, functions->count);
	planner_follow_tail_calls(&recorder->planner);
	recorder->repatch_state.revision++;
}

uint64_t read_counter(const struct task *task, size_t position)
{
	const uint64_t *counters = ring_counters(task->consumer.ring, task->consumer.capacity);

	return __atomic_load_n(
		&counters[task->recorder->repatch_state.descents.counted.items[position]],
		__ATOMIC_RELAXED);
}

bool extend_readings(struct task *task)
{
	struct recorder *recorder = task->recorder;
	size_t count = recorder->repatch_state.descents.counted.count;

	if (count && !ARRAY_EXTEND(&task->counts.readings, count))
		recorder->diagnostics.is_out_of_memory = true;
	return task->counts.readings.count == count;
}

/* The planner has given these their counters from the start. */
static void note_forced_counters(struct recorder *recorder)
{
	const struct function_table *functions = &recorder->planner.functions;
	struct descents *descents = &recorder->repatch_state.descents;
	id_list ids = { 0 };

	if (descents->known_count == recorder->planner.counter_count)
		return;
	descents->known_count = recorder->planner.counter_count;
	for (uint32_t id = 0; id < functions->count; id++)
		if (functions->items[id].has_counter && !functions->items[id].descent &&
		    may_move_down(&functions->items[id]))
			recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(&ids, id);
	move_down(recorder, &ids, DOWN_TO_COUNTED, "it was only counted, by --level");
	free(ids.items);
}

void store_counts(struct task *task, uint64_t now)
{
	struct recorder *recorder = task->recorder;
	struct descents *descents = &recorder->repatch_state.descents;
	const struct task_record *record = &task->consumer.record;
	AUTO_BUFFER struct buffer body = { 0 };

	if (recorder->planner.settings.counts_all)
		note_forced_counters(recorder);
	if (!extend_readings(task))
		return;
	for (size_t i = 0; i < descents->counted.count; i++) {
		uint64_t count = read_counter(task, i),
			 *stored = &task->counts.readings.items[i].stored;

		if (count <= *stored)
			continue;
		if (!body.size)
			buffer_put_varint(&body, (uint32_t)record->tid);
		PUT_NUMBERS(&body, descents->counted.items[i], count - *stored);
		*stored = count;
	}
	if (body.size)
		write_to_calls(
			recorder->trace,
			&(struct block_header){
				.kind = BLOCK_COUNTS,
				.sequence = descents->sequence++,
				.first_time = MIN(MAX(task->counts.stored_at, record->start), now),
				.last_time = now },
			&body);
	task->counts.stored_at = now;
}

void clear_counters(struct task *task)
{
	const id_list *counted = &task->recorder->repatch_state.descents.counted;
	uint64_t *counters = ring_counters(task->consumer.ring, task->consumer.capacity);

	FOR_EACH(id, counted)
		counters[*id] = 0;
}

static void unhook_counted(struct recorder *recorder)
{
	id_list ids = { 0 };

	FOR_EACH(id, &recorder->repatch_state.descents.counted)
		if (recorder->planner.functions.items[*id].descent == DOWN_TO_COUNTED)
			recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(&ids, *id);
	move_down(recorder, &ids, DOWN_TO_UNHOOKED,
	          "its counter could not follow a filter, or tracing that is off");
	free(ids.items);
}

/* No exit will come for such a call. Left open, it would seem to make its caller's later calls. */
static void end_orphaned_calls(struct nest *nest)
{
	while (stack_depth(nest->stack) && function_of_frame(nest, nest->stack->top)->descent)
		close_frames(nest, stack_depth(nest->stack) - 1, CALL_UNWOUND, nest->time);
}

void descent_tend(struct recorder *recorder, uint64_t now)
{
	struct repatch_state *state = &recorder->repatch_state;
	bool is_due = now >= state->descents.next_store || recorder->consumers.news.wants_snapshot;

	if (!recorder->planner.settings.has_budget)
		return;
	if (recorder->planner.settings.counts_all)
		note_forced_counters(recorder);
	if (recorder->result->counted_count && !may_count(recorder))
		unhook_counted(recorder);
	FOR_EACH(entry, &recorder->tasks.all) {
		struct task *task = *entry;

		if (!task->consumer.nest.space)
			continue;
		if (task->process->revision == state->revision && !state->was_refused)
			end_orphaned_calls(&task->consumer.nest);
		if (is_due)
			store_counts(task, now);
	}
	if (is_due)
		state->descents.next_store = now + STORE_INTERVAL;
}
