#include "consume/consumer.h"

enum {
	KEPT_TOGGLES = 1 << 15
};

void consumer_shared_free(struct consumer_shared *shared)
{
	pseudo_functions_free(&shared->functions);
	free(shared->names.entries);
	drop_fork_snapshots(&shared->forks);
	free(shared->forks.items);
	free(shared->toggles.items);
	free(shared->watched.consumers.items);
}

bool consumer_begin(struct consumer *consumer, struct stack_space *space, bool is_filtered,
                    uint64_t stack_low, uint64_t stack_high)
{
	struct planner *planner = consumer->shared->planner;
	struct nest *nest = &consumer->nest;

	consumer->names = (struct address_names){ .image = consumer->image,
		                                  .modules_lock = &consumer->shared->modules_lock };
	nest->record_filter.planner = planner;
	nest->record_filter.is_filtered = is_filtered;
	nest->record_filter.news = &consumer->shared->news;
	if (!nest_begin(nest, space, planner->trace, &consumer->record, stack_low, stack_high))
		return false;
	write_task(planner->trace, &consumer->record);
	return true;
}

void consumer_end(struct consumer *consumer, uint64_t process_end)
{
	const struct wait *wait = &consumer->waits.open.wait;

	/* A thread that dies in a wait has waited until now, unless the kernel has told better. */
	if (wait->operation && !process_end && consumer->nest.time <= wait->start)
		process_end = clock_now(consumer->shared->clock);
	store_waits(consumer, MAX(process_end, consumer->nest.time));
	wait_log_free(&consumer->waits);
	flush_heap(&consumer->heap, consumer->shared->planner->trace, &consumer->record);
	heap_writer_free(&consumer->heap);
	nest_end(&consumer->nest, process_end);
	consumer->record.end = consumer->nest.time;
	consumer->record.chunk_count = consumer->nest.record_filter.writer.header.sequence;
	write_task_end(consumer->shared->planner->trace, &consumer->record);
	buffer_free(&consumer->fields);
	weights_free(&consumer->weights);
	end_polls(consumer);
	free(consumer->samples.items);
	free(consumer->judge);
	address_names_free(&consumer->names);
}

/* A thread's kernel events may be stored long after they happened, so the toggles are kept. */
void note_toggle(struct consumer_shared *shared, bool is_off, uint64_t time)
{
	struct tracing_toggle *toggles = shared->toggles.items;

	if (shared->toggles.count == 2 * KEPT_TOGGLES) {
		shared->was_off = toggles[KEPT_TOGGLES - 1].is_off;
		memcpy(toggles, toggles + KEPT_TOGGLES, KEPT_TOGGLES * sizeof(*toggles));
		shared->toggles.count = KEPT_TOGGLES;
	}
	if (!ARRAY_PUSH(&shared->toggles, (struct tracing_toggle){ 0 }))
		return;

	/* The rings are read one after the other. */
	struct tracing_toggle *place = &ARRAY_LAST(&shared->toggles);
	for (; place > shared->toggles.items && place[-1].time > time; place--)
		*place = place[-1];
	*place = (struct tracing_toggle){ time, is_off };
}

uint32_t event_tag(const struct consumer_shared *shared, uint32_t function, uint64_t time)
{
	bool was_off = was_off_at(&shared->toggles, time, shared->was_off);

	return function << TAG_ID_SHIFT | (was_off ? TAG_WHILE_OFF : 0);
}

void put_event(struct consumer *consumer, const struct ring_message *note, uint32_t function)
{
	put_instant(&consumer->nest,
	            tag_for(note, function) | event_tag(consumer->shared, function, note->time),
	            note->time, encoded_fields(consumer));
}
