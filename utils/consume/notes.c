#include "consume/notes.h"

#include "consume/counter_samples.h"
#include "consume/fibers.h"
#include "consume/generators.h"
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
	bool must_be_open = key >= (shared->is_attached ? FIRST_SERIAL_KEY : 1) &&
	                    !shared->diagnostics->dropped_count;

	if (!nest_end_zone(&consumer->nest, key, time) && must_be_open)
		raise_flag(&shared->news.has_tangled_zones);
}

/* `sent` has the start of a union sent_name, or all of it. False if the name makes no sense. */
static bool learn_name(struct consumer_shared *shared, struct bytes sent, struct known_name *name)
{
	static const uint32_t flags[NAME_KINDS] = {
		[NAME_OF_ZONE] = TRACE_ZONE,
		[NAME_OF_MARK] = TRACE_MARK,
		[NAME_OF_COUNTER] = TRACE_COUNTER,
	};
	union sent_name copy = { .words = { 0 } };

	if (bytes_left(&sent) <= offsetof(union sent_name, text))
		return false;
	memcpy(&copy, sent.next, MIN(bytes_left(&sent), sizeof(copy)));
	copy.text[MAX_NAME_LENGTH] = '\0';
	if (copy.kind >= NAME_KINDS)
		return false;
	*name = make_known_name(&copy, mark_function(shared, copy.text, flags[copy.kind]));
	return true;
}

/* A name with id 0 is in the rest of the message. */
static bool find_name(struct consumer_shared *shared, uint32_t id, struct bytes rest,
                      struct known_name *name)
{
	if (!id)
		return learn_name(shared, rest, name);
	if (id >= NAME_ID_LIMIT)
		return false;
	*name = recall_name(&shared->names, id);
	if (function_named(*name))
		return true;
	if (!learn_name(shared,
	                bytes_of(shared->names.table->words + name_position(id),
	                         sizeof(union sent_name)),
	                name))
		return false;
	remember_name(&shared->names, id, *name);
	return true;
}

static bool take_named(struct consumer *consumer, struct ring_message *note)
{
	uint64_t value = bytes_left(&note->words) ? bytes_fixed(&note->words, sizeof(value)) : 0;
	uint8_t number[MAX_VARINT_SIZE];
	struct known_name name;

	if (!find_name(consumer->shared, tag_id(note->tag) - NOTE_NAMED, note->words, &name))
		return false;
	nest_arrive(&consumer->nest, note->sp, note->tag, note->time);

	uint32_t tag = tag_for(note, function_named(name));
	if (kind_named(name) != NAME_OF_ZONE)
		put_instant(&consumer->nest, tag, note->time,
		            kind_named(name) == NAME_OF_COUNTER
		                    ? number_value(number, (int64_t)value)
		                    : (struct bytes){ 0 });
	else if (tag_id(tag))
		begin_zone(consumer,
		           (struct zone_start){ value ? value : name.key, note->sp, name.site },
		           tag, note->time);
	return true;
}

static bool take_change(struct consumer *consumer, struct ring_message *note)
{
	const struct filter *filter = consumer->shared->planner->settings.filter;
	uint64_t number = bytes_fixed(&note->words, sizeof(number));
	uint64_t value = bytes_fixed(&note->words, sizeof(value));
	bool is_cpu = tag_id(note->tag) == NOTE_CPU;

	if (note->words.failed || (!is_cpu && number >= filter->variables.count))
		return false;

	struct event_field field = { { "cpu", .hex_from = 0 },
		                     VALUE_UNSIGNED,
		                     .size = sizeof(value) };
	_Atomic uint32_t *function =
		&consumer->shared->watch_functions[is_cpu ? MAX_WATCHES : number];

	if (!is_cpu)
		field.label =
			(struct label){ filter->variables.items[number].name, .hex_from = 10 };
	if (!*function)
		*function =
			event_function(&consumer->shared->functions,
		                       is_cpu ? "watch:cpu" : "watch:var", TRACE_EVENT, &field, 1);
	encode_number_field(begin_fields(consumer), &field, value);
	put_event(consumer, note, *function);
	return true;
}

bool take_message(struct consumer *consumer, struct ring_message *note)
{
	if (tag_id(note->tag) >= NOTE_ZONE_END) {
		nest_arrive(&consumer->nest, note->sp, note->tag, note->time);
		end_zone(consumer, tag_id(note->tag) - NOTE_ZONE_END, note->time);
		return true;
	}
	if (tag_id(note->tag) >= NOTE_NAMED)
		return take_named(consumer, note);
	switch (tag_id(note->tag)) {
	case NOTE_CALL_BEGINS:
	case NOTE_CALL_ENDS:
	case NOTE_FILE_NAME:
		return take_wait_note(consumer, note);
	case NOTE_TOGGLED:
		note_toggle(consumer->shared, note->sp == TOGGLE_OFF, note->time);
		return true;
	case NOTE_SNAPSHOT:
		consumer->shared->news.wants_snapshot = true;
		return true;
	case NOTE_CPU:
	case NOTE_VARIABLE:
		return take_change(consumer, note);
	case NOTE_FIRST_SAMPLE:
	case NOTE_LAST_SAMPLE:
		return take_counter_sample(consumer, note);
	case NOTE_PROBE:
		return take_probe(consumer, note);
	case NOTE_RESUME:
		resume_generator(&consumer->nest, bytes_fixed(&note->words, sizeof(uint64_t)),
		                 note->sp, note->time);
		return true;
	case NOTE_YIELD:
		leave_generator(&consumer->nest, note->time);
		return true;
	default:
		return false;
	}
}
