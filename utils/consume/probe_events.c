#include "consume/probe_events.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "consume/payload.h"
#include "format/value.h"

static void put_string(struct buffer *out, const struct value *value)
{
	if (value->is_unreadable) {
		buffer_printf(out, "%#" PRIx64, value->number);
		return;
	}
	buffer_put_byte(out, '"');
	put_quoted(out, value->bytes.next, bytes_left(&value->bytes), '"');
	buffer_put_text(out, value->is_cut ? "\"..." : "\"");
}

static void put_number(struct buffer *out, enum value_format format, uint64_t word, size_t size)
{
	union {
		uint64_t word;
		float narrow;
		double wide;
	} number = { word & UINT64_MAX >> (64 - 8 * size) };

	if (format == VALUE_FLOAT && size >= sizeof(float))
		buffer_printf(out, "%g", size == sizeof(float) ? number.narrow : number.wide);
	else if (format == VALUE_SIGNED)
		put_signed(out, sign_extend(word, size));
	else if (format == VALUE_HEX || (format == VALUE_AUTO && number.word > UINT32_MAX))
		buffer_printf(out, "%#" PRIx64, number.word);
	else
		put_decimal(out, number.word);
}

void put_probe_name(struct buffer *out, const struct probe *probe)
{
	buffer_printf(out, "%s:%s", probe->note.provider, probe->note.name);
}

static uint32_t function_of(struct consumer_shared *shared, struct probe *probe)
{
	AUTO_BUFFER struct buffer name = { 0 };

	if (!probe->function) {
		put_probe_name(&name, probe);
		probe->function =
			pseudo_function(&shared->functions, buffer_text(&name), TRACE_EVENT);
	}
	return probe->function;
}

bool take_probe(struct consumer *consumer, struct ring_message *note)
{
	struct planner *planner = consumer->shared->planner;
	uint64_t number = bytes_fixed(&note->words, sizeof(number));
	struct buffer *data = &consumer->probe_data;

	if (number >= planner->probes.count)
		return false;

	struct probe *probe = &planner->probes.items[number];
	data->size = 0;
	for (uint32_t i = 0; i < probe->plan.operand_count; i++) {
		const struct plan_operand *operand = &probe->plan.operands[i];
		struct value value = { 0 };

		buffer_put_text(data, i ? " arg" : "arg");
		put_decimal(data, i + 1);
		buffer_put_byte(data, '=');
		if (!operand->size) {
			buffer_put_text(data, UNKNOWN_VALUE);
		} else if (operand->is_string) {
			read_blob(&note->words, &value);
			put_string(data, &value);
		} else {
			put_number(data, probe->formats[i],
			           bytes_fixed(&note->words, sizeof(uint64_t)), operand->size);
		}
	}
	if (note->words.failed)
		return false;
	nest_arrive(&consumer->nest, note->sp, note->tag, note->time);
	put_event(consumer, note, function_of(consumer->shared, probe), data);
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
