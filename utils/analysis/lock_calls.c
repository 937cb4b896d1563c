#include "analysis/lock_calls.h"

#include "base/text.h"
#include "read/cursor.h"

struct level {
	uint32_t function;
	uint32_t path; /* computed only when a mutex function is called inside this call */
};

struct open_lock_call {
	struct lock_call call;
	uint32_t depth;
};

struct thread {
	ARRAY(struct level) levels;
	/* More than one only if a signal handler interrupts one. */
	ARRAY(struct open_lock_call) open;
	uint64_t last_shown; /* the start of the last mutex call that the filters show */
};

struct reader {
	struct view *view;
	struct path_table *paths;
	const struct lock_function **kinds; /* by function */
	struct thread *threads;             /* by task */
	struct cursor *shown; /* reads the filtered calls in step; NULL if there are no filters */
	struct batch shown_batch;
	struct buffer site;
	lock_listener listen;
	void *context;
};

bool decode_mutex(const struct trace *trace, const struct event *entry, struct value *mutex)
{
	struct value values[MAX_ARGUMENTS];

	for (size_t i = decode_values(trace, entry, values); i-- > 0;) {
		if (values[i].type->format == VALUE_SYMBOL &&
		    equals(values[i].type->name, MUTEX_TYPE)) {
			*mutex = values[i];
			return true;
		}
	}
	return false;
}

static uint32_t path_of_callers(struct reader *reader, struct level *levels, uint32_t depth)
{
	uint32_t at = depth;

	while (at && levels[at - 1].path == UNKNOWN_PATH)
		at--;

	uint32_t path = at ? levels[at - 1].path : 0;
	for (; at < depth && path != UNKNOWN_PATH; at++) {
		uint32_t name = namesake_of(view_names(reader->view), levels[at].function);

		if (!(view_actions(reader->view, levels[at].function) &
		      (ACTION_HIDE | ACTION_ELSEWHERE)))
			path = add_path_step(reader->paths, (struct path_step){ path, name, NULL },
			                     name);
		levels[at].path = path;
	}
	return path;
}

static uint32_t path_of(struct reader *reader, struct level *levels, const struct event *entry)
{
	struct path_table *paths = reader->paths;
	struct path_step step = { path_of_callers(reader, levels, entry->depth), entry->function,
		                  "" };
	struct value site = { 0 };

	/* The key starts with the mutex function, since one line may call two of them. */
	reader->site.size = 0;
	buffer_put_byte(&reader->site,
	                (uint8_t)('a' + (reader->kinds[entry->function] - lock_functions)));
	if (decode_call_site(view_trace(reader->view), entry, &site))
		put_printable(&reader->site, site.bytes.next, bytes_left(&site.bytes));

	uint64_t id = string_map_get(&paths->sites, buffer_text(&reader->site));
	if (!id) {
		const char *text = pool_string(&paths->pool, buffer_text(&reader->site));

		if (!text || reader->site.failed ||
		    !string_map_set(&paths->sites, text, id = paths->sites.table.count + 1))
			return UNKNOWN_PATH;
	}
	step.site = paths->sites.entries[id - 1].key + 1;
	return step.parent == UNKNOWN_PATH
	               ? UNKNOWN_PATH
	               : add_path_step(paths, step, MAX_FUNCTIONS + (uint32_t)id);
}

static bool is_shown(struct reader *reader, const struct event *entry)
{
	struct batch *batch = &reader->shown_batch;

	if (!reader->shown)
		return true;
	for (; (batch->begin < batch->end || cursor_read(reader->shown, batch)) &&
	       batch->begin->time <= entry->time;
	     batch->begin++)
		if (batch->begin->kind == EVENT_ENTRY && reader->kinds[batch->begin->function])
			reader->threads[batch->begin->task].last_shown = batch->begin->start;
	return reader->threads[entry->task].last_shown == entry->start;
}

static bool take_lock_entry(struct reader *reader, struct thread *thread, const struct event *entry)
{
	struct value mutex;

	/* A mutex function may call another one on the same mutex. Only the outer call counts. */
	if (!decode_mutex(view_trace(reader->view), entry, &mutex) ||
	    (thread->open.count && ARRAY_LAST(&thread->open).call.address == mutex.number))
		return true;

	struct lock_call call = { .action = reader->kinds[entry->function]->action,
		                  .address = mutex.number,
		                  .is_shown = is_shown(reader, entry) };
	if (call.action != LOCK_RELEASE)
		call.path = path_of(reader, thread->levels.items, entry);
	return call.path != UNKNOWN_PATH &&
	       ARRAY_PUSH(&thread->open, (struct open_lock_call){ call, entry->depth }) &&
	       reader->listen(reader->context, &ARRAY_LAST(&thread->open).call, entry);
}

static bool take_event(struct reader *reader, const struct event *event)
{
	struct thread *thread = &reader->threads[event->task];

	if (event->kind == EVENT_ENTRY) {
		if (!ARRAY_EXTEND(&thread->levels, (size_t)event->depth + 1))
			return false;
		thread->levels.items[event->depth] =
			(struct level){ event->function, UNKNOWN_PATH };
		return !reader->kinds[event->function] ||
		       (event->flags & (EVENT_REOPENED | CALL_INHERITED)) ||
		       take_lock_entry(reader, thread, event);
	}
	if (event->kind != EVENT_EXIT || !thread->open.count ||
	    ARRAY_LAST(&thread->open).depth != event->depth)
		return true;
	return reader->listen(reader->context, &thread->open.items[--thread->open.count].call,
	                      event);
}

static bool read_both(struct reader *reader, const struct view *whole)
{
	AUTO_FREE struct view *filtered =
		view_variant(reader->view, VIEW_NO_PROGRESS | VIEW_FROM_START);
	bool has_filters =
		view_traits(reader->view).is_filtered || view_settings(reader->view)->tid_count;
	struct cursor *cursor = cursor_open_all(whole);

	reader->shown = has_filters && filtered ? cursor_open_all(filtered) : NULL;

	bool is_fine = cursor && (reader->shown || !has_filters);
	for (struct batch batch; is_fine && cursor_read(cursor, &batch);)
		for (const struct event *event = batch.begin; is_fine && event < batch.end; event++)
			is_fine = take_event(reader, event);
	is_fine = is_fine && !cursor_has_failed(cursor) &&
	          !(reader->shown && cursor_has_failed(reader->shown));
	cursor_close(cursor);
	cursor_close(reader->shown);
	return is_fine;
}

int read_lock_calls(struct view *view, struct path_table *paths, lock_listener listen,
                    void *context, struct error *error)
{
	struct trace *trace = view_trace(view);
	struct reader reader = { .view = view,
		                 .paths = paths,
		                 .kinds = calloc(trace_functions(trace)->count, sizeof(void *)),
		                 .threads = calloc(trace_tasks(trace)->count + 1,
		                                   sizeof(*reader.threads)),
		                 .listen = listen,
		                 .context = context };
	struct filter no_filter = { .root.levels_left = UNLIMITED_DEPTH };
	struct view *whole = view_create(trace,
	                                 &(struct view_settings){ .filter = &no_filter,
	                                                          .to = view_settings(view)->to,
	                                                          .hidden = hidden_by_default() },
	                                 error);
	bool is_fine = whole && reader.kinds && reader.threads && ARRAY_EXTEND(&paths->steps, 1);

	if (is_fine) {
		for (size_t id = 1; id < trace_functions(trace)->count; id++)
			if (trace_function(trace, id)->name)
				reader.kinds[id] =
					lock_function_named(trace_function(trace, id)->name);
		view_set_progress(whole, view_settings(view)->progress);
		is_fine = read_both(&reader, whole);
	}
	for (size_t task = 0; reader.threads && task < trace_tasks(trace)->count; task++) {
		free(reader.threads[task].levels.items);
		free(reader.threads[task].open.items);
	}
	free(reader.threads);
	free(reader.kinds);
	buffer_free(&reader.site);
	view_free(whole);
	return is_fine ? 0 : fail_memory(error);
}
