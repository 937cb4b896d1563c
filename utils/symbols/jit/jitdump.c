#include "symbols/jit/name_files.h"

enum {
	JITDUMP_MAGIC = 0x4a695444,
	PREFIX_SIZE = 16, /* of a record: its id, size and time. The file's header is longer */
	IDS_SIZE = 8,     /* a pid and a tid */
	MAX_KEPT = MAX_CODE_NAME + 128, /* of a record; its name comes before its bulk */
};

enum record_id {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
};

static uint64_t take_u64(struct bytes *bytes)
{
	return bytes_fixed(bytes, sizeof(uint64_t));
}

static uint32_t take_u32(struct bytes *bytes)
{
	return (uint32_t)bytes_fixed(bytes, sizeof(uint32_t));
}

static void take_load(struct jitdump_parser *parser, struct bytes body, struct code_names *table)
{
	bytes_take(&body, IDS_SIZE + sizeof(uint64_t));

	const uint64_t address = take_u64(&body), size = take_u64(&body);
	const bool is_described = address == parser->described_address;

	take_u64(&body); /* its serial number */

	const char *name = bytes_string(&body);
	if (*name)
		add_code_name(table, address, size,
		              (struct code_name){ name,
		                                  is_described ? buffer_text(&parser->source) : "",
		                                  is_described ? parser->line : 0, 0 });
	parser->described_address = 0;
}

static void take_move(struct bytes body, struct code_names *table)
{
	bytes_take(&body, IDS_SIZE + sizeof(uint64_t));

	const struct code_name *name = code_name_at(table, take_u64(&body));
	const uint64_t address = take_u64(&body), size = take_u64(&body);

	if (name)
		add_code_name(table, address, size, *name);
}

static void take_debug_info(struct jitdump_parser *parser, struct bytes body)
{
	const uint64_t address = take_u64(&body), count = take_u64(&body);

	take_u64(&body); /* the first entry's address */
	parser->line = take_u32(&body);
	take_u32(&body); /* its column */
	parser->source.size = 0;
	buffer_put_text(&parser->source, bytes_string(&body));
	parser->described_address = count && !body.failed ? address : 0;
}

static void take_record(struct jitdump_parser *parser, struct code_names *table)
{
	/* The terminator ends a name that was cut. */
	const char *kept = buffer_text(&parser->record);
	struct bytes body = bytes_of(kept, parser->record.failed ? 0 : parser->record.size + 1);
	struct bytes prefix = bytes_take(&body, PREFIX_SIZE);
	const uint32_t id = take_u32(&prefix);

	if (id == CODE_LOAD)
		take_load(parser, body, table);
	else if (id == CODE_MOVE)
		take_move(body, table);
	else if (id == CODE_DEBUG_INFO)
		take_debug_info(parser, body);
}

/* Returns whether the record now has so many bytes. */
static bool fill(struct buffer *record, struct bytes *piece, size_t size)
{
	struct bytes part =
		bytes_take(piece, MIN(size - MIN(record->size, size), bytes_left(piece)));

	buffer_put(record, part.next, bytes_left(&part));
	return record->size >= size;
}

/* Of the record or the header whose prefix has come. 0 if that is no jitdump's header. */
static uint32_t stated_size(const struct jitdump_parser *parser)
{
	struct bytes prefix = bytes_of(parser->record.data, PREFIX_SIZE);
	const uint32_t first = take_u32(&prefix), second = take_u32(&prefix);

	return parser->is_past_header ? second : first == JITDUMP_MAGIC ? take_u32(&prefix) : 0;
}

void parse_jitdump(struct jitdump_parser *parser, struct bytes piece, struct code_names *table)
{
	while (!parser->is_malformed) {
		const uint64_t skipped = MIN(parser->to_skip, bytes_left(&piece));

		bytes_take(&piece, skipped);
		parser->to_skip -= skipped;
		if (!fill(&parser->record, &piece, PREFIX_SIZE))
			return;

		const uint32_t size = stated_size(parser);
		parser->is_malformed = size < PREFIX_SIZE;
		if (parser->is_malformed || !fill(&parser->record, &piece, MIN(size, MAX_KEPT)))
			return;
		if (parser->is_past_header)
			take_record(parser, table);
		parser->is_past_header = true;
		parser->to_skip = size - parser->record.size;
		parser->record.size = 0;
	}
}

void jitdump_parser_free(struct jitdump_parser *parser)
{
	buffer_free(&parser->record);
	buffer_free(&parser->source);
	*parser = (struct jitdump_parser){ 0 };
}
