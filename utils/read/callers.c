#include "read/callers.h"

#include "read/decoder.h"
#include "read/jit/weaver.h"

static bool follow(struct follower *follower, struct trace *trace, const struct event *entry)
{
	const struct trace_task *task = &trace->tasks.items[entry->task];
	struct chunk_range span = { entry->task, 0, (uint32_t)task->chunks.count };

	while (span.first_chunk + 1 < span.end_chunk &&
	       task->chunks.items[span.first_chunk].header.last_time < entry->time)
		span.first_chunk++;
	decoder_free(follower->decoder);
	follower->decoder =
		(has_stack_samples(task) ? woven_decoder_create : decoder_create)(trace, span);
	follower->task = entry->task;
	follower->next = follower->events.count = 0;
	return follower->decoder != NULL;
}

bool find_callers(struct caller_finder *finder, struct trace *trace, const struct event *entry,
                  struct callers *callers)
{
	struct follower *follower = &finder->followers[entry->task % FOLLOWED_TASKS];

	*callers = (struct callers){ 0 };
	if ((!follower->decoder || follower->task != entry->task) &&
	    !follow(follower, trace, entry))
		return false;
	for (;;) {
		if (follower->next == follower->events.count) {
			follower->next = 0;
			if (!decoder_read(follower->decoder, &follower->events))
				return false;
		}
		if (!follower->events.count ||
		    follower->events.items[follower->next].time > entry->time)
			return true;

		const struct event *event = &follower->events.items[follower->next++];
		if (event->kind != EVENT_ENTRY)
			continue;
		if (!ARRAY_EXTEND(&follower->path, (size_t)event->depth + 1))
			return false;
		follower->path.items[event->depth] = event->function;
		if (event->time == entry->time && event->function == entry->function &&
		    event->start == entry->start) {
			*callers = (struct callers){ follower->path.items, event->depth };
			return true;
		}
	}
}

void caller_finder_free(struct caller_finder *finder)
{
	for (struct follower *follower = finder->followers;
	     follower < finder->followers + FOLLOWED_TASKS; follower++) {
		decoder_free(follower->decoder);
		free(follower->events.items);
		free(follower->path.items);
	}
}
