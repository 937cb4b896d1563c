/*
 * Perfetto's own format; the field numbers are those of its protos/perfetto/trace. Each thread
 * starts a new sequence of packets. A sequence has its own interned names, and a clock whose
 * timestamps are deltas.
 */
#include "analysis/trace_facts.h"
#include "base/parallel.h"
#include "export/protobuf.h"
#include "export/timeline/timeline.h"

/* clang-format off */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_CLOCK_SNAPSHOT = 6, PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11,
	PACKET_INTERNED = 12, PACKET_FLAGS = 13, PACKET_COMPRESSED = 50, PACKET_CLOCK = 58,
	PACKET_DEFAULTS = 59, PACKET_TRACK = 60
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK = 58 };
enum { SNAPSHOT_CLOCK = 1, CLOCK_ID = 1, CLOCK_TIME = 2, CLOCK_IS_INCREMENTAL = 3 };
enum { BOOT_CLOCK = 6, STEP_CLOCK = 64 };
enum {
	TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
	TRACK_COUNTER = 8
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum {
	EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME_ID = 10, EVENT_TRACK = 11,
	EVENT_CATEGORY = 22, EVENT_NAME = 23, EVENT_COUNT = 30, EVENT_SOURCE_ID = 34,
	EVENT_FLOW = 47, EVENT_END_OF_FLOW = 48
};
enum { ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum { INTERNED_NAME = 2, INTERNED_SOURCE = 4, ITEM_ID = 1, ITEM_TEXT = 2 };
enum { SOURCE_FILE = 2, SOURCE_FUNCTION = 3, SOURCE_LINE = 4 };
/* clang-format on */

enum {
	BLOCK_SIZE = 256 << 10 /* a compressed packet must stay under 512 KB */
};

/* The low bits of a track's uuid. */
enum track_kind {
	PROCESS_TRACK,
	THREAD_TRACK,
	STACK_TRACK,
	COUNTER_TRACK,
	TRACK_KINDS
};

struct interned {
	uint32_t sequence, id;
};

struct perfetto {
	struct output *output;
	struct view *view;
	const struct dump_settings *settings;

	/* Packets are collected in blocks, until there is one block for each core to compress. */
	struct buffer blocks[MAX_WORKERS], packed[MAX_WORKERS], *out;

	uint32_t sequence, interned_count;
	uint64_t default_track, time;
	struct interned *interned; /* by function */
	struct map counters;       /* their tracks, by process and name */
};

static bool pack_block(void *context, unsigned worker, size_t job)
{
	struct perfetto *perfetto = context;
	struct buffer packed = perfetto->packed[job]; /* a copy, to keep off shared cache lines */
	size_t packet = begin_field(&packed, TRACE_PACKET);
	size_t packets = begin_field(&packed, PACKET_COMPRESSED);

	(void)worker;
	put_packed(&packed, &perfetto->blocks[job], PACK_ZLIB);
	end_field(&packed, packets);
	end_field(&packed, packet);
	perfetto->packed[job] = packed;
	return true;
}

static void write_blocks(struct perfetto *perfetto)
{
	size_t count = (size_t)(perfetto->out - perfetto->blocks) + 1;

	run_in_parallel(count, pack_block, perfetto);
	for (size_t i = 0; i < count; i++) {
		buffer_put(&perfetto->output->text, perfetto->packed[i].data,
		           perfetto->packed[i].size);
		perfetto->output->text.failed |= perfetto->packed[i].failed;
		perfetto->blocks[i].size = perfetto->packed[i].size = 0;
	}
	perfetto->out = perfetto->blocks;
}

static size_t begin_packet(struct perfetto *perfetto)
{
	if (UNLIKELY(perfetto->out->size >= BLOCK_SIZE)) {
		if (perfetto->out < perfetto->blocks + MAX_WORKERS - 1)
			perfetto->out++;
		else
			write_blocks(perfetto);
	}

	size_t packet = begin_field(perfetto->out, TRACE_PACKET);
	put_number_field(perfetto->out, PACKET_SEQUENCE, perfetto->sequence);
	return packet;
}

static uint64_t uuid_for(enum track_kind kind, uint64_t number)
{
	return (number + 1) * TRACK_KINDS + kind;
}

static uint64_t uuid_of(const struct track *track)
{
	return is_thread_track(track) ? uuid_for(THREAD_TRACK, (uint32_t)track->task->tid)
	                              : uuid_for(STACK_TRACK, track->id);
}

static void describe_track(struct perfetto *perfetto, uint64_t uuid, const struct task_record *task,
                           const char *name)
{
	size_t packet = begin_packet(perfetto);
	struct buffer *out = perfetto->out;
	size_t track = begin_field(out, PACKET_TRACK);
	enum track_kind kind = uuid % TRACK_KINDS;

	put_number_field(out, TRACK_UUID, uuid);
	if (kind == PROCESS_TRACK) {
		size_t process = begin_field(out, TRACK_PROCESS);

		put_number_field(out, PROCESS_PID, (uint32_t)task->pid);
		put_text_field(out, PROCESS_NAME, name);
		end_field(out, process);
	} else if (kind == THREAD_TRACK) {
		size_t thread = begin_field(out, TRACK_THREAD);

		put_number_field(out, THREAD_PID, (uint32_t)task->pid);
		put_number_field(out, THREAD_TID, (uint32_t)task->tid);
		put_text_field(out, THREAD_NAME, name);
		end_field(out, thread);
	} else {
		put_number_field(out, TRACK_PARENT, uuid_for(PROCESS_TRACK, (uint32_t)task->pid));
		put_text_field(out, TRACK_NAME, name);
	}
	if (kind == COUNTER_TRACK)
		put_bytes_field(out, TRACK_COUNTER, NULL, 0);
	end_field(out, track);
	end_field(out, packet);
}

/* A process is named after its main thread, even if --tid leaves that out. */
static void describe_tasks(struct perfetto *perfetto)
{
	struct map is_described = { 0 };

	FOR_EACH(task, trace_tasks(view_trace(perfetto->view))) {
		const struct task_record *record = &task->record;
		uint32_t pid = (uint32_t)record->pid;

		if (record->pid == record->tid || !map_get(&is_described, pid))
			describe_track(perfetto, uuid_for(PROCESS_TRACK, pid), record,
			               record->name);
		if (view_shows_task(perfetto->view, task))
			describe_track(perfetto, uuid_for(THREAD_TRACK, (uint32_t)record->tid),
			               record, record->name);
		perfetto->out->failed |= !map_set(&is_described, pid, true);
	}
	map_free(&is_described);
}

static void put_clock(struct buffer *out, unsigned id)
{
	size_t clock = begin_field(out, SNAPSHOT_CLOCK);

	put_number_field(out, CLOCK_ID, id);
	put_number_field(out, CLOCK_TIME, 0);
	put_number_field(out, CLOCK_IS_INCREMENTAL, id == STEP_CLOCK);
	end_field(out, clock);
}

static void begin_sequence(struct perfetto *perfetto, uint64_t default_track)
{
	perfetto->sequence++;
	perfetto->interned_count = 0;
	perfetto->default_track = default_track;
	perfetto->time = 0;

	size_t packet = begin_packet(perfetto);
	struct buffer *out = perfetto->out;
	put_number_field(out, PACKET_FLAGS, STATE_CLEARED);

	size_t defaults = begin_field(out, PACKET_DEFAULTS);
	put_number_field(out, DEFAULTS_CLOCK, STEP_CLOCK);

	size_t event_defaults = begin_field(out, DEFAULTS_EVENT);
	put_number_field(out, EVENT_TRACK, default_track);
	end_field(out, event_defaults);
	end_field(out, defaults);

	size_t snapshot = begin_field(out, PACKET_CLOCK_SNAPSHOT);
	put_clock(out, BOOT_CLOCK);
	put_clock(out, STEP_CLOCK);
	end_field(out, snapshot);
	end_field(out, packet);
}

static void add_track(void *context, const struct track *track, const char *name)
{
	struct perfetto *perfetto = context;

	if (name)
		describe_track(perfetto, uuid_of(track), track->task, name);
	if (!name || !perfetto->default_track)
		begin_sequence(perfetto, uuid_of(track));
}

static uint64_t counter_track(struct perfetto *perfetto, const struct track_event *track_event)
{
	uint64_t key = (uint64_t)track_event->event->function << 32 |
	               (uint32_t)track_event->track.task->pid;
	uint64_t uuid = map_get(&perfetto->counters, key);

	if (!uuid) {
		uuid = uuid_for(COUNTER_TRACK, perfetto->counters.count);
		describe_track(perfetto, uuid, track_event->track.task, track_event->name->text);
		perfetto->out->failed |= !map_set(&perfetto->counters, key, uuid);
	}
	return uuid;
}

/* One id stands for both the name and the source line. */
static uint32_t intern(struct perfetto *perfetto, const struct track_event *track_event)
{
	const struct trace_function *function =
		view_function(perfetto->view, track_event->event->function);
	struct interned *known = &perfetto->interned[track_event->event->function];
	struct buffer *out = perfetto->out;

	if (LIKELY(known->sequence == perfetto->sequence))
		return known->id;
	*known = (struct interned){ perfetto->sequence, ++perfetto->interned_count };

	size_t interned = begin_field(out, PACKET_INTERNED), item = begin_field(out, INTERNED_NAME);
	put_number_field(out, ITEM_ID, known->id);
	put_text_field(out, ITEM_TEXT, track_event->name->text);
	end_field(out, item);
	if (has_source(function)) {
		item = begin_field(out, INTERNED_SOURCE);
		put_number_field(out, ITEM_ID, known->id);
		put_text_field(out, SOURCE_FILE, function->source + function->source_root);
		put_text_field(out, SOURCE_FUNCTION, track_event->name->text);
		put_number_field(out, SOURCE_LINE, function->line);
		end_field(out, item);
	}
	end_field(out, interned);
	return known->id;
}

static void put_time(struct perfetto *perfetto, uint64_t time)
{
	if (LIKELY(time >= perfetto->time)) {
		put_number_field(perfetto->out, PACKET_TIME, time - perfetto->time);
		perfetto->time = time;
	} else {
		put_number_field(perfetto->out, PACKET_TIME, time);
		put_number_field(perfetto->out, PACKET_CLOCK, BOOT_CLOCK);
	}
}

static void put_annotation(void *context, const char *key, const struct buffer *text)
{
	struct buffer *out = context;
	size_t annotation = begin_field(out, EVENT_ANNOTATION);

	put_bytes_field(out, ANNOTATION_NAME, key, strlen(key));
	put_bytes_field(out, ANNOTATION_TEXT, text->data, text->size);
	end_field(out, annotation);
}

static void add_track_event(void *context, const struct track_event *track_event)
{
	struct perfetto *perfetto = context;
	uint32_t function = track_event->event->function;
	bool is_counter = track_event->kind == TRACK_EVENT_COUNTER;
	bool is_named = track_event->kind != TRACK_EVENT_END && !is_counter;
	uint64_t track =
		is_counter ? counter_track(perfetto, track_event) : uuid_of(&track_event->track);
	size_t packet = begin_packet(perfetto);
	struct buffer *out = perfetto->out;
	uint32_t id = is_named && function ? intern(perfetto, track_event) : 0;

	put_number_field(out, PACKET_FLAGS, NEEDS_STATE);
	put_time(perfetto, track_event->time);

	size_t event = begin_field(out, PACKET_EVENT);
	/* Both enums are in the same order. */
	put_number_field(out, EVENT_TYPE, track_event->kind + 1);
	if (track != perfetto->default_track)
		put_number_field(out, EVENT_TRACK, track);
	if (id && has_source(view_function(perfetto->view, function)))
		put_number_field(out, EVENT_SOURCE_ID, id);
	if (id)
		put_number_field(out, EVENT_NAME_ID, id);
	else if (is_named)
		put_text_field(out, EVENT_NAME, track_event->name->text);
	if (is_named && track_event->category)
		put_text_field(out, EVENT_CATEGORY, track_event->category);
	if (is_counter)
		put_number_field(out, EVENT_COUNT, (uint64_t)track_event->count);
	else if (UNLIKELY(has_details(track_event)))
		describe_track_event(perfetto->view, perfetto->settings, track_event,
		                     put_annotation, out);
	end_field(out, event);
	end_field(out, packet);
}

/* A flow joins two events, so each end is an instant. */
static void add_arrow(void *context, const struct arrow *arrow)
{
	struct perfetto *perfetto = context;

	for (size_t end = 0; end < COUNT_OF(arrow->ends); end++) {
		size_t packet = begin_packet(perfetto);
		struct buffer *out = perfetto->out;

		put_number_field(out, PACKET_TIME, arrow->ends[end].time);
		put_number_field(out, PACKET_CLOCK, BOOT_CLOCK);

		size_t event = begin_field(out, PACKET_EVENT);
		put_number_field(out, EVENT_TYPE, TRACK_EVENT_INSTANT + 1);
		put_number_field(out, EVENT_TRACK,
		                 uuid_for(THREAD_TRACK, (uint32_t)arrow->ends[end].task->tid));
		put_text_field(out, EVENT_NAME, end ? "woken" : arrow->name);
		put_text_field(out, EVENT_CATEGORY, "wait");
		put_fixed_field(out, end ? EVENT_END_OF_FLOW : EVENT_FLOW, arrow->id);
		end_field(out, event);
		end_field(out, packet);
	}
}

int dump_perfetto(struct output *output, struct view *view, const struct dump_settings *settings,
                  struct error *error)
{
	AUTO_FREE struct interned *interned =
		calloc(trace_functions(view_trace(view))->count + 1, sizeof(*interned));
	struct perfetto perfetto = { .output = output,
		                     .view = view,
		                     .settings = settings,
		                     .sequence = 1,
		                     .interned = interned };

	if (!interned)
		return fail_memory(error);
	perfetto.out = perfetto.blocks;
	describe_tasks(&perfetto);

	int status = write_timeline(output, view, settings,
	                            &(struct timeline_format){ add_track, add_track_event,
	                                                       add_arrow, false, &perfetto },
	                            error);
	write_blocks(&perfetto);
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		buffer_free(&perfetto.blocks[i]);
		buffer_free(&perfetto.packed[i]);
	}
	map_free(&perfetto.counters);
	return status;
}
