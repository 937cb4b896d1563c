#include "read/stream.h"

#include "read/call_filter.h"
#include "read/digest/digest_decoder.h"
#include "read/jit/weaver.h"
#include "read/view_private.h"

enum {
	LEAST_DIGESTED_RANGE = 32 /* chunks */
};

void stream_close(struct stream *stream)
{
	decoder_free(stream->decoder);
	kind_filter_free(&stream->kind_filter);
	call_filter_free(stream->call_filter);
	free(stream->own_view);
	free(stream->window.open.items);
	free(stream->decoded.items);
	free(stream->filtered.items);
	free(stream->merged.items);
	free(stream->clipped.items);
	*stream = (struct stream){ 0 };
}

static struct external_run external_events_in(const struct view *view, struct chunk_range span)
{
	const struct trace_task *task = &view->trace->tasks.items[span.task];
	const struct chunk *chunks = task->chunks.items;

	if (span.task != view->first_task || view->settings.shows_only_system_calls ||
	    (view->settings.hidden.anywhere & kind_bit(KIND_EVENT)))
		return (struct external_run){ 0 };
	return external_run_of(view->trace, span.task,
	                       span.first_chunk ? chunks[span.first_chunk].header.first_time : 0,
	                       span.end_chunk < task->chunks.count
	                               ? chunks[span.end_chunk].header.first_time
	                               : UINT64_MAX);
}

/* The chunks at the ends of a range are slow to digest, so a short range gains nothing. */
static struct decoder *decoder_for(const struct view *view, struct chunk_range span)
{
	struct digest_request request = view->digests;
	uint32_t chunks = view_span_of(view, span.task).end_chunk - span.first_chunk;

	if (has_stack_samples(view_task(view, span.task)))
		return woven_decoder_create(view->trace, span);
	request.edges[0] = view->settings.from;
	request.edges[1] = view->settings.to;
	return view->reads_digests && suits_digests(view->trace, span) &&
	                       (!view_has_range(view) || chunks >= LEAST_DIGESTED_RANGE)
	               ? digest_decoder_create(view->trace, span, &request)
	               : decoder_create(view->trace, span);
}

/* In a merged trace, each member has its own times from which its recorder's filters have held. */
static struct call_filter *call_filter_for(struct stream *stream, const struct view *view)
{
	if (!is_merged(view->trace) || !(view->reached_from || view->kept_from))
		return call_filter_create(view);
	if (!(stream->own_view = view_variant(view, 0)))
		return NULL;

	const struct trace_member *member = origin_of_task(view->trace, stream->span.task).member;
	stream->own_view->reached_from = merged_time(member, member->trace->run.filter_since);
	stream->own_view->kept_from = merged_time(member, member->trace->run.caller_filter_since);
	return call_filter_create(stream->own_view);
}

static bool stream_open(struct stream *stream, const struct view *view)
{
	/*
	 * Read on to the end of the task, since only later events may show whether a call in the
	 * range is kept.
	 */
	if (stream->span.end_chunk == view_span_of(view, stream->span.task).end_chunk)
		stream->span.end_chunk =
			(uint32_t)view->trace->tasks.items[stream->span.task].chunks.count;
	stream->decoder = decoder_for(view, stream->span);
	if (stream->decoder)
		decoder_report_to(stream->decoder, view->settings.progress);
	stream->kind_filter =
		(struct kind_filter){ .trace = view->trace, .hidden = view->settings.hidden };
	stream->call_filter = view->needs_call_filter ? call_filter_for(stream, view) : NULL;
	stream->external = external_events_in(view, stream->span);
	stream->window =
		(struct window){ .from = view->settings.from,
		                 .to = view->settings.to ? view->settings.to : UINT64_MAX };
	return stream->decoder && (stream->call_filter || !view->needs_call_filter);
}

/* Ends the stream once nothing that is still to come, or held back, can be in the range. */
static bool check_range(struct stream *stream, const struct view *view)
{
	uint64_t now, held_since = UINT64_MAX;
	const struct call_stack *running =
		view->settings.to ? decoder_stack(stream->decoder, &now) : NULL;

	if (!running || now <= view->settings.to)
		return true;
	if (stream->call_filter && !call_filter_catch_up(stream->call_filter, running, now,
	                                                 &held_since, &stream->filtered))
		return false;
	stream->has_ended |= held_since > view->settings.to;
	return true;
}

/* NULL when memory runs out. */
static const event_list *next_events(struct stream *stream, const struct view *view)
{
	const event_list *events = stream->call_filter ? &stream->filtered : &stream->decoded;

	if (!decoder_read(stream->decoder, &stream->decoded))
		return NULL;
	stream->has_ended = !stream->decoded.count;
	if (view_has_range(view) && view->trace->counts.untimed)
		window_watch_pauses(&stream->window, &stream->decoded);
	if (!kind_filter_pass(&stream->kind_filter, &stream->decoded) ||
	    (stream->call_filter &&
	     !call_filter_pass(stream->call_filter, &stream->decoded, &stream->filtered)) ||
	    !check_range(stream, view))
		return NULL;
	if (stream->external.next != stream->external.end) {
		if (!merge_external_events(&stream->external, events, stream->has_ended,
		                           &stream->merged))
			return NULL;
		events = &stream->merged;
	}
	if (!view_has_range(view))
		return events;
	if (!window_pass(&stream->window, events, &stream->clipped) ||
	    (stream->has_ended && !window_end(&stream->window, &stream->clipped)))
		return NULL;
	stream->has_ended |= stream->window.has_ended;
	return &stream->clipped;
}

bool stream_fill(struct stream *stream, const struct view *view)
{
	if (!stream->decoder && !stream_open(stream, view))
		return false;
	while (stream->next == stream->end && !stream->has_ended) {
		const event_list *events = progress_is_cancelled(view->settings.progress)
		                                   ? NULL
		                                   : next_events(stream, view);

		if (!events)
			return false;
		stream->next = events->items;
		stream->end = events->count ? events->items + events->count : events->items;
	}
	return true;
}
