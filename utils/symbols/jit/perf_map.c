#include <ctype.h>

#include "symbols/jit/name_files.h"

enum {
	MAX_LINE = MAX_CODE_NAME + 64
};

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text != end;
}

static void take_line(const char *line, struct code_names *table)
{
	uint64_t start, size;

	if (take_number(&line, &start) && take_number(&line, &size) && *line)
		add_code_name(table, start, size, (struct code_name){ .text = line, .source = "" });
}

void parse_perf_map(struct perf_map_parser *parser, struct bytes piece, struct code_names *table)
{
	while (bytes_left(&piece)) {
		const uint8_t *end = memchr(piece.next, '\n', bytes_left(&piece));
		struct bytes part =
			bytes_take(&piece, end ? (size_t)(end - piece.next) : bytes_left(&piece));

		buffer_put(&parser->line, part.next,
		           MIN(bytes_left(&part), MAX_LINE - parser->line.size));
		if (!end)
			return;
		bytes_byte(&piece);
		take_line(buffer_text(&parser->line), table);
		parser->line.size = 0;
	}
}

void perf_map_parser_free(struct perf_map_parser *parser)
{
	buffer_free(&parser->line);
}
