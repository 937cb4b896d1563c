#include "call_page.h"

struct builder {
	struct call_page *page;
	struct page_limits limits;
	uint32_t innermost;
	size_t ignored; /* open calls that were entered too late */
};

static uint32_t keep_values(struct call_page *page, const struct event *event, uint16_t *size)
{
	size_t position = page->values.size;

	*size = event->values && position < UINT32_MAX ? (uint16_t)event->values_size : 0;
	buffer_put(&page->values, event->values, *size);
	return (uint32_t)position;
}

static bool take_entry(struct builder *builder, const struct event *event)
{
	struct call_page *page = builder->page;
	bool is_gap = event->kind == EVENT_GAP;
	bool is_earlier = (event->flags & EVENT_SEAM) && !builder->limits.is_first;

	if (!is_earlier &&
	    (event->time > builder->limits.to || (is_gap && event->time < builder->limits.from))) {
		builder->ignored += !is_gap;
		return true;
	}

	struct paged_call call = {
		.start = event->start,
		.entered = event->time,
		.total = is_gap ? event->total : 0,
		.function = event->function,
		.depth = event->depth,
		.stack = event->stack,
		.parent = builder->innermost,
		.after = (uint32_t)page->calls.count + 1,
		.kind = event->kind,
		.entry_flags = event->flags,
	};
	call.arguments = keep_values(page, event, &call.arguments_size);
	page->earlier_count += is_earlier;
	builder->innermost = is_gap ? builder->innermost : (uint32_t)page->calls.count;
	return ARRAY_PUSH(&page->calls, call);
}

static void take_exit(struct builder *builder, const struct event *event)
{
	struct call_page *page = builder->page;

	if (builder->ignored) {
		builder->ignored--;
		return;
	}

	struct paged_call *call = &page->calls.items[builder->innermost];
	call->left = event->time;
	call->total = event->total;
	call->exit_flags = event->flags;
	call->after = (uint32_t)page->calls.count;
	call->result = keep_values(page, event, &call->result_size);
	if (event->time < builder->limits.from)
		page->calls.count = builder->innermost;
	builder->innermost = call->parent;
}

bool call_page_read(struct call_page *page, const struct view *view, struct chunk_range span,
                    struct page_limits limits)
{
	struct builder builder = { page, limits, NO_CALL, 0 };
	struct cursor *cursor = cursor_open(view, &span, 1);
	bool is_fine = cursor != NULL;

	page->calls.count = page->values.size = page->earlier_count = 0;
	page->is_cut = false;
	for (struct batch batch; is_fine && !page->is_cut && cursor_read(cursor, &batch);) {
		for (const struct event *event = batch.begin; is_fine && event < batch.end;
		     event++) {
			if (event->kind == EVENT_EXIT)
				take_exit(&builder, event);
			else
				is_fine = take_entry(&builder, event);
		}
		page->is_cut = page->calls.count > limits.most_calls;
	}
	is_fine = is_fine && !cursor_has_failed(cursor) && !page->values.failed;
	while (is_fine && builder.innermost != NO_CALL)
		take_exit(&builder, &(struct event){ .time = UINT64_MAX, .flags = EVENT_CLIPPED });
	cursor_close(cursor);
	return is_fine;
}

void call_page_free(struct call_page *page)
{
	free(page->calls.items);
	buffer_free(&page->values);
	*page = (struct call_page){ 0 };
}

struct event paged_event(const struct call_page *page, const struct paged_call *call,
                         enum event_kind kind)
{
	bool is_exit = kind == EVENT_EXIT;
	uint32_t size = is_exit ? call->result_size : call->arguments_size;

	return (struct event){
		.time = is_exit ? call->left : call->entered,
		.start = call->start,
		.total = call->total,
		.values = size ? page->values.data + (is_exit ? call->result : call->arguments)
		               : NULL,
		.values_size = size,
		.function = call->function,
		.depth = call->depth,
		.stack = call->stack,
		.kind = is_exit ? EVENT_EXIT : call->kind,
		.flags = is_exit ? call->exit_flags : call->entry_flags,
	};
}
