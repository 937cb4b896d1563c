#include "call_log.h"

#include "browser.h"

enum {
	MAX_KNOWN_CALLS = 4096,
	MAX_KNOWN_STARTS = 8 << 20,
};

static row_id row_at(uint32_t chunk, size_t position)
{
	return (row_id)chunk << 32 | position;
}

static uint32_t chunk_of(row_id row)
{
	return (uint32_t)(row >> 32);
}

void call_log_open(struct call_log *log, struct browser *browser, uint32_t task,
                   const struct call_page *whole)
{
	*log = (struct call_log){ .browser = browser, .whole = whole };
	log->span = whole ? (struct chunk_range){ task, 0, 1 } : view_span_of(browser->view, task);
}

static void forget_calls(struct call_log *log)
{
	map_free(&log->known_calls);
	pool_free(&log->values);
	log->calls.count = 0;
}

void call_log_close(struct call_log *log)
{
	for (size_t i = 0; i < CACHED_PAGES; i++)
		call_page_free(&log->cache[i].page);
	forget_calls(log);
	map_free(&log->empty_chunks);
	map_free(&log->probed_chunks);
	free(log->starts.items);
	free(log->calls.items);
	*log = (struct call_log){ 0 };
}

/* The pages apply the range themselves, so that calls at its ends keep their whole time. */
static struct view *without_range(const struct call_log *log)
{
	return view_variant(log->browser->view, VIEW_NO_PROGRESS | VIEW_FROM_START | VIEW_TO_END);
}

/* Returns an empty page when memory runs out. */
static const struct call_page *page_of(struct call_log *log, uint32_t chunk)
{
	const struct view_settings *settings = view_settings(log->browser->view);
	struct cached_page *oldest = log->cache;

	if (log->whole)
		return log->whole;
	for (struct cached_page *cached = log->cache; cached < log->cache + CACHED_PAGES;
	     cached++) {
		if (cached->last_use && cached->chunk == chunk) {
			cached->last_use = ++log->uses;
			return &cached->page;
		}
		oldest = cached->last_use < oldest->last_use ? cached : oldest;
	}

	AUTO_FREE struct view *view = without_range(log);
	struct page_limits limits = { settings->from, settings->to ? settings->to : UINT64_MAX,
		                      chunk == log->span.first_chunk, SIZE_MAX };
	if (!view ||
	    !call_page_read(&oldest->page, view,
	                    (struct chunk_range){ log->span.task, chunk, chunk + 1 }, limits)) {
		call_page_free(&oldest->page);
		browser_say(log->browser, "Out of memory");
	}
	oldest->chunk = chunk;
	oldest->last_use = ++log->uses;
	return &oldest->page;
}

/* The page stays valid until a few others have been used. */
static struct paged_call call_at(struct call_log *log, row_id row, const struct call_page **page)
{
	*page = page_of(log, chunk_of(row));
	return (uint32_t)row < (*page)->calls.count
	               ? (*page)->calls.items[(uint32_t)row]
	               : (struct paged_call){ .kind = EVENT_GAP,
		                              .parent = NO_CALL,
		                              .after = (uint32_t)row + 1 };
}

/*
 * Decodes only the calls that are open at the chunk's start. Returns their position in `starts`, or
 * 0.
 */
static size_t open_calls_of(struct call_log *log, uint32_t chunk)
{
	size_t first = map_get(&log->probed_chunks, chunk);

	if (first)
		return first;
	if (log->starts.count > MAX_KNOWN_STARTS) {
		map_free(&log->probed_chunks);
		log->starts.count = 0;
	}

	AUTO_FREE struct view *view = without_range(log);
	struct cursor *cursor =
		view ? cursor_open(view, &(struct chunk_range){ log->span.task, chunk, chunk + 1 },
	                           1)
		     : NULL;
	bool wants_more = cursor && ARRAY_PUSH(&log->starts, 0);

	first = wants_more ? log->starts.count : 0;
	for (struct batch batch; wants_more && cursor_read(cursor, &batch);)
		for (const struct event *event = batch.begin; wants_more && event < batch.end;
		     event++)
			wants_more = event->kind == EVENT_ENTRY && (event->flags & EVENT_SEAM) &&
			             ARRAY_PUSH(&log->starts, event->start);
	cursor_close(cursor);
	if (first) {
		log->starts.items[first - 1] = log->starts.count - first;
		map_set(&log->probed_chunks, chunk, first);
	}
	return first;
}

static bool is_open_at(struct call_log *log, const struct paged_call *call, int64_t chunk)
{
	const struct trace_task *task = view_task(log->browser->view, log->span.task);

	if (chunk <= log->span.first_chunk || chunk >= (int64_t)task->chunks.count ||
	    task->chunks.items[chunk].header.first_time < call->start)
		return false;

	size_t first = open_calls_of(log, (uint32_t)chunk);
	return first && call->depth < log->starts.items[first - 1] &&
	       log->starts.items[first + call->depth] == call->start;
}

/* The farthest chunk in that direction which starts with the call open, or `chunk` itself. */
static uint32_t farthest_open(struct call_log *log, const struct paged_call *call, uint32_t chunk,
                              enum direction direction)
{
	int64_t stride = direction;

	for (; is_open_at(log, call, chunk + stride); stride *= 2)
		chunk += (uint32_t)stride;
	while ((stride /= 2))
		chunk += is_open_at(log, call, chunk + stride) ? (uint32_t)stride : 0;
	return chunk;
}

row_id call_log_entry_of(struct call_log *log, row_id row)
{
	const struct call_page *page;
	struct paged_call call = call_at(log, row, &page);

	if ((uint32_t)row >= page->earlier_count)
		return row;

	/*
	 * The call is still open at the end of that chunk, so it is the last row or a caller of the
	 * last row.
	 */
	uint32_t chunk = farthest_open(log, &call, chunk_of(row), BACKWARD) - 1;
	page = page_of(log, chunk);
	for (uint32_t position = (uint32_t)page->calls.count - 1; position != NO_CALL;
	     position = page->calls.items[position].parent)
		if (page->calls.items[position].depth == call.depth &&
		    position >= page->earlier_count)
			return row_at(chunk, position);
	return row;
}

struct logged_call call_log_peek(struct call_log *log, row_id row)
{
	const struct call_page *page;
	struct paged_call call = call_at(log, row, &page);
	struct logged_call logged = { paged_event(page, &call, EVENT_ENTRY),
		                      paged_event(page, &call, EVENT_EXIT), row,
		                      call.after > (uint32_t)row + 1 };

	logged.entry.task = logged.exit.task = log->span.task;
	return logged;
}

static void keep_values(struct call_log *log, struct event *event)
{
	event->values =
		event->values ? pool_copy(&log->values, event->values, event->values_size) : NULL;
}

struct logged_call call_log_get(struct call_log *log, row_id row)
{
	size_t known = map_get(&log->known_calls, row);

	if (known)
		return log->calls.items[known - 1];
	if (log->calls.count == MAX_KNOWN_CALLS)
		forget_calls(log);

	const struct call_page *page;
	struct paged_call paged = call_at(log, row, &page);
	struct logged_call call = call_log_peek(log, row);
	uint32_t chunk = goes_on(&paged) ? farthest_open(log, &paged, chunk_of(row), FORWARD)
	                                 : chunk_of(row);

	keep_values(log, &call.entry);
	if (chunk != chunk_of(row)) {
		struct logged_call end = call_log_peek(log, row_at(chunk, paged.depth));

		call.exit = end.exit;
		call.last = end.last;
		call.has_callees |= end.has_callees || chunk > chunk_of(row) + 1;
	}
	keep_values(log, &call.exit);
	if (ARRAY_PUSH(&log->calls, call))
		map_set(&log->known_calls, row, log->calls.count);
	return call;
}

struct logged_call call_log_peek_whole(struct call_log *log, row_id row)
{
	struct logged_call call = call_log_peek(log, row);

	return call.exit.flags & EVENT_SEAM ? call_log_get(log, row) : call;
}

/* The first row from this position on, or the last one before it. */
static bool seek(struct call_log *log, uint32_t chunk, size_t position, enum direction direction,
                 row_id *row)
{
	for (; chunk >= log->span.first_chunk && chunk < log->span.end_chunk;
	     chunk += (uint32_t)direction, position = direction == FORWARD ? 0 : SIZE_MAX) {
		if (map_get(&log->empty_chunks, chunk))
			continue;

		const struct call_page *page = page_of(log, chunk);
		size_t found = direction == FORWARD ? MAX(position, page->earlier_count)
		                                    : MIN(position, page->calls.count) - 1;

		if (found >= page->earlier_count && found < page->calls.count) {
			*row = row_at(chunk, found);
			return true;
		}
		if (page->calls.count == page->earlier_count &&
		    map_set(&log->empty_chunks, chunk, 1) && browser_is_interrupted(log->browser))
			return false;
	}
	return false;
}

bool call_log_edge(struct call_log *log, row_id *row, enum direction direction)
{
	return direction == FORWARD ? seek(log, log->span.first_chunk, 0, FORWARD, row)
	                            : seek(log, log->span.end_chunk - 1, SIZE_MAX, BACKWARD, row);
}

bool call_log_step(struct call_log *log, row_id *row, enum direction direction)
{
	return seek(log, chunk_of(*row), (uint32_t)*row + (direction == FORWARD), direction, row);
}

bool call_log_skip_callees(struct call_log *log, row_id *row)
{
	const struct call_page *page;
	struct paged_call call = call_at(log, *row, &page);
	row_id last = goes_on(&call) ? call_log_get(log, *row).last : *row;

	return seek(log, chunk_of(last), call_at(log, last, &page).after, FORWARD, row);
}

void call_log_skip_others(struct call_log *log, row_id *row, enum direction direction, row_id stop,
                          bool (*is_wanted)(struct browser *browser, uint32_t function))
{
	const struct call_page *page = page_of(log, chunk_of(*row));
	size_t last = direction == FORWARD ? page->calls.count - 1 : page->earlier_count;

	for (; (uint32_t)*row < page->calls.count && (uint32_t)*row != last && *row != stop;
	     *row += (row_id)direction) {
		const struct paged_call *call = &page->calls.items[(uint32_t)*row];

		if (call->arguments_size || call->result_size || goes_on(call) ||
		    is_wanted(log->browser, call->function))
			return;
	}
}

bool call_log_up(struct call_log *log, row_id *row)
{
	const struct call_page *page;
	uint32_t parent = call_at(log, *row, &page).parent;

	if (parent != NO_CALL)
		*row = row_at(chunk_of(*row), parent);
	return parent != NO_CALL;
}

bool call_log_find(struct call_log *log, const struct event *exit, row_id *row)
{
	const struct trace_task *task = view_task(log->browser->view, log->span.task);
	size_t end = log->whole ? 1
	                        : PARTITION_POINT(chunk, &task->chunks,
	                                          chunk->header.first_time <= exit->time);

	/* Several chunks may meet at that time. */
	for (uint32_t chunk = (uint32_t)MIN(end, log->span.end_chunk);
	     chunk-- > log->span.first_chunk;) {
		const struct call_page *page = page_of(log, chunk);

		for (size_t position = page->calls.count; position-- > 0;) {
			const struct paged_call *call = &page->calls.items[position];

			if (call->start == exit->start && call->function == exit->function &&
			    call->depth == exit->depth) {
				*row = call_log_entry_of(log, row_at(chunk, position));
				return true;
			}
		}
		if (task->chunks.items[chunk].header.first_time < exit->time)
			break;
	}
	return false;
}

bool call_log_to_parent(struct call_log *log, row_id *row)
{
	if (!call_log_up(log, row))
		return false;
	*row = call_log_entry_of(log, *row);
	return true;
}

bool call_log_to_sibling(struct call_log *log, row_id *row, enum direction direction)
{
	uint32_t depth = call_log_peek(log, *row).entry.depth;
	row_id next = *row;

	if (direction == FORWARD ? !call_log_skip_callees(log, &next)
	                         : !call_log_step(log, &next, BACKWARD))
		return false;
	while (call_log_peek(log, next).entry.depth > depth && call_log_up(log, &next))
		continue;
	if (call_log_peek(log, next).entry.depth != depth)
		return false;
	*row = call_log_entry_of(log, next);
	return true;
}

bool call_log_to_first_child(struct call_log *log, row_id *row)
{
	uint32_t depth = call_log_peek(log, *row).entry.depth;

	return call_log_step(log, row, FORWARD) && call_log_peek(log, *row).entry.depth > depth;
}

bool call_log_to_slowest_child(struct call_log *log, row_id *row)
{
	uint64_t longest = 0;

	if (!call_log_to_first_child(log, row))
		return false;

	row_id child = *row;
	do {
		struct logged_call call = call_log_peek_whole(log, child);

		if (call.entry.kind != EVENT_GAP && call.exit.total > longest) {
			longest = call.exit.total;
			*row = child;
		}
	} while (!browser_is_interrupted(log->browser) &&
	         call_log_to_sibling(log, &child, FORWARD));
	return !log->browser->is_interrupted;
}
