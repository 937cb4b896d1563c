#include "consume/python_values.h"

static bool encode_one(struct buffer *out, const struct value_type *type, struct bytes *words)
{
	struct python_value header;
	uint64_t word = bytes_fixed(words, sizeof(word));

	memcpy(&header, &word, sizeof(header));

	struct value value = { .bytes = bytes_take(words, header.size), .is_cut = header.is_cut };
	struct bytes number = value.bytes;
	bytes_take(words, -header.size % sizeof(word));
	if (words->failed || header.kind >= DYNAMIC_KINDS)
		return false;
	value.number = bytes_fixed(&number, sizeof(word));
	encode_dynamic_value(out,
	                     header.kind == DYNAMIC_INTEGER && equals(type->name, DYNAMIC_HEX_NAME)
	                             ? DYNAMIC_HEX
	                             : header.kind,
	                     value);
	return true;
}

bool encode_python_arguments(struct buffer *out, const struct signature *signature,
                             struct bytes words)
{
	for (uint32_t i = 0; i < signature->argument_count; i++)
		if (!encode_one(out, signature->arguments[i].type, &words))
			return false;
	return true;
}

bool encode_python_result(struct buffer *out, const struct signature *signature, struct bytes words)
{
	return signature->result && encode_one(out, signature->result, &words);
}
