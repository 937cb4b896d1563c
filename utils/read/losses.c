/* Describes in sentences what is missing from a trace. */
#include <inttypes.h>

#include "base/units.h"
#include "read/trace.h"
#include "read/trace_private.h"

enum {
	LISTED_STRETCHES = 5,
};

static void put_time_range(struct buffer *text, uint64_t from, uint64_t to)
{
	buffer_put_text(text, "from ");
	put_timestamp(text, from);
	buffer_put_text(text, " to ");
	put_timestamp(text, to);
}

void put_coverage(struct buffer *text, const struct trace *trace)
{
	uint64_t from = trace->first_time;
	size_t count = 0;

	for (size_t i = 0; i <= trace->dropped.count; i++) {
		const struct dropped_stretch *next =
			i < trace->dropped.count ? &trace->dropped.items[i] : NULL;
		uint64_t to = next ? MIN(next->from, trace->last_time) : trace->last_time;

		if (from < to && count++ < LISTED_STRETCHES) {
			buffer_put_text(text, count > 1 ? ", " : "");
			put_time_range(text, from, to);
		}
		from = next ? MAX(from, next->to) : from;
	}
	if (count > LISTED_STRETCHES)
		buffer_printf(text, " and %zu more stretches", count - LISTED_STRETCHES);
	if (!count)
		buffer_put_text(text, "no stretch of time");
}

static void tell_of_gap(const struct trace *trace, const struct trace_task *task,
                        const struct chunk *damaged, uint64_t from, uint64_t to, loss_listener tell,
                        void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!damaged && trace_dropped_within(trace, from, to))
		return;
	if (damaged)
		buffer_printf(&text, "%s/%s is damaged at byte %" PRIu64 ": ", trace->path,
		              trace->files.items[damaged->file].name, damaged->offset);
	else
		buffer_printf(&text,
		              "a part of %s/" CALLS_FILE_PREFIX "* is missing: ", trace->path);
	buffer_printf(&text, "thread %d lost its %s ", task->record.tid,
	              damaged && damaged->header.kind == BLOCK_STACKS ? "JIT frames" : "calls");
	put_time_range(&text, from, to);
	tell(context, buffer_text(&text));
}

static void tell_of_gaps(const struct trace *trace, const struct trace_task *task,
                         loss_listener tell, void *context)
{
	uint64_t time = task->record.start;
	uint32_t expected = 0;

	FOR_EACH(chunk, &task->chunks) {
		if (chunk->header.sequence != expected)
			tell_of_gap(trace, task, NULL, time, chunk->header.first_time, tell,
			            context);
		if (chunk->is_damaged)
			tell_of_gap(trace, task, chunk, chunk->header.first_time,
			            chunk->header.last_time, tell, context);
		expected = chunk->header.sequence + 1;
		time = chunk->header.last_time;
	}
	FOR_EACH(block, &task->stack_blocks)
		if (block->is_damaged)
			tell_of_gap(trace, task, block, block->header.first_time,
			            block->header.last_time, tell, context);
	if (expected < task->record.chunk_count && !trace->is_being_recorded)
		tell_of_gap(trace, task, NULL, time, task->record.end, tell, context);
}

static void tell_of_coverage(const struct trace *trace, loss_listener tell, void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "%s covers only a part of the run, because of %s: ", trace->path,
	              trace->dropped.items[0].reason);
	put_coverage(&text, trace);
	tell(context, buffer_text(&text));
}

static void tell_of_missing_end(const struct trace *trace, loss_listener tell, void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(
		&text,
		trace->is_being_recorded
			? "%s is still being recorded, and so is incomplete. Calls after "
			: "%s is incomplete: its recorder was killed, lost its connection, or "
			  "ran out of disk. Calls after ",
		trace->path);
	put_timestamp(&text, trace->last_time);
	buffer_put_text(&text, " are missing, and other threads' may end sooner");
	tell(context, buffer_text(&text));
}

struct member_losses {
	struct member_loss {
		const char *sentence;
		const struct trace_member *first;
		size_t count;
	} next;
	ARRAY(struct member_loss) list;
	struct string_map positions; /* in the list, plus 1 */
	struct pool pool;
	loss_listener tell;
	void *context;
};

static void note_loss(void *context, const char *sentence)
{
	struct member_losses *losses = context;
	uint64_t position = string_map_get(&losses->positions, sentence);

	if (position)
		losses->list.items[position - 1].count++;
	else if (!(losses->next.sentence = pool_string(&losses->pool, sentence)) ||
	         !ARRAY_PUSH(&losses->list, losses->next))
		losses->tell(losses->context, sentence);
	else
		string_map_set(&losses->positions, losses->next.sentence, losses->list.count);
}

/* What many members say alike is said once. */
static void tell_of_members(const struct trace *trace, loss_listener tell, void *context)
{
	struct member_losses losses = { .next.count = 1, .tell = tell, .context = context };

	FOR_EACH(member, &trace->members) {
		losses.next.first = member;
		trace_report_losses(member->trace, note_loss, &losses);
	}
	FOR_EACH(loss, &losses.list) {
		AUTO_BUFFER struct buffer text = { 0 };

		if (loss->count > 1)
			buffer_printf(&text, "in %s and %zu more: ", loss->first->label,
			              loss->count - 1);
		else if (!strstr(loss->sentence, loss->first->trace->path))
			buffer_printf(&text, "in %s: ", loss->first->label);
		buffer_put_text(&text, loss->sentence);
		tell(context, buffer_text(&text));
	}
	free(losses.list.items);
	string_map_free(&losses.positions);
	pool_free(&losses.pool);
}

void trace_report_losses(const struct trace *trace, loss_listener tell, void *context)
{
	if (is_merged(trace)) {
		tell_of_members(trace, tell, context);
		return;
	}
	FOR_EACH(warning, &trace->warnings)
		tell(context, *warning);
	FOR_EACH(task, &trace->tasks)
		tell_of_gaps(trace, task, tell, context);
	if (trace->dropped.count)
		tell_of_coverage(trace, tell, context);
	if (!trace->is_complete)
		tell_of_missing_end(trace, tell, context);
}
