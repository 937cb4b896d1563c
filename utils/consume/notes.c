#include "consume/notes.h"

#include <inttypes.h>

#include "consume/counter_samples.h"
#include "consume/probe_events.h"

enum {
	MAX_MARK_NAMES = 1 << 16,
};

uint32_t mark_function(struct consumer_shared *shared, const char *given, uint32_t flags)
{
	struct pseudo_functions *functions = &shared->functions;
	const char *name = *given ? given : "(unnamed)";
	uint32_t id = known_pseudo_function(functions, name, flags);

	if (id)
		return id;

	size_t earlier_names = shared->mark_names++;
	if (earlier_names == MAX_MARK_NAMES)
		diagnostics_warn(shared->diagnostics,
		                 "the program gave its marks over %d different names; the rest are "
		                 "called (other)",
		                 MAX_MARK_NAMES);
	return pseudo_function(functions, earlier_names < MAX_MARK_NAMES ? name : "(other)", flags);
}

static void begin_zone(struct consumer *consumer, struct zone_start start, uint32_t tag,
                       uint64_t time)
{
	if (!nest_settle_left_zone(&consumer->nest, start, time))
		raise_flag(&consumer->shared->news.has_tangled_zones);
	nest_begin_zone(&consumer->nest, start, tag, time);
}

/* A key that is a line may be of a zone that began before the recorder attached. */
static void end_zone(struct consumer *consumer, uint64_t key, uint64_t time)
{
	struct consumer_shared *shared = consumer->shared;
	bool must_be_open =
		key > (shared->is_attached ? UINT32_MAX : 0) && !shared->diagnostics->dropped_count;

	if (!nest_end_zone(&consumer->nest, key, time) && must_be_open)
		raise_flag(&shared->news.has_tangled_zones);
}

static bool take_mark(struct consumer *consumer, struct ring_message *note)
{
	struct consumer_shared *shared = consumer->shared;
	uint64_t value = bytes_fixed(&note->words, sizeof(value));
	uint64_t site = bytes_fixed(&note->words, sizeof(site));
	char name[MAX_MARK_NAME_LENGTH + 1] = "";
	enum ring_note kind = tag_id(note->tag);
	uint8_t number[MAX_VARINT_SIZE];

	if (note->words.failed)
		return false;
	memcpy(name, note->words.next, MIN(bytes_left(&note->words), MAX_MARK_NAME_LENGTH));
	nest_arrive(&consumer->nest, note->sp, note->tag, note->time);
	if (kind == NOTE_ZONE_END) {
		end_zone(consumer, value, note->time);
		return true;
	}

	uint32_t tag = tag_for(note, mark_function(shared, name,
	                                           kind == NOTE_ZONE_BEGIN ? TRACE_ZONE
	                                           : kind == NOTE_MARK     ? TRACE_MARK
	                                                                   : TRACE_COUNTER));
	if (kind != NOTE_ZONE_BEGIN)
		put_instant(&consumer->nest, tag, note->time,
		            kind == NOTE_COUNTER ? number_value(number, (int64_t)value)
		                                 : (struct bytes){ 0 });
	else if (tag_id(tag))
		begin_zone(consumer, (struct zone_start){ value, note->sp, site }, tag, note->time);
	return true;
}

static bool take_change(struct consumer *consumer, struct ring_message *note)
{
	const struct filter *filter = consumer->shared->planner->settings.filter;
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
	put_event(consumer, note,
	          pseudo_function(&consumer->shared->functions, is_cpu ? "watch:cpu" : "watch:var",
	                          TRACE_EVENT),
	          &data);
	return true;
}

bool take_message(struct consumer *consumer, struct ring_message *note)
{
	switch (tag_id(note->tag)) {
	case NOTE_TOGGLED:
		note_toggle(consumer->shared, note->sp == TOGGLE_OFF, note->time);
		return true;
	case NOTE_SNAPSHOT:
		consumer->shared->news.wants_snapshot = true;
		return true;
	case NOTE_ZONE_BEGIN:
	case NOTE_ZONE_END:
	case NOTE_MARK:
	case NOTE_COUNTER:
		return take_mark(consumer, note);
	case NOTE_CPU:
	case NOTE_VARIABLE:
		return take_change(consumer, note);
	case NOTE_FIRST_SAMPLE:
	case NOTE_LAST_SAMPLE:
		return take_counter_sample(consumer, note);
	case NOTE_PROBE:
		return take_probe(consumer, note);
	default:
		return false;
	}
}
