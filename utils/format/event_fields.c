#include "format/event_fields.h"

static struct value_type *type_of(struct pool *pool, const struct event_field *field)
{
	struct value_type type = { field->format, field->size,
		                   .name = field->format == VALUE_STRUCT ? UNKNOWN_VALUE : "" };
	struct value_type *kept = pool_copy(pool, &type, sizeof(type));

	if (!kept || !field->is_array)
		return kept;
	type = (struct value_type){ VALUE_ARRAY, .name = "", .element = kept, .nesting = 1 };
	return pool_copy(pool, &type, sizeof(type));
}

const struct signature *signature_of_fields(struct pool *pool, const struct event_field *fields,
                                            size_t count)
{
	struct parameter *arguments = pool_alloc(pool, count * sizeof(*arguments));
	struct label *labels = pool_alloc(pool, count * sizeof(*labels));
	struct signature signature = { arguments, (uint32_t)count, .labels = labels };

	if (!arguments || !labels)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		labels[i] = fields[i].label;
		arguments[i].type = type_of(pool, &fields[i]);
		labels[i].name = pool_string(pool, labels[i].name);
		if (!arguments[i].type || !labels[i].name)
			return NULL;
	}
	return pool_copy(pool, &signature, sizeof(signature));
}

void encode_number_field(struct buffer *out, const struct event_field *field, uint64_t word)
{
	encode_value(out, &(struct value){ .type = &(struct value_type){ .format = field->format },
	                                   .number = (uint64_t)sign_extend(word, field->size),
	                                   .bytes = bytes_of(&word, field->size) });
}

void encode_bytes_field(struct buffer *out, struct bytes bytes)
{
	encode_value(out,
	             &(struct value){ .type = text_signature.arguments->type, .bytes = bytes });
}

struct sample_fields fields_of_sample(enum counter_kind kind, bool is_difference)
{
	static const struct {
		const char *names[MAX_NUMBERS_READ], *unit;
		struct label ratio;
	} kinds[COUNTER_KINDS] = {
		[COUNTER_MEMORY] = { .names = { "vmsize", "vmrss", "shared" }, .unit = "KB" },
		[COUNTER_FAULTS] = { .names = { "major", "minor" } },
		[COUNTER_CYCLES] = { .names = { "cycles", "instructions" },
		                     .ratio = { "IPC", .notation = NOTATION_HUNDREDTHS } },
		[COUNTER_CACHE] = { .names = { "refers", "misses" },
		                    .ratio = { "hit", "%", .notation = NOTATION_ROUNDED } },
		[COUNTER_BRANCHES] = { .names = { "branch", "misses" },
		                       .ratio = { "predict", "%", .notation = NOTATION_ROUNDED } },
	};
	struct sample_fields sample = { .count = 0 };

	for (; sample.count < MAX_NUMBERS_READ && kinds[kind].names[sample.count]; sample.count++)
		sample.fields[sample.count] = (struct event_field){
			{ kinds[kind].names[sample.count], kinds[kind].unit,
			  .notation = is_difference ? NOTATION_CHANGE : NOTATION_PLAIN },
			VALUE_SIGNED,
			.size = sizeof(int64_t)
		};
	sample.number_count = sample.count;
	if (is_difference && kinds[kind].ratio.name)
		sample.fields[sample.count++] =
			(struct event_field){ kinds[kind].ratio, VALUE_FLOAT,
			                      .size = sizeof(double) };
	return sample;
}
