/*
 * The one way to read calls. A cursor yields events in batches, with the view's filters applied. It
 * reads either all tasks in order of time, or some spans of chunks, so that the work can be divided
 * among the cores.
 */
#pragma once

#include "read/view.h"

typedef ARRAY(struct chunk_range) span_list;

/* Cuts the view into spans of about `chunks_each` chunks, in order of task and time. */
bool view_spans(const struct view *view, uint32_t chunks_each, span_list *spans);

/* NULL when memory runs out. */
struct cursor *cursor_open(const struct view *view, const struct chunk_range *spans, size_t count);
struct cursor *cursor_open_all(const struct view *view);
void cursor_close(struct cursor *cursor);

struct batch {
	const struct event *begin, *end;
};

/* The batch stays valid until the next call. False at the end, or when memory has run out. */
bool cursor_read(struct cursor *cursor, struct batch *batch);
bool cursor_has_failed(const struct cursor *cursor);

/*
 * Reads the whole view on all cores. All batches of one span go, in order, to one `worker`, which
 * is below worker_count(). The events of a span nest, but the spans come in no particular order.
 */
int read_in_parallel(const struct view *view,
                     bool (*take)(void *context, unsigned worker, const struct batch *batch),
                     void *context, struct error *error);

/* The same, of some of the view's spans. False when memory runs out. */
bool read_spans(const struct view *view, const span_list *spans,
                bool (*take)(void *context, unsigned worker, const struct batch *batch),
                void *context);

/* The same, of view_digested(). */
int read_digested(const struct view *view, const struct digest_request *request,
                  bool (*take)(void *context, unsigned worker, const struct batch *batch),
                  void *context, struct error *error);
