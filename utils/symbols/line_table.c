#include "symbols/line_table.h"

enum {
	DEEPEST_ENTRY = 256
};

/* A function, or a copy of one that was inlined. */
struct scope {
	Dwarf_Die entry;
	uint32_t caller; /* its position plus 1, or 0 */
};

/* Code of a unit or of a scope. Ranges are sorted so that each comes after those around it. */
struct range {
	uint64_t start, end;
	uint32_t owner;     /* its position */
	uint32_t enclosing; /* the position of the range around its start plus 1, or 0 */
};

typedef ARRAY(struct range) range_list;

/* A namespace, a class or a function, as a part of the names of the functions in it. */
struct container {
	Dwarf_Die entry;
	uint32_t outer; /* its position plus 1, or 0 */
};

struct unit {
	Dwarf_Die entry; /* has the lines */
	Dwarf_Die root;  /* has the functions: the same, unless the DWARF is split */
	bool is_indexed;
	ARRAY(struct scope) scopes;
	range_list ranges;
};

struct line_table {
	struct debug_info *info;
	ARRAY(struct unit) units;
	range_list ranges;
	ARRAY(struct container) containers;
	struct map homes; /* of the functions that lack a symbol: a container's position plus 1 */
	struct map names; /* of those functions. Both are by die_key() */
};

/* Code that the linker has dropped is left at address 0. */
static bool add_ranges(range_list *ranges, Dwarf_Die *entry, size_t owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
		if (start && start < end &&
		    !ARRAY_PUSH(ranges, (struct range){ start, end, (uint32_t)owner, 0 }))
			return false;
	return true;
}

static int outermost_first(const void *left_range, const void *right_range)
{
	const struct range *left = left_range, *right = right_range;

	return left->start != right->start ? COMPARE(left->start, right->start)
	       : left->end != right->end   ? COMPARE(right->end, left->end)
	                                   : COMPARE(left->owner, right->owner);
}

/* The innermost that holds the address, of the range at `position` minus 1 and those around it. */
static uint32_t climb_to(const range_list *ranges, size_t position, uint64_t address)
{
	while (position && ranges->items[position - 1].end <= address)
		position = ranges->items[position - 1].enclosing;
	return (uint32_t)position;
}

static void nest_ranges(range_list *ranges)
{
	ARRAY_SORT(ranges, outermost_first);
	for (size_t i = 0; i < ranges->count; i++)
		ranges->items[i].enclosing = climb_to(ranges, i, ranges->items[i].start);
}

/* Returns its position plus 1, or 0. */
static uint32_t owner_at(const range_list *ranges, uint64_t address)
{
	uint32_t position =
		climb_to(ranges, PARTITION_POINT(range, ranges, range->start <= address), address);

	return position ? ranges->items[position - 1].owner + 1 : 0;
}

struct line_table *line_table_open(struct debug_info *info)
{
	struct line_table *table = calloc(1, sizeof(*table));
	Dwarf_Die entry, split_entry;
	uint8_t kind;

	if (!table)
		return NULL;
	table->info = info;
	for (Dwarf_CU *unit = NULL;
	     info->dwarf && !info->missing_supplement &&
	     dwarf_get_units(info->dwarf, unit, &unit, NULL, &kind, &entry, &split_entry) == 0;) {
		if (kind != DW_UT_compile && kind != DW_UT_skeleton)
			continue;
		if (!add_ranges(&table->ranges, &entry, table->units.count) ||
		    !ARRAY_PUSH(&table->units,
		                (struct unit){ entry, .root = kind == DW_UT_skeleton ? split_entry
		                                                                     : entry })) {
			line_table_close(table);
			return NULL;
		}
	}
	nest_ranges(&table->ranges);
	return table;
}

void line_table_close(struct line_table *table)
{
	if (!table)
		return;
	FOR_EACH(unit, &table->units) {
		free(unit->scopes.items);
		free(unit->ranges.items);
	}
	free(table->containers.items);
	map_free(&table->homes);
	map_free(&table->names);
	free(table->units.items);
	free(table->ranges.items);
	free(table);
}

/* Where an entry lies. The first two are positions plus 1, or 0. */
struct nesting {
	uint32_t scope, container, depth;
};

static bool index_scope(struct unit *unit, Dwarf_Die *entry, struct nesting *nesting)
{
	bool is_inlined = dwarf_tag(entry) == DW_TAG_inlined_subroutine;
	size_t range_count = unit->ranges.count;

	if ((is_inlined || dwarf_tag(entry) == DW_TAG_subprogram) &&
	    !add_ranges(&unit->ranges, entry, unit->scopes.count))
		return false;
	if (unit->ranges.count == range_count)
		return true;
	if (!ARRAY_PUSH(&unit->scopes, (struct scope){ *entry, is_inlined ? nesting->scope : 0 }))
		return false;
	nesting->scope = (uint32_t)unit->scopes.count;
	return true;
}

static bool index_container(struct line_table *table, Dwarf_Die *entry, struct nesting *nesting)
{
	bool is_function = dwarf_tag(entry) == DW_TAG_subprogram;

	if (is_function && nesting->container && !dwarf_hasattr(entry, DW_AT_linkage_name) &&
	    !map_set(&table->homes, die_key(entry), nesting->container))
		return false;
	if (is_function ? dwarf_hasattr(entry, DW_AT_declaration)
	                : dwarf_tag(entry) != DW_TAG_namespace && !die_is_struct(entry))
		return true;
	if (!ARRAY_PUSH(&table->containers, (struct container){ *entry, nesting->container }))
		return false;
	nesting->container = (uint32_t)table->containers.count;
	return true;
}

static bool index_children(struct line_table *table, struct unit *unit, Dwarf_Die *parent,
                           struct nesting outer)
{
	FOR_EACH_CHILD(child, parent) {
		struct nesting inner = { outer.scope, outer.container, outer.depth + 1 };

		if (!index_scope(unit, child, &inner) || !index_container(table, child, &inner) ||
		    (inner.depth < DEEPEST_ENTRY && !index_children(table, unit, child, inner)))
			return false;
	}
	return true;
}

static struct unit *unit_at(const struct line_table *table, uint64_t address)
{
	uint32_t position = owner_at(&table->ranges, address);

	return position ? &table->units.items[position - 1] : NULL;
}

static bool index_unit(struct line_table *table, struct unit *unit)
{
	if (unit->is_indexed || !unit->root.addr)
		return true;
	unit->is_indexed = true;

	bool is_fine = index_children(table, unit, &unit->root, (struct nesting){ 0 });
	nest_ranges(&unit->ranges);
	return is_fine;
}

static struct source_place place_of_line(struct line_table *table, struct unit *unit,
                                         Dwarf_Line *line)
{
	int number = 0;

	if (!line || dwarf_lineno(line, &number) != 0 || number <= 0)
		return (struct source_place){ 0 };
	return debug_info_place(table->info, &unit->entry, dwarf_linesrc(line, NULL, NULL),
	                        (uint32_t)number);
}

/* The length of a name without the arguments of its template. */
static size_t plain_length(const char *name)
{
	size_t whole = strlen(name), length = whole, depth = 0;

	if (!ends_with(name, ">") || ends_with(name, "operator<=>"))
		return whole;
	do {
		length--;
		depth += name[length] == '>' && !(length && name[length - 1] == '-');
		depth -= name[length] == '<';
	} while (depth && length);
	length -= length && name[length - 1] == ' ';
	return depth || !length || ends_with(name, "operator->") ? whole : length;
}

static void put_plain_name(struct buffer *out, Dwarf_Die *entry)
{
	const char *name = die_name(entry);

	if (*name && *name != '<')
		buffer_put(out, name, plain_length(name));
	else
		buffer_put_text(out, dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)"
		                                                          : "{unnamed}");
}

static void put_containers(struct buffer *out, struct line_table *table, uint32_t position)
{
	if (!position)
		return;

	struct container *container = &table->containers.items[position - 1];
	put_containers(out, table, container->outer);
	put_plain_name(out, &container->entry);
	buffer_put_text(out, "::");
}

static uint32_t home_of(const struct line_table *table, Dwarf_Die *origin)
{
	Dwarf_Die declaration = die_declaration(origin);

	return (uint32_t)map_get(&table->homes, die_key(&declaration));
}

/* gcc gives no symbol to an inlined function of C++ that no other unit could call. */
static const char *name_of(struct line_table *table, Dwarf_Die *origin)
{
	Dwarf_Attribute found;
	const char *name = dwarf_formstring(die_attribute(origin, DW_AT_linkage_name, &found));
	AUTO_BUFFER struct buffer text = { 0 };

	if (name ||
	    (name = dwarf_formstring(die_attribute(origin, DW_AT_MIPS_linkage_name, &found))) ||
	    (name = (const char *)(uintptr_t)map_get(&table->names, die_key(origin))))
		return name;
	put_containers(&text, table, home_of(table, origin));
	put_plain_name(&text, origin);
	name = pool_string(&table->info->pool, buffer_text(&text));
	table->info->failed |= !name || !map_set(&table->names, die_key(origin), (uintptr_t)name);
	return name ? name : "";
}

/* Of a lambda, gcc says only where its class is. */
static struct source_place definition_of(struct line_table *table, Dwarf_Die *entry,
                                         Dwarf_Die *origin)
{
	uint32_t home = die_has(entry, DW_AT_decl_line) ? 0 : home_of(table, origin);

	if (home && die_is_struct(&table->containers.items[home - 1].entry))
		entry = &table->containers.items[home - 1].entry;
	return debug_info_place_of(table->info, entry, DW_AT_decl_file, DW_AT_decl_line);
}

static bool push_frames(struct line_table *table, struct unit *unit, uint32_t position,
                        struct source_place place, inline_stack *frames)
{
	struct scope *scope = &unit->scopes.items[position - 1];
	Dwarf_Die *entry = &scope->entry, origin = die_origin(entry);
	struct inline_frame frame = { name_of(table, &origin), die_key(&origin),
		                      definition_of(table, entry, &origin), place };

	return (!scope->caller || push_frames(table, unit, scope->caller,
	                                      debug_info_place_of(table->info, entry,
	                                                          DW_AT_call_file, DW_AT_call_line),
	                                      frames)) &&
	       ARRAY_PUSH(frames, frame);
}

bool line_table_frames(struct line_table *table, uint64_t address, inline_stack *frames)
{
	struct unit *unit = unit_at(table, address);

	frames->count = 0;
	if (!unit || !index_unit(table, unit))
		return !unit;

	struct source_place place =
		place_of_line(table, unit, dwarf_getsrc_die(&unit->entry, address));
	uint32_t scope = owner_at(&unit->ranges, address);

	/* Assembly may have lines and no functions. */
	return (scope ? push_frames(table, unit, scope, place, frames)
	              : !place.path ||
	                        ARRAY_PUSH(frames, (struct inline_frame){ "", .place = place })) &&
	       !table->info->failed;
}

static uint64_t address_of(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
	return address;
}

/* The number of rows that begin below the address. */
static size_t rows_below(Dwarf_Lines *lines, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (address_of(lines, middle) < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

bool line_table_rows(struct line_table *table, uint64_t start, uint64_t end, line_row_list *rows)
{
	/* The DWARF may begin after a function's patchable entry. */
	struct unit *unit = unit_at(table, start) ? unit_at(table, start) : unit_at(table, end - 1);
	Dwarf_Lines *lines;
	size_t count;

	rows->count = 0;
	if (!unit || dwarf_getsrclines(&unit->entry, &lines, &count) != 0)
		return true;
	for (size_t i = rows_below(lines, count, start); i < count && address_of(lines, i) < end;
	     i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct line_row row = { address_of(lines, i),
			                .place = place_of_line(table, unit, line) };
		bool is_end = false;

		dwarf_lineendsequence(line, &is_end);
		dwarf_linebeginstatement(line, &row.is_statement);
		if (!is_end && !ARRAY_PUSH(rows, row))
			return false;
	}
	if (rows->count)
		rows->items->address = start;
	return !table->info->failed;
}
