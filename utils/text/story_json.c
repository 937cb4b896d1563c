/* The stories as JSON. No part is folded. */
#include <inttypes.h>

#include "analysis/call_lookup.h"
#include "text/call_text.h"
#include "text/json.h"
#include "text/story.h"
#include "text/wait_text.h"

struct writer {
	struct buffer *out;
	struct view *view;
	const struct explanation *explanation;
	uint64_t time;
};

static void put_task(const struct writer *writer, uint32_t index)
{
	const struct trace_task *task = view_task(writer->view, index);

	buffer_printf(writer->out, "\"tid\": %d, \"pid\": %d, \"thread\": ", task->record.tid,
	              task->record.pid);
	put_json_text(writer->out, task_name_at(task, writer->time));
}

static void put_stack(const struct writer *writer, uint32_t path)
{
	buffer_put_text(writer->out, ", \"stack\": [");
	put_path_frames(writer->out, writer->view, &writer->explanation->stories.paths, path);
	buffer_put_byte(writer->out, ']');
}

static void put_waker(const struct writer *writer, const struct part *part)
{
	buffer_put_text(writer->out, ", \"waker\": ");
	if (!is_thread(&part->waker)) {
		buffer_put_text(writer->out,
		                part->waker.kind == WAKER_UNKNOWN ? "\"unknown\"" : "null");
		return;
	}
	buffer_put_byte(writer->out, '{');
	put_task(writer, part->waker.task);
	buffer_printf(writer->out, ", \"action\": \"%s\", \"guess\": %s",
	              waker_action(&part->waker, part->cause),
	              part->waker.is_guess ? "true" : "false");
	put_stack(writer, part->waker_path);
	buffer_put_byte(writer->out, '}');
}

static void put_wait_members(const struct writer *writer, const struct part *part)
{
	AUTO_BUFFER struct buffer name = { 0 };

	put_object_name(&name, writer->view,
	                awaited_object(&writer->explanation->causes.index, part->task, part->wait));
	buffer_printf(writer->out,
	              ", \"cause\": \"%s\", \"operation\": \"%s\", \"count\": %" PRIu64
	              ", \"bytes\": %" PRIu64 ", \"unfinished\": %s, \"object\": ",
	              cause_names[part->cause], operation_name(part->wait->operation), part->count,
	              part->bytes, part->wait->flags & WAIT_UNFINISHED ? "true" : "false");
	put_json_text(writer->out, buffer_text(&name));
	buffer_put_text(writer->out, ", \"kernel_place\": ");
	put_json_text(writer->out,
	              kernel_place_of(&writer->explanation->causes.index.table, part->wait));
	put_waker(writer, part);
}

static void put_parts(const struct writer *writer, const struct part *parent)
{
	static const char *const kinds[] = {
		[PART_RUNNING] = "cpu",         [PART_HOOKS] = "hooks",
		[PART_PREEMPTED] = "preempted", [PART_ASLEEP] = "asleep",
		[PART_WAIT] = "wait",           [PART_WAKING_UP] = "waking up",
		[PART_DEADLOCK] = "deadlock",   [PART_UNFOLLOWED] = "unknown",
	};
	const struct part *parts = writer->explanation->stories.parts.items;
	struct buffer *out = writer->out;

	buffer_put_text(out, ", \"parts\": [");
	for (uint32_t at = parent->first_child; at; at = parts[at].next_sibling) {
		const struct part *part = &parts[at];

		buffer_printf(out, "%s\n {\"kind\": \"%s\", \"time_ns\": %" PRIu64 ", ",
		              at == parent->first_child ? "" : ",", kinds[part->kind], part->time);
		put_task(writer, part->task);
		if (part->kind == PART_RUNNING) {
			buffer_put_text(out, ", \"function\": ");
			put_json_text(out, part->function ? view_name(writer->view, part->function)
			                                  : "");
		}
		if (part->kind == PART_WAIT || part->kind == PART_ASLEEP)
			put_stack(writer, part->path);
		if (part->kind == PART_WAIT) {
			put_wait_members(writer, part);
			put_parts(writer, part);
		}
		buffer_put_byte(out, '}');
	}
	buffer_put_byte(out, ']');
}

static void put_stories(struct writer *writer, size_t first, size_t count)
{
	static const char *const subjects[] = { [SUBJECT_CALL] = "call",
		                                [SUBJECT_WAIT] = "wait",
		                                [SUBJECT_TURN] = "turn",
		                                [SUBJECT_THREAD] = "thread" };
	const struct explanation *explanation = writer->explanation;
	struct buffer *out = writer->out;

	buffer_put_text(out, "\"stories\": [");
	for (size_t at = first; at < first + count; at++) {
		const struct story_request *request = &explanation->requests.items[at];
		const struct part *whole = &explanation->stories.parts.items[at + 1];

		writer->time = middle_of(request->from, request->to);
		buffer_printf(out,
		              "%s\n{\"subject\": \"%s\", \"start_ns\": %" PRIu64
		              ", \"time_ns\": %" PRIu64 ", ",
		              at == first ? "" : ",", subjects[explanation->subject], request->from,
		              whole->time);
		put_task(writer, request->task);
		if (explanation->subject == SUBJECT_CALL) {
			buffer_put_text(out, ", \"function\": ");
			put_json_text(out, view_name(writer->view, explanation->exit.function));
		}
		put_stack(writer, whole->path);
		put_parts(writer, whole);
		buffer_put_byte(out, '}');
	}
	buffer_put_text(out, "\n]");
}

void put_stories_json(struct buffer *out, struct view *view, const struct explanation *explanation)
{
	struct writer writer = { out, view, explanation, UINT64_MAX };

	buffer_put_byte(out, '{');
	if (!explanation->lists_loops) {
		put_stories(&writer, 0, explanation->requests.count);
		buffer_put_text(out, "}\n");
		return;
	}
	buffer_put_text(out, "\"loops\": [");
	FOR_EACH(loop, &explanation->loops) {
		buffer_put_text(out, loop == explanation->loops.items ? "\n{" : ",\n{");
		put_task(&writer, loop->task);
		buffer_printf(out, ", \"turns\": %" PRIu64 ", \"busy_ns\": %" PRIu64 ", ",
		              loop->turns, loop->busy);
		put_stories(&writer, loop->first_request, loop->request_count);
		buffer_put_byte(out, '}');
	}
	buffer_put_text(out, "\n]}\n");
}
