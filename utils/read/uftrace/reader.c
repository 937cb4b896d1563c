/*
 * Calls are counted as uftrace counts them, so that the two reports agree. A call that a longjmp or
 * an exec leaves is not counted: it is suspended, and never resumed.
 */
#include "read/uftrace/reader.h"

#include <stdio.h>

enum {
	RECORD_ALIGNMENT = 8,
	DEPTH_RANGE = 1 << 10,
	WINDOW_SIZE = 256 << 10,
	SPARSE_MAP_SIZE = 1 << 13, /* so that the first slot tried is nearly always the one */
	WORTH_A_SPARSE_MAP = 1 << 20,
	FEW_DLOPENS = 16,
	CALL_SITE_EVENT = 100013,
};

enum record_type {
	RECORD_ENTRY,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_EVENT,
};

struct record {
	uint64_t time;
	uint64_t type : 2, has_payload : 1, magic : 3, depth : 10;
	uint64_t address : 48; /* or an event's id, or how many records were lost */
};

_Static_assert(sizeof(struct record) == RECORD_SIZE, "a record has no padding");

int open_records(const struct uftrace_data *data, int32_t tid, uint64_t *size)
{
	char name[32];

	snprintf(name, sizeof(name), "%d.dat", tid);
	return open_data_file(data, name, size);
}

bool copy_bookmark(struct bookmark *copy, const struct bookmark *bookmark)
{
	*copy = *bookmark;
	copy->frames = (frame_list){ 0 };
	FOR_EACH(frame, &bookmark->frames)
		if (!ARRAY_PUSH(&copy->frames, *frame))
			return false;
	return true;
}

struct uftrace_reader *reader_create(struct uftrace_data *data, const struct segment *segment,
                                     const struct bookmark *bookmark, uint64_t end_offset)
{
	struct uftrace_reader *reader = malloc(sizeof(*reader));

	if (!reader)
		return NULL;
	*reader = (struct uftrace_reader){ .data = data,
		                           .segment = segment,
		                           .end_offset = end_offset,
		                           .steps_left = UINT64_MAX,
		                           .window_offset = bookmark->offset,
		                           .lowest_depth = UINT32_MAX };
	reader->failed = !copy_bookmark(&reader->place, bookmark);
	return reader;
}

struct decoder *uftrace_open_range(struct trace *trace, struct chunk_range span)
{
	struct uftrace_data *data = trace->source_data;
	const struct trace_task *task = &trace->tasks.items[span.task];
	const struct segment *segment = data->segments.items[task->record.id];
	bool is_empty = span.first_chunk >= span.end_chunk;
	struct uftrace_reader *reader = reader_create(
		data, segment,
		is_empty ? &(struct bookmark){ 0 } : &segment->bookmarks.items[span.first_chunk],
		segment->end_offset);

	if (!reader)
		return NULL;
	reader->task = span.task;
	reader->must_reopen = true;
	reader->has_finished = is_empty;
	if (span.end_chunk < task->chunks.count) {
		reader->steps_left = 0;
		for (uint32_t i = span.first_chunk; i < span.end_chunk; i++)
			reader->steps_left += task->chunks.items[i].header.op_count;
	}
	return &reader->base;
}

void reader_free(struct uftrace_reader *reader)
{
	if (!reader)
		return;
	free(reader->place.frames.items);
	free(reader->stack.calls.items);
	free(reader->unentered.items);
	buffer_free(&reader->window);
	buffer_free(&reader->scratch);
	pool_free(&reader->texts);
	map_free(&reader->callees);
	free(reader);
}

void uftrace_close_range(struct decoder *base)
{
	reader_free((struct uftrace_reader *)base);
}

const struct call_stack *uftrace_stack(struct decoder *base, uint64_t *time)
{
	struct uftrace_reader *reader = (struct uftrace_reader *)base;

	*time = reader->place.time;
	reader->stack.calls.count = 0;
	FOR_EACH(frame, &reader->place.frames)
		reader->failed |=
			!call_stack_push(&reader->stack, frame->callee->function, frame->start);
	return &reader->stack;
}

/*
 * The file is opened for each read, since a program may have had more threads than this process may
 * have open files.
 */
static void move_window(struct uftrace_reader *reader)
{
	uint64_t offset = reader->place.offset, file_size;
	size_t wanted = MIN(WINDOW_SIZE, reader->end_offset - offset);
	AUTO_CLOSE int descriptor = open_records(reader->data, reader->segment->tid, &file_size);

	reader->window.size = 0;
	reader->window_offset = offset;
	reader->failed |= !buffer_reserve(&reader->window, wanted);

	ssize_t size =
		reader->failed ? 0 : pread(descriptor, reader->window.data, wanted, (off_t)offset);
	reader->window.size = (size_t)MAX(size, 0);
	if (reader->window.size < wanted)
		reader->end_offset = offset + reader->window.size;
}

/* The window must hold a record, its payload and the next record, unless the file ends sooner. */
static bool window_is_short(const struct uftrace_reader *reader)
{
	uint64_t window_end = reader->window_offset + reader->window.size;

	return window_end - reader->place.offset < LOOK_AHEAD && window_end < reader->end_offset;
}

static bool read_record(const struct uftrace_data *data, struct bytes *bytes, struct record *record)
{
	if (bytes_left(bytes) < RECORD_SIZE)
		return false;
	memcpy(record, bytes_take(bytes, RECORD_SIZE).next, RECORD_SIZE);
	return record->magic == RECORD_MAGIC && record->time <= data->latest &&
	       (record->time >= MAX(data->earliest, 1) || record->type == RECORD_LOST);
}

static struct event *add_event(struct uftrace_reader *reader, event_list *events,
                               enum event_kind kind, uint32_t function, size_t depth)
{
	if (!ARRAY_PUSH(events, (struct event){ .time = reader->place.time,
	                                        .start = reader->place.time,
	                                        .function = function,
	                                        .depth = (uint32_t)depth,
	                                        .task = reader->task,
	                                        .kind = kind })) {
		reader->failed = true;
		events->count = 1; /* there is always room for one */
	}
	return &ARRAY_LAST(events);
}

static struct event *add_frame_event(struct uftrace_reader *reader, event_list *events,
                                     enum event_kind kind, size_t depth, unsigned flags)
{
	const struct frame *frame = &reader->place.frames.items[depth];
	struct event *event = add_event(reader, events, kind, frame->callee->function, depth);

	event->start = frame->start;
	event->flags = (uint16_t)flags;
	event->total = event->time - frame->start;
	event->self = event->total - MIN(frame->children, event->total);
	return event;
}

static void open_frame(struct uftrace_reader *reader, event_list *events, struct frame frame,
                       unsigned flags)
{
	frame_list *frames = &reader->place.frames;

	if (frames->count < MAX_DEPTH && ARRAY_PUSH(frames, frame))
		add_frame_event(reader, events, EVENT_ENTRY, frames->count - 1, flags);
	else
		reader->failed = true;
}

static void close_frame(struct uftrace_reader *reader, event_list *events, unsigned flags)
{
	frame_list *frames = &reader->place.frames;
	const struct event *exit =
		add_frame_event(reader, events, EVENT_EXIT, frames->count - 1, flags);

	if (--frames->count && !(flags & EVENT_SUSPENDED))
		ARRAY_LAST(frames).children += exit->total;
}

static void close_frames_from(struct uftrace_reader *reader, event_list *events, uint32_t depth,
                              unsigned flags)
{
	while (reader->place.frames.count && ARRAY_LAST(&reader->place.frames).depth >= depth)
		close_frame(reader, events, flags);
}

/* A record stores only the low bits of its depth. */
static uint32_t depth_of(const struct uftrace_reader *reader, const struct record *record)
{
	const frame_list *frames = &reader->place.frames;
	uint32_t deepest = frames->count ? ARRAY_LAST(frames).depth + 1 : 0;

	return deepest < DEPTH_RANGE ? record->depth
	                             : deepest - (deepest - (uint32_t)record->depth) % DEPTH_RANGE;
}

static void take_entry(struct uftrace_reader *reader, event_list *events, struct frame frame)
{
	close_frames_from(reader, events, frame.depth, EVENT_SUSPENDED);
	open_frame(reader, events, frame, 0);
	reader->lowest_depth = MIN(reader->lowest_depth, frame.depth);
	reader->call_count++;
}

static void take_exit(struct uftrace_reader *reader, event_list *events, struct frame frame)
{
	frame_list *frames = &reader->place.frames;

	close_frames_from(reader, events, frame.depth + 1, EVENT_SUSPENDED);

	const struct frame *top = frames->count ? &ARRAY_LAST(frames) : NULL;
	if (!top || top->depth < frame.depth) {
		if (reader->is_surveying && frame.depth < reader->lowest_depth) {
			reader->lowest_depth = frame.depth;
			reader->failed |= !ARRAY_PUSH(&reader->unentered, frame);
		}
		open_frame(reader, events, frame, EVENT_REOPENED);
	} else if (top->callee != frame.callee) {
		/*
		 * The second return of setjmp takes the place, and the time, of the call it ends.
		 */
		frame.start = top->start;
		frame.children = top->children;
		close_frame(reader, events, EVENT_SUSPENDED);
		open_frame(reader, events, frame, EVENT_REOPENED);
	}
	if (!reader->failed)
		close_frame(reader, events, 0);
}

static uint64_t first_dlopen_after(const struct session *session, uint64_t time)
{
	size_t at = PARTITION_POINT(mapping, &session->mappings, mapping->since <= time);

	return at < session->mappings.count ? session->mappings.items[at].since : UINT64_MAX;
}

static const struct callee *callee_of(struct uftrace_reader *reader, uint64_t key)
{
	const struct session *session = reader->segment->session;

	if (reader->place.time >= reader->next_dlopen) {
		map_free(&reader->callees);
		if (reader->end_offset - reader->place.offset > WORTH_A_SPARSE_MAP &&
		    reader->dlopens_seen++ < FEW_DLOPENS)
			map_reserve(&reader->callees, SPARSE_MAP_SIZE);
		reader->next_dlopen = first_dlopen_after(session, reader->place.time);
	}

	const struct callee *callee =
		(const struct callee *)(uintptr_t)map_get(&reader->callees, key);
	if (callee)
		return callee;
	callee = find_callee(reader->data, session, key, reader->place.time);
	reader->failed |= !callee || !map_set(&reader->callees, key, (uintptr_t)callee);
	return callee;
}

/*
 * Returns an empty payload if the record has none. Does so too if no valid record follows the
 * payload, since its length must then be wrong.
 */
static struct bytes take_payload(struct uftrace_reader *reader, const struct record *record,
                                 const struct callee *callee, struct bytes rest)
{
	if (!record->has_payload)
		return bytes_of(NULL, 0);

	size_t length =
		record->type == RECORD_EVENT
			? event_payload_length(rest)
			: call_payload_length(rest.next, bytes_left(&rest), callee->signature,
	                                      record->type == RECORD_EXIT);
	struct bytes payload = bytes_take(&rest, length);

	if (length != NO_LENGTH && (bytes_left(&rest) < RECORD_SIZE ||
	                            read_record(reader->data, &rest, &(struct record){ 0 }))) {
		reader->place.offset += length;
		return payload;
	}
	reader->losses.payloads++;
	reader->place.skipping = SKIPPING_PAYLOAD;
	return bytes_of(NULL, 0);
}

static void attach(struct event *event, struct bytes values)
{
	event->values_size = (uint32_t)bytes_left(&values);
	event->values = event->values_size ? values.next : NULL;
}

/* Copies the values in the scratch buffer. The copy is valid until the next batch. */
static struct bytes keep_scratch(struct uftrace_reader *reader)
{
	const struct buffer *values = &reader->scratch;

	if (!values->size)
		return bytes_of(NULL, 0);

	const void *kept =
		values->failed ? NULL : pool_copy(&reader->texts, values->data, values->size);
	reader->failed |= !kept;
	return bytes_of(kept, kept ? values->size : 0);
}

static void take_record(struct uftrace_reader *reader, event_list *events,
                        const struct record *record, struct bytes rest)
{
	struct bookmark *place = &reader->place;
	size_t depth = place->frames.count;

	place->offset += RECORD_SIZE;
	place->time = MAX(place->time, record->time);
	if (record->type == RECORD_LOST) {
		if (place->time)
			add_event(reader, events, EVENT_GAP, 0, depth)->total = record->address;
		reader->losses.records += record->address;
		return;
	}

	uint64_t key = (uint64_t)record->address | (record->type == RECORD_EVENT ? EVENT_KEY : 0);
	const struct callee *callee = callee_of(reader, key);
	if (reader->failed)
		return;

	struct bytes payload = take_payload(reader, record, callee, rest);
	struct frame frame = { key, place->time, 0, callee, depth_of(reader, record) };

	if (record->type != RECORD_EVENT) {
		(record->type == RECORD_ENTRY ? take_entry : take_exit)(reader, events, frame);
		if (!reader->failed)
			attach(&ARRAY_LAST(events), payload);
	} else if (record->address != CALL_SITE_EVENT) {
		reader->scratch.size = 0;
		if (bytes_left(&payload) && !reader->is_surveying)
			encode_event_data(&reader->scratch, payload, record->address,
			                  reader->segment->session, place->time);
		attach(add_event(reader, events, EVENT_ENTRY, callee->function, depth),
		       keep_scratch(reader));
		add_event(reader, events, EVENT_EXIT, callee->function, depth);
	}
}

static void take_kernel_event(struct uftrace_reader *reader, event_list *events)
{
	struct bookmark *place = &reader->place;
	const struct kernel_event *event =
		&reader->segment->kernel_events.items[place->kernel_event++];
	uint64_t start = place->time = MAX(place->time, event->start);

	reader->scratch.size = 0;
	if (event->text && !reader->is_surveying)
		encode_text(&reader->scratch, event->text);
	attach(add_event(reader, events, EVENT_ENTRY, event->function, place->frames.count),
	       keep_scratch(reader));
	place->time = MAX(place->time, event->end);

	struct event *exit =
		add_event(reader, events, EVENT_EXIT, event->function, place->frames.count);
	exit->start = start;
	exit->total = exit->self = place->time - start;
	if (place->frames.count)
		ARRAY_LAST(&place->frames).children += exit->total;
}

static void skip_bytes(struct uftrace_reader *reader, event_list *events, size_t count)
{
	struct bookmark *place = &reader->place;

	if (place->skipping == NOT_SKIPPING) {
		place->skipping = SKIPPING_DAMAGE;
		if (place->has_begun)
			add_event(reader, events, EVENT_GAP, 0, place->frames.count);
	}
	place->offset += count;
	reader->losses.bytes += place->skipping == SKIPPING_DAMAGE ? count : 0;
}

static void step_after_records(struct uftrace_reader *reader, event_list *events)
{
	const frame_list *frames = &reader->place.frames;

	if (frames->count && (reader->segment->ends_in_exec || ARRAY_LAST(frames).callee->is_exec))
		close_frames_from(reader, events, 0, EVENT_SUSPENDED);
	if (next_kernel_event(reader) != UINT64_MAX) {
		take_kernel_event(reader, events);
		return;
	}
	close_frames_from(reader, events, 0, CALL_UNFINISHED);
	reader->has_finished = true;
}

/*
 * A forked child starts in the middle of its parent's calls. They count from its first record on.
 */
static void open_inherited_frames(struct uftrace_reader *reader, event_list *events, uint64_t time)
{
	reader->place.has_begun = true;
	FOR_EACH(inherited, &reader->segment->inherited) {
		struct frame frame = *inherited;

		frame.start = reader->place.time = MAX(reader->place.time, time);
		open_frame(reader, events, frame, EVENT_REOPENED);
	}
}

static void step(struct uftrace_reader *reader, event_list *events)
{
	struct bookmark *place = &reader->place;
	struct bytes bytes = look_ahead(reader);
	size_t left = bytes_left(&bytes);
	struct record record;

	if (!left) {
		step_after_records(reader, events);
	} else if (!read_record(reader->data, &bytes, &record)) {
		skip_bytes(reader, events, MIN(left, RECORD_ALIGNMENT));
	} else if (record.time >= reader->segment->until) {
		reader->end_offset = place->offset;
		reader->window.size = place->offset - reader->window_offset;
		step_after_records(reader, events);
	} else if (next_kernel_event(reader) < record.time) {
		take_kernel_event(reader, events);
	} else {
		place->skipping = NOT_SKIPPING;
		if (!place->has_begun && record.type != RECORD_LOST)
			open_inherited_frames(reader, events, record.time);
		take_record(reader, events, &record, bytes);
	}
}

bool reader_read(struct uftrace_reader *reader, event_list *events, struct progress *progress)
{
	uint64_t first_offset = reader->place.offset;

	events->count = 0;
	pool_free(&reader->texts);
	if (!ARRAY_RESERVE(events, BATCH))
		return false;
	for (size_t depth = 0; reader->must_reopen && depth < reader->place.frames.count; depth++)
		add_frame_event(reader, events, EVENT_ENTRY, depth, EVENT_REOPENED | EVENT_SEAM);
	reader->must_reopen = false;
	while (events->count < BATCH && !reader->has_finished && !reader->failed) {
		if (window_is_short(reader)) {
			/*
			 * Stop before the window moves: the events' values point into it, and the
			 * survey looks at the reader's position.
			 */
			if (reader->is_surveying ? reader->place.offset > first_offset
			                         : events->count)
				break;
			move_window(reader);
		}

		size_t done = take_plain_steps(reader, events);
		if (!done)
			step(reader, events);
		reader->steps_left -= MAX(done, 1);
		if (!reader->steps_left) {
			close_frames_from(reader, events, 0, EVENT_SUSPENDED | EVENT_SEAM);
			reader->has_finished = true;
		}
	}
	if (reader->failed)
		return false;
	reader->unreported += reader->place.offset - first_offset;
	if (reader->unreported >= WINDOW_SIZE || reader->has_finished) {
		progress_advance(progress, reader->unreported);
		reader->unreported = 0;
	}
	return true;
}

bool uftrace_read(struct decoder *base, event_list *events)
{
	return reader_read((struct uftrace_reader *)base, events, base->progress);
}
