#include "consume/probe_events.h"

#include <inttypes.h>
#include <stdio.h>

#include "consume/payload.h"

/* The label's name is left to the caller. */
static struct event_field field_of(const struct probe *probe, uint32_t index)
{
	struct event_field field = { .format = probe->formats[index],
		                     .size = probe->plan.operands[index].size };

	if (!field.size) {
		field.format = VALUE_STRUCT;
	} else if (field.format == VALUE_AUTO) {
		field.format = VALUE_UNSIGNED;
		field.label.hex_from = 1ULL << 32;
	} else if (field.format == VALUE_FLOAT && field.size != sizeof(float) &&
	           field.size != sizeof(double)) {
		field.format = VALUE_UNSIGNED;
	}
	return field;
}

void put_probe_name(struct buffer *out, const struct probe *probe)
{
	buffer_printf(out, "%s:%s", probe->note.provider, probe->note.name);
}

static uint32_t function_of(struct consumer_shared *shared, struct probe *probe)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct event_field fields[MAX_PROBE_ARGUMENTS];
	char names[MAX_PROBE_ARGUMENTS][16];

	if (probe->function)
		return probe->function;
	for (uint32_t i = 0; i < probe->plan.operand_count; i++) {
		snprintf(names[i], sizeof(names[i]), "arg%u", i + 1);
		fields[i] = field_of(probe, i);
		fields[i].label.name = names[i];
	}
	put_probe_name(&name, probe);
	probe->function = event_function(&shared->functions, buffer_text(&name), TRACE_EVENT,
	                                 fields, probe->plan.operand_count);
	return probe->function;
}

bool take_probe(struct consumer *consumer, struct ring_message *note)
{
	struct planner *planner = consumer->shared->planner;
	uint64_t number = bytes_fixed(&note->words, sizeof(number));
	struct buffer *out = begin_fields(consumer);

	if (number >= planner->probes.count)
		return false;

	struct probe *probe = &planner->probes.items[number];
	for (uint32_t i = 0; i < probe->plan.operand_count; i++) {
		struct event_field field = field_of(probe, i);
		struct value text = { .type = text_signature.arguments->type };

		if (!field.size) {
			encode_bytes_field(out, (struct bytes){ 0 });
		} else if (probe->plan.operands[i].is_string) {
			read_blob(&note->words, &text);
			encode_value(out, &text);
		} else {
			encode_number_field(out, &field,
			                    bytes_fixed(&note->words, sizeof(uint64_t)));
		}
	}
	if (note->words.failed)
		return false;
	nest_arrive(&consumer->nest, note->sp, note->tag, note->time);
	put_event(consumer, note, function_of(consumer->shared, probe));
	return true;
}

static bool is_same_probe(const struct probe *left, const struct probe *right)
{
	return left->file == right->file && equals(left->note.name, right->note.name) &&
	       equals(left->note.provider, right->note.provider);
}

/* Once for each probe, which may be in many places. */
static void warn_of_probe(struct consumer_shared *shared, const struct probe *probe)
{
	size_t places = 0, refused = 0;

	FOR_EACH(other, &shared->planner->probes) {
		if (!is_same_probe(other, probe))
			continue;
		if (other < probe && other->refusal)
			return;
		places++;
		refused += other->refusal != NULL;
	}
	diagnostics_warn(
		shared->diagnostics,
		"the probe %s:%s is not recorded in %zu of its %zu place%s, as at %s+%#" PRIx32
		": %s",
		probe->note.provider, probe->note.name, refused, places, places == 1 ? "" : "s",
		file_name(probe->file->path), module_offset(probe->file, probe->note.address),
		probe->refusal);
}

void warn_of_probes(struct consumer_shared *shared)
{
	FOR_EACH(probe, &shared->planner->probes)
		if (probe->refusal)
			warn_of_probe(shared, probe);
}
