/* The events that the runtime sends through the ring: marks, watched values and counter samples. */
#include <inttypes.h>

#include "record/recorder.h"

enum {
	MAX_MARK_NAMES = 1 << 16,
	KEPT_SWITCHES = 1 << 15,
};

static uint32_t function_named(struct recorder *recorder, const char *given, uint32_t flags)
{
	struct pseudo_functions *functions = &recorder->events.functions;
	const char *name = *given ? given : "(unnamed)";
	uint32_t id = known_pseudo_function(functions, name, flags);

	if (id)
		return id;
	if (recorder->events.mark_names == MAX_MARK_NAMES)
		recorder_warn(recorder,
		              "the program gave its marks over %d different names; the rest are "
		              "called (other)",
		              MAX_MARK_NAMES);
	return pseudo_function(functions,
	                       recorder->events.mark_names++ < MAX_MARK_NAMES ? name : "(other)",
	                       flags);
}

uint64_t answer_zone_toggle(struct task *task, uint32_t tag, const char *name)
{
	struct recorder *recorder = task->recorder;
	uint32_t id = task->nest.space && recorder->phase == PHASE_RECORDING
	                      ? function_named(recorder, name, TRACE_ZONE)
	                      : 0;
	uint32_t actions = id ? recorder->planner.functions.items[id].rule.actions : 0;
	enum toggle action = actions & ACTION_FINISH      ? TOGGLE_FINISH
	                     : actions & ACTION_TRACE_OFF ? TOGGLE_OFF
	                     : actions & ACTION_TRACE_ON  ? TOGGLE_ON
	                                                  : TOGGLE_NOTHING;

	if (action == TOGGLE_NOTHING)
		return 0;
	/* The thread may have gone on between the last drain and its question. */
	drain_task(task, UINT64_MAX);
	tag = id << TAG_ID_SHIFT | (tag & TAG_BLOCKED);
	return 1 + (record_filter_reaches(&task->nest.record_filter, task->nest.stack, tag)
	                    ? action
	                    : TOGGLE_NOTHING);
}

/* The tag of the note, with a function in the place of its kind. */
static uint32_t tag_for(const struct ring_message *note, uint32_t function)
{
	return function << TAG_ID_SHIFT | (note->tag & (TAG_WHILE_OFF | TAG_BLOCKED));
}

static void begin_zone(struct task *task, struct zone_start start, uint32_t tag, uint64_t time)
{
	task->recorder->events.has_tangled_zones |=
		!nest_settle_left_zone(&task->nest, start, time);
	nest_begin_zone(&task->nest, start, tag, time);
}

/* A key that is a line may be of a zone that began before the recorder attached. */
static void end_zone(struct task *task, uint64_t key, uint64_t time)
{
	struct recorder *recorder = task->recorder;
	bool must_be_open = key > (recorder->target ? UINT32_MAX : 0) && !recorder->dropped_count;

	recorder->events.has_tangled_zones |=
		!nest_end_zone(&task->nest, key, time) && must_be_open;
}

static bool take_mark(struct task *task, struct ring_message *note)
{
	struct recorder *recorder = task->recorder;
	uint64_t value = bytes_fixed(&note->words, sizeof(value));
	uint64_t site = bytes_fixed(&note->words, sizeof(site));
	char name[MAX_MARK_NAME_LENGTH + 1] = "";
	enum ring_note kind = tag_id(note->tag);
	uint8_t number[MAX_VARINT_SIZE];

	if (note->words.failed)
		return false;
	memcpy(name, note->words.next, MIN(bytes_left(&note->words), MAX_MARK_NAME_LENGTH));
	nest_arrive(&task->nest, note->sp, note->tag, note->time);
	if (kind == NOTE_ZONE_END) {
		end_zone(task, value, note->time);
		return true;
	}

	uint32_t tag = tag_for(note, function_named(recorder, name,
	                                            kind == NOTE_ZONE_BEGIN ? TRACE_ZONE
	                                            : kind == NOTE_MARK     ? TRACE_MARK
	                                                                    : TRACE_COUNTER));
	if (kind != NOTE_ZONE_BEGIN)
		put_instant(&task->nest, tag, note->time,
		            kind == NOTE_COUNTER ? number_value(number, (int64_t)value)
		                                 : (struct bytes){ 0 });
	else if (tag_id(tag))
		begin_zone(task, (struct zone_start){ value, note->sp, site }, tag, note->time);
	return true;
}

void put_event(struct task *task, const struct ring_message *note, uint32_t function,
               struct buffer *data)
{
	struct pseudo_functions *functions = &task->recorder->events.functions;

	put_instant(&task->nest,
	            tag_for(note, function) | event_tag(task->recorder, function, note->time),
	            note->time, text_value(functions, data->size ? buffer_text(data) : NULL));
}

static bool take_change(struct task *task, struct ring_message *note)
{
	const struct filter *filter = task->recorder->planner.settings.filter;
	uint64_t number = bytes_fixed(&note->words, sizeof(number));
	uint64_t value = bytes_fixed(&note->words, sizeof(value));
	bool is_cpu = tag_id(note->tag) == NOTE_CPU;
	AUTO_BUFFER struct buffer data = { 0 };

	if (note->words.failed || (!is_cpu && number >= filter->variables.count))
		return false;
	if (is_cpu)
		buffer_printf(&data, "cpu=%" PRIu64, value);
	else
		buffer_printf(&data, value < 10 ? "%s=%" PRIu64 : "%s=0x%" PRIx64,
		              filter->variables.items[number].name, value);
	put_event(task, note,
	          pseudo_function(&task->recorder->events.functions,
	                          is_cpu ? "watch:cpu" : "watch:var", TRACE_EVENT),
	          &data);
	return true;
}

/* A thread's kernel events may be stored long after they happened, so the switches are kept. */
void events_note_toggle(struct events *events, bool is_off, uint64_t time)
{
	struct tracing_toggle *switches = events->switches.items;

	if (events->switches.count == 2 * KEPT_SWITCHES) {
		events->was_off = switches[KEPT_SWITCHES - 1].is_off;
		memcpy(switches, switches + KEPT_SWITCHES, KEPT_SWITCHES * sizeof(*switches));
		events->switches.count = KEPT_SWITCHES;
	}
	if (!ARRAY_PUSH(&events->switches, (struct tracing_toggle){ 0 }))
		return;

	/* The rings are read one after the other. */
	struct tracing_toggle *place = &ARRAY_LAST(&events->switches);
	for (; place > events->switches.items && place[-1].time > time; place--)
		*place = place[-1];
	*place = (struct tracing_toggle){ time, is_off };
}

uint32_t event_tag(const struct recorder *recorder, uint32_t function, uint64_t time)
{
	const struct events *events = &recorder->events;
	bool was_off = was_off_at(&events->switches, time, events->was_off);

	return function << TAG_ID_SHIFT | (was_off ? TAG_WHILE_OFF : 0);
}

bool events_take_note(struct task *task, struct ring_message *note)
{
	switch (tag_id(note->tag)) {
	case NOTE_TOGGLED:
		events_note_toggle(&task->recorder->events, note->sp == TOGGLE_OFF, note->time);
		return true;
	case NOTE_SNAPSHOT:
		task->recorder->wants_snapshot = true;
		return true;
	case NOTE_ZONE_BEGIN:
	case NOTE_ZONE_END:
	case NOTE_MARK:
	case NOTE_COUNTER:
		return take_mark(task, note);
	case NOTE_CPU:
	case NOTE_VARIABLE:
		return take_change(task, note);
	case NOTE_FIRST_SAMPLE:
	case NOTE_LAST_SAMPLE:
		return take_counter_sample(task, note);
	case NOTE_PROBE:
		return take_probe(task, note);
	default:
		return false;
	}
}
