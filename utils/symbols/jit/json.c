#include "symbols/jit/json.h"

#include "base/text.h"

enum {
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_PAIRED = 0x10000,
};

static bool is_next(const struct bytes *json, const char *letters)
{
	return bytes_left(json) && *json->next && strchr(letters, *json->next);
}

bool json_take(struct bytes *json, char mark)
{
	while (is_next(json, " \t\r\n"))
		json->next++;
	return bytes_left(json) && *json->next == (uint8_t)mark && bytes_byte(json);
}

bool json_has_item(struct bytes *json, char closing)
{
	if (json_take(json, closing))
		return false;
	json_take(json, ',');
	if (!bytes_left(json))
		bytes_fail(json);
	return !json->failed;
}

static uint32_t take_code_unit(struct bytes *json)
{
	const uint64_t digits = bytes_fixed(json, 4);

	return (uint32_t)strtoul((const char *)&digits, NULL, 16);
}

static void put_escaped(struct bytes *json, struct buffer *text)
{
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	const uint8_t letter = bytes_byte(json);
	const char *known = memchr(letters, letter, sizeof(letters) - 1);
	char encoded[MAX_CHARACTER];

	if (letter != 'u') {
		buffer_put_byte(text, known ? (uint8_t)controls[known - letters] : letter);
		return;
	}

	uint32_t code = take_code_unit(json);
	if (code - HIGH_SURROGATE < 1U << SURROGATE_BITS && is_next(json, "\\")) {
		bytes_take(json, strlen("\\u"));
		code = FIRST_PAIRED + ((code - HIGH_SURROGATE) << SURROGATE_BITS) +
		       (take_code_unit(json) - LOW_SURROGATE);
	}
	buffer_put(text, encoded, encode_code_point(code, encoded));
}

static void skip_rest_of_string(struct bytes *json)
{
	for (uint8_t letter; !json->failed && (letter = bytes_byte(json)) != '"';)
		if (letter == '\\')
			bytes_byte(json);
}

void json_skip(struct bytes *json)
{
	size_t depth = 0;

	do {
		if (json_take(json, '"')) {
			skip_rest_of_string(json);
		} else if (is_next(json, "[{]},:")) {
			if (!depth && !is_next(json, "[{"))
				bytes_fail(json);
			depth += is_next(json, "[{");
			depth -= is_next(json, "]}");
			bytes_byte(json);
		} else {
			do
				bytes_byte(json);
			while (bytes_left(json) && !is_next(json, "[{]},:\""));
		}
	} while (depth && !json->failed);
}

void json_string(struct bytes *json, struct buffer *text)
{
	text->size = 0;
	if (!json_take(json, '"')) {
		json_skip(json);
		return;
	}
	for (uint8_t letter; (letter = bytes_byte(json)) != '"' && !json->failed;)
		if (letter == '\\')
			put_escaped(json, text);
		else
			buffer_put_byte(text, letter);
}
