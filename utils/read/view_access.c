/* What the rest of the program may ask of a view, and change in it. */
#include "read/view_private.h"

struct trace *view_trace(const struct view *view)
{
	return view->trace;
}

struct names *view_names(struct view *view)
{
	return view->names;
}

const struct view_settings *view_settings(const struct view *view)
{
	return &view->settings;
}

struct view_traits view_traits(const struct view *view)
{
	return (struct view_traits){
		.is_filtered = view->needs_call_filter,
		.selects_calls = filter_is_selective(view->settings.filter) || view->reached_from ||
		                 view->kept_from || view->settings.shows_only_system_calls,
		.has_rules = view->rules != NULL,
		.decides_on_entry = view->decides_on_entry,
		.narrows_cheaply = view->can_seek && !view->switches.count,
		.first_task = view->first_task,
	};
}

uint32_t view_actions(const struct view *view, uint32_t function)
{
	return view->rules ? view->rules[function].actions : 0;
}

uint8_t view_color(const struct view *view, uint32_t function)
{
	return view->colors[function];
}

void view_set_progress(struct view *view, struct progress *progress)
{
	view->settings.progress = progress;
}

void view_set_threads(struct view *view, const int32_t *tids, size_t count)
{
	view->settings.tids = tids;
	view->settings.tid_count = count;
}

struct view *view_variant(const struct view *view, unsigned changes)
{
	struct view *variant = malloc(sizeof(*variant));

	if (!variant)
		return NULL;
	*variant = *view;
	if (changes & VIEW_NO_PROGRESS)
		variant->settings.progress = NULL;
	if (changes & VIEW_FROM_START)
		variant->settings.from = 0;
	if (changes & VIEW_TO_END)
		variant->settings.to = 0;
	if (changes & (VIEW_BEFORE_FILTERS | VIEW_ALL_CALLS))
		variant->reads_digests = false;
	if (changes & VIEW_BEFORE_FILTERS)
		variant->needs_call_filter = variant->is_divisible = false;
	if (changes & VIEW_ALL_CALLS) {
		variant->needs_call_filter = false;
		variant->is_divisible = variant->can_seek = true;
		variant->settings.hidden = (struct hidden_kinds){ 0 };
		variant->settings.tid_count = 0;
	}
	return variant;
}

struct view *view_digested(const struct view *view, const struct digest_request *request)
{
	struct view *variant = view_variant(view, 0);
	bool shows_all_code =
		!view->needs_call_filter ||
		(!view_traits(view).selects_calls && !view->settings.filter->drops_library_calls);

	if (variant && trace_storage(view->trace).format->has_digests &&
	    (shows_all_code ||
	     (!request->with_sums && !request->with_count && view->decides_on_entry &&
	      !view->switches.count && !view_has_range(view)))) {
		variant->reads_digests = true;
		variant->digests = *request;
		variant->is_divisible = false;
	}
	return variant;
}

bool view_shows_tid(const struct view *view, int32_t tid)
{
	for (size_t i = 0; i < view->settings.tid_count; i++)
		if (view->settings.tids[i] == tid)
			return true;
	return view->settings.tid_count == 0;
}

/* Each chunk starts at the time where the one before it ends, so no open call is missed. */
struct chunk_range view_span_of(const struct view *view, uint32_t task)
{
	const struct trace_task *record = &view->trace->tasks.items[task];
	uint64_t from = view->settings.from,
		 to = view->settings.to ? view->settings.to : UINT64_MAX;
	size_t first = PARTITION_POINT(chunk, &record->chunks, chunk->header.last_time < from);
	size_t end = PARTITION_POINT(chunk, &record->chunks, chunk->header.first_time <= to);

	if (first >= end || !view_shows_task(view, record))
		return (struct chunk_range){ task, 0, 0 };
	return (struct chunk_range){ task, view->can_seek ? (uint32_t)first : 0, (uint32_t)end };
}

bool view_shows_member(const struct view *view, const struct trace_member *member)
{
	for (size_t task = 0; task < member->trace->tasks.count; task++)
		if (view_shows_task(view, view_task(view, member->tasks[task])))
			return true;
	return view->settings.tid_count == 0;
}
