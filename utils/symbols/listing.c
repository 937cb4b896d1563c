#include "symbols/listing.h"

#include "base/text.h"
#include "symbols/unwind_table.h"

#define FUNCTION_TYPES "TtwW"
#define IMPORT_TYPE 'P'
#define END_MARKER '?'
#define BLANKS " \t"

/* "ADDRESS [SIZE] TYPE NAME". Without a size, a symbol ends where the next line's starts. */
static bool take_symbol(struct symbol_listing *listing, char *line)
{
	char *rest;
	struct listed_symbol symbol = { .offset = strtoull(line, &rest, 16) };

	if (rest == line || strnlen(rest, 4) < 4)
		return true;
	if (rest[2] != ' ')
		symbol.size = strtoull(rest, &rest, 16);
	if (strnlen(rest, 4) < 4)
		return true;

	struct listed_symbol *last = listing->symbols.count ? &ARRAY_LAST(&listing->symbols) : NULL;
	if (last && !last->size && last->offset < symbol.offset)
		last->size = symbol.offset - last->offset;
	if (rest[1] == END_MARKER || (last && last->offset >= symbol.offset))
		return true;
	symbol.has_size = symbol.size;
	symbol.kind = rest[1] == IMPORT_TYPE            ? LISTED_IMPORT
	              : strchr(FUNCTION_TYPES, rest[1]) ? LISTED_FUNCTION
	                                                : LISTED_DATA;
	symbol.name = rest + 3;
	rest[3 + strcspn(symbol.name, "\t")] = '\0';
	return ARRAY_PUSH(&listing->symbols, symbol);
}

bool listing_take_symbols(struct symbol_listing *listing, char *text)
{
	for (char *line, *rest; (line = next_line(&text));) {
		if ((rest = after(line, "# path name: ")))
			listing->path = rest;
		else if ((rest = after(line, "# build-id: ")))
			listing->build_id = rest;
		else if (!take_symbol(listing, line))
			return false;
	}
	return true;
}

bool listing_take_debug_lines(struct symbol_listing *listing, char *text)
{
	struct listed_symbol *symbol = NULL;

	for (char *line, *rest; (line = next_line(&text));) {
		if ((rest = after(line, "# build-id: ")) && listing->build_id &&
		    !equals(rest, listing->build_id))
			break;
		if ((rest = after(line, "E: ")) && !note_enums(&listing->enums, rest))
			return false;
		if ((rest = after(line, "F: ")))
			symbol = listed_at(listing, strtoull(rest, NULL, 16));
		if (!symbol || symbol->kind == LISTED_DATA)
			continue;
		if ((rest = after(line, "A: ")) || (rest = after(line, "R: ")))
			symbol->specs[*line == 'R'] = rest;
		if ((rest = after(line, "L: "))) {
			symbol->line = (uint32_t)strtoul(rest, &rest, 10);
			symbol->source = rest + strspn(rest, " ");
		}
	}
	return true;
}

/* Parses a series of "enum NAME { MEMBERS };". */
bool note_enums(struct string_map *enums, char *text)
{
	for (char *start; text && (start = strstr(text, "enum "));) {
		text = start + strlen("enum ");

		char *name = strsep(&text, "{");
		const char *members = strsep(&text, "}");
		size_t length = strlen(name);

		while (length && name[length - 1] == ' ')
			name[--length] = '\0';
		if (members && !string_map_set(enums, name, (uintptr_t)members))
			return false;
	}
	return true;
}

/* Parses members such as "A, B = 4,". */
bool parse_enum_members(struct pool *pool, struct value_type *type, const char *members)
{
	char *text = pool_string(pool, members);
	size_t room = 1;
	uint64_t next = 0;

	for (const char *letter = members; *letter; letter++)
		room += *letter == ',';
	type->members = pool_alloc(pool, room * sizeof(*type->members));
	if (!text || !type->members)
		return false;
	for (char *value; (value = strsep(&text, ","));) {
		char *name = strsep(&value, "=");

		name += strspn(name, BLANKS);
		name[strcspn(name, BLANKS)] = '\0';
		next = value ? strtoull(value, NULL, 0) : next;
		if (*name)
			type->members[type->member_count++] =
				(struct member){ .name = name, .value = (int64_t)next++ };
	}
	return true;
}

void listing_free(struct symbol_listing *listing)
{
	free(listing->symbols.items);
	string_map_free(&listing->enums);
	*listing = (struct symbol_listing){ 0 };
}

struct listed_symbol *listed_at(const struct symbol_listing *listing, uint64_t offset)
{
	size_t count = PARTITION_POINT(symbol, &listing->symbols, symbol->offset <= offset);
	struct listed_symbol *symbol = count ? &listing->symbols.items[count - 1] : NULL;

	return symbol && offset - symbol->offset < symbol->size ? symbol : NULL;
}

struct listed_symbol *listed_starting_at(const struct symbol_listing *listing, uint64_t offset)
{
	struct listed_symbol *symbol = listed_at(listing, offset);

	return symbol && symbol->offset == offset ? symbol : NULL;
}

bool listing_cuts(const struct symbol_listing *listing, uint64_t offset, uint64_t size)
{
	for (size_t i = PARTITION_POINT(symbol, &listing->symbols,
	                                symbol->offset <= offset + SIGNAL_FRAME_LEAD);
	     i < listing->symbols.count && listing->symbols.items[i].offset - offset < size; i++)
		if (listing->symbols.items[i].kind == LISTED_FUNCTION)
			return true;
	return false;
}
