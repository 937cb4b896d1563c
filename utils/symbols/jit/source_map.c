#include "symbols/jit/source_map.h"

#include "symbols/jit/jit_name.h"
#include "symbols/jit/json.h"

#define MAP_COMMENT "//# sourceMappingURL="

enum {
	BASE64_BITS = 6,
	VLQ_BITS = 5,
	MILESTONE_BYTES = 4096,
	MAX_SECTION_DEPTH = 1,  /* the standard lets no index map hold another */
	SEGMENTS_TO_NAME = 4,   /* as in "name = async (" */
	MAX_NAME_DISTANCE = 24, /* columns between the end of a name and its parameters */
};

enum segment_field {
	FIELD_COLUMN,
	FIELD_SOURCE,
	FIELD_LINE,
	FIELD_ORIGINAL_COLUMN,
	FIELD_NAME,
	FIELD_COUNT,
};

void js_source_map_free(struct js_source_map *map)
{
	free(map->segments.items);
	free(map->sources.items);
	free(map->names.items);
	free(map->milestones.items);
	pool_free(&map->pool);
	*map = (struct js_source_map){ 0 };
}

/* Returns -1 for any other letter. */
static int base64_digit(uint8_t letter)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const char *found = memchr(digits, letter, sizeof(digits) - 1);

	return found ? (int)(found - digits) : -1;
}

/* The lowest bit is the sign. The result wraps around, to be added to an unsigned number. */
static uint32_t take_vlq(struct bytes *text)
{
	uint64_t folded = 0;

	for (unsigned shift = 0; shift <= 32; shift += VLQ_BITS) {
		const int digit = base64_digit(bytes_byte(text));

		if (digit < 0)
			break;
		folded |= (uint64_t)(digit & ((1 << VLQ_BITS) - 1)) << shift;
		if (!(digit >> VLQ_BITS))
			return (uint32_t)(folded & 1 ? -(folded >> 1) : folded >> 1);
	}
	bytes_fail(text);
	return 0;
}

/* What one map, or one section of an index map, has added to the lists. */
struct part {
	size_t first_segment, first_source, first_name;
};

static struct part next_part(const struct js_source_map *map)
{
	return (struct part){ map->segments.count, map->sources.count, map->names.count };
}

static uint32_t position_among(const text_list *list, size_t first, uint32_t index)
{
	return index < list->count - first ? (uint32_t)(first + index) : UINT32_MAX;
}

static bool take_mappings(struct js_source_map *map, struct part part, struct bytes text)
{
	uint32_t fields[FIELD_COUNT] = { 0 }, line = 0;

	while (bytes_left(&text)) {
		size_t count = 0;

		for (; bytes_left(&text) && *text.next != ',' && *text.next != ';'; count++) {
			if (count == FIELD_COUNT)
				return false;
			fields[count] += take_vlq(&text);
		}

		struct segment segment = {
			{ line, fields[FIELD_COLUMN] },
			position_among(&map->sources, part.first_source,
			               count > FIELD_LINE ? fields[FIELD_SOURCE] : UINT32_MAX),
			position_among(&map->names, part.first_name,
			               count > FIELD_NAME ? fields[FIELD_NAME] : UINT32_MAX),
			fields[FIELD_LINE],
		};
		if (count && (map->segments.count == MAX_SOURCE_MAP_ITEMS ||
		              !ARRAY_PUSH(&map->segments, segment)))
			return false;
		if (bytes_left(&text) && bytes_byte(&text) == ';') {
			line++;
			fields[FIELD_COLUMN] = 0;
		}
	}
	return !text.failed;
}

static void take_texts(struct js_source_map *map, struct bytes *json, text_list *list)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!json_take(json, '[')) {
		json_skip(json);
		return;
	}
	while (json_has_item(json, ']')) {
		json_string(json, &text);

		const char *kept = pool_string(&map->pool, buffer_text(&text));
		if (!kept || list->count == MAX_SOURCE_MAP_ITEMS || !ARRAY_PUSH(list, kept))
			bytes_fail(json);
	}
}

/* Takes the key of an object's next member. False at the end of the object. */
static bool take_key(struct bytes *json, struct buffer *key)
{
	if (!json_has_item(json, '}'))
		return false;
	json_string(json, key);
	if (!json_take(json, ':'))
		bytes_fail(json);
	return !json->failed;
}

static void open_object(struct bytes *json)
{
	if (!json_take(json, '{'))
		bytes_fail(json);
}

static struct text_position take_offset(struct bytes *json)
{
	AUTO_BUFFER struct buffer key = { 0 };
	struct text_position offset = { 0 };

	for (open_object(json); take_key(json, &key);) {
		const uint8_t *digit = json->next;
		uint32_t number = 0;

		for (json_skip(json); digit < json->next; digit++)
			number = *digit >= '0' && *digit <= '9' ? 10 * number + (*digit - '0')
			                                        : number;
		if (equals(buffer_text(&key), "line"))
			offset.line = number;
		else if (equals(buffer_text(&key), "column"))
			offset.column = number;
	}
	return offset;
}

static void take_map(struct js_source_map *map, struct bytes *json, unsigned depth);

static void take_section(struct js_source_map *map, struct bytes *json, unsigned depth)
{
	AUTO_BUFFER struct buffer key = { 0 };
	const size_t first = map->segments.count;
	struct text_position offset = { 0 };

	for (open_object(json); take_key(json, &key);)
		if (equals(buffer_text(&key), "offset"))
			offset = take_offset(json);
		else if (equals(buffer_text(&key), "map"))
			take_map(map, json, depth + 1);
		else
			json_skip(json);
	for (size_t i = first; i < map->segments.count; i++) {
		struct text_position *generated = &map->segments.items[i].generated;

		generated->column += generated->line ? 0 : offset.column;
		generated->line += offset.line;
	}
}

static bool add_root(struct js_source_map *map, size_t first_source, const char *root)
{
	if (strlen(root) > MAX_SOURCE_MAP_SIZE / (map->sources.count + 1))
		return false;
	for (size_t i = first_source; *root && i < map->sources.count; i++)
		if (!(map->sources.items[i] =
		              pool_printf(&map->pool, "%s%s%s", root,
		                          ends_with(root, "/") ? "" : "/", map->sources.items[i])))
			return false;
	return true;
}

static void take_map(struct js_source_map *map, struct bytes *json, unsigned depth)
{
	AUTO_BUFFER struct buffer key = { 0 }, root = { 0 }, mappings = { 0 };
	const struct part part = next_part(map);

	for (open_object(json); take_key(json, &key);) {
		const char *name = buffer_text(&key);

		if (equals(name, "mappings"))
			json_string(json, &mappings);
		else if (equals(name, "sourceRoot"))
			json_string(json, &root);
		else if (equals(name, "sources"))
			take_texts(map, json, &map->sources);
		else if (equals(name, "names"))
			take_texts(map, json, &map->names);
		else if (equals(name, "sections") && depth < MAX_SECTION_DEPTH &&
		         json_take(json, '['))
			while (json_has_item(json, ']'))
				take_section(map, json, depth);
		else
			json_skip(json);
	}
	if (!add_root(map, part.first_source, buffer_text(&root)) ||
	    !take_mappings(map, part, bytes_of(mappings.data, mappings.size)))
		bytes_fail(json);
}

static int compare_positions(struct text_position left, struct text_position right)
{
	return left.line != right.line ? COMPARE(left.line, right.line)
	                               : COMPARE(left.column, right.column);
}

static int by_position(const void *left, const void *right)
{
	return compare_positions(((const struct segment *)left)->generated,
	                         ((const struct segment *)right)->generated);
}

bool parse_source_map(struct js_source_map *map, struct bytes json)
{
	/* A byte order mark may come first, or ")]}'", which keeps a browser from running it. */
	while (bytes_left(&json) && *json.next != '{')
		json.next++;
	take_map(map, &json, 0);
	if (json.failed)
		js_source_map_free(map);
	ARRAY_SORT(&map->segments, by_position);
	return !json.failed;
}

static void put_base64_decoded(struct buffer *out, const char *text)
{
	unsigned bits = 0, count = 0;

	for (int digit; (digit = base64_digit((uint8_t)*text)) >= 0; text++) {
		bits = bits << BASE64_BITS | (unsigned)digit;
		count += BASE64_BITS;
		if (count >= 8)
			buffer_put_byte(out, (uint8_t)(bits >> (count -= 8)));
	}
}

/* The same words may be in a string of the script, but only the comment begins a line. */
bool find_source_map(const char *script, struct buffer *map_or_path)
{
	const char *url = NULL;

	for (const char *found = script; (found = strstr(found, "\n" MAP_COMMENT)); found = url)
		url = found + strlen("\n" MAP_COMMENT);
	if (!url)
		return false;

	const size_t length = strcspn(url, " \t\r\n");
	if (!starts_with(url, "data:")) {
		put_path_of_url(map_or_path, url, length);
		return false;
	}

	const char *comma = memchr(url, ',', length);
	if (comma)
		put_base64_decoded(map_or_path, comma + 1);
	return true;
}

/* Goes past one character, which is not the terminator. */
static void advance(struct script_place *place, const char *script)
{
	const uint8_t first = (uint8_t)script[place->offset];

	place->position.line += first == '\n';
	place->position.column = first == '\n' ? 0 : place->position.column + 1 + (first >= 0xf0);
	while ((script[++place->offset] & 0xc0) == 0x80)
		continue;
}

/* A minified script may be one line of megabytes, which must not be searched for each function. */
static void set_milestones(struct js_source_map *map, const char *script)
{
	for (struct script_place place = { 0 }; script[place.offset]; advance(&place, script))
		if (place.offset >= map->milestones.count * MILESTONE_BYTES &&
		    !ARRAY_PUSH(&map->milestones, place))
			return;
}

static const char *text_at(struct js_source_map *map, const char *script,
                           struct text_position position)
{
	if (!map->milestones.count)
		set_milestones(map, script);

	const size_t passed = PARTITION_POINT(
		milestone, &map->milestones, compare_positions(milestone->position, position) <= 0);
	struct script_place place =
		passed ? map->milestones.items[passed - 1] : (struct script_place){ 0 };

	while (script[place.offset] && compare_positions(place.position, position) < 0)
		advance(&place, script);
	return script + place.offset;
}

/* A map renames identifiers, so the name counts only if the script has the function's there. */
static const char *original_name(struct js_source_map *map, size_t end,
                                 struct text_position position, const char *script,
                                 const char *name)
{
	const char *dot = strrchr(name, '.'), *identifier = dot ? dot + 1 : name;

	for (size_t i = end; *identifier && i-- > end - MIN(end, SEGMENTS_TO_NAME);) {
		const struct segment *segment = &map->segments.items[i];

		if (segment->name == UINT32_MAX || segment->generated.line != position.line ||
		    position.column - segment->generated.column >
		            strlen(identifier) + MAX_NAME_DISTANCE)
			continue;

		const char *text = text_at(map, script, segment->generated);
		if (starts_with(text, identifier) && strchr(" (=:", text[strlen(identifier)]))
			return equals(map->names.items[segment->name], identifier)
			               ? NULL
			               : map->names.items[segment->name];
	}
	return NULL;
}

struct original find_original(struct js_source_map *map, struct text_position position,
                              const char *script, const char *name)
{
	size_t end = PARTITION_POINT(segment, &map->segments,
	                             compare_positions(segment->generated, position) <= 0);
	const struct segment *found = end ? &map->segments.items[end - 1] : NULL;

	/* A line without segments is the generator's own, such as a helper that it has added. */
	if (!found || found->generated.line != position.line)
		found = end < map->segments.count ? &map->segments.items[end] : NULL;
	if (!found || found->generated.line != position.line || found->source == UINT32_MAX)
		return (struct original){ 0 };
	return (struct original){ map->sources.items[found->source], found->line,
		                  original_name(map, end, position, script, name) };
}
