#include "symbols/jit/code_names.h"

#include "base/buffer.h"

enum {
	PAGE_BITS = 12,
	ENTRY_OVERHEAD = 64, /* bytes, in a hash table that is partly empty */
};

void code_names_free(struct code_names *table)
{
	map_free(&table->pages);
	free(table->ranges.items);
	free(table->names.items);
	string_map_free(&table->positions);
	pool_free(&table->pool);
	*table = (struct code_names){ 0 };
}

/* Code that is compiled again has the same name. Returns its position plus 1, or 0. */
static uint32_t intern(struct code_names *table, struct code_name name)
{
	AUTO_BUFFER struct buffer key = { 0 };

	buffer_printf(&key, "%u:%zu:%.*s%.*s", name.line, strnlen(name.source, MAX_CODE_NAME),
	              MAX_CODE_NAME, name.source, MAX_CODE_NAME, name.text);

	uint64_t known = string_map_get(&table->positions, buffer_text(&key));
	if (known || key.failed)
		return (uint32_t)known;

	const char *kept = pool_string(&table->pool, buffer_text(&key));
	name.source =
		*name.source ? pool_printf(&table->pool, "%.*s", MAX_CODE_NAME, name.source) : "";
	if (!kept || !name.source)
		return 0;
	name.text = kept + key.size - strnlen(name.text, MAX_CODE_NAME);
	table->memory += key.size + strlen(name.source) + sizeof(name) + ENTRY_OVERHEAD;
	return ARRAY_PUSH(&table->names, name) &&
	                       string_map_set(&table->positions, kept, table->names.count)
	               ? (uint32_t)table->names.count
	               : 0;
}

/* The ranges of a page never overlap, which bounds the length of its list. */
static bool add_to_page(struct code_names *table, uint64_t page, struct named_range range)
{
	range.next = (uint32_t)map_get(&table->pages, page);
	for (uint32_t *link = &range.next; *link;) {
		const uint32_t position = *link;
		struct named_range *old = &table->ranges.items[position - 1];

		if (old->start < range.start + range.size && range.start < old->start + old->size) {
			*link = old->next;
			old->next = table->first_unused;
			table->first_unused = position;
		} else {
			link = &old->next;
		}
	}

	uint32_t position = table->first_unused;
	if (position) {
		table->first_unused = table->ranges.items[position - 1].next;
		table->ranges.items[position - 1] = range;
	} else if (ARRAY_PUSH(&table->ranges, range)) {
		position = (uint32_t)table->ranges.count;
		table->memory += sizeof(range) + ENTRY_OVERHEAD;
	}
	return position && map_set(&table->pages, page, position);
}

void add_code_name(struct code_names *table, uint64_t start, uint64_t size, struct code_name name)
{
	if (table->is_full || !size || size > MAX_CODE_SIZE || start > UINT64_MAX - size)
		return;

	const uint32_t position = intern(table, name);
	bool is_fine = position;

	for (uint64_t page = start >> PAGE_BITS; is_fine && page <= (start + size - 1) >> PAGE_BITS;
	     page++)
		is_fine =
			add_to_page(table, page,
		                    (struct named_range){ start, (uint32_t)size, position - 1, 0 });
	if (is_fine && table->memory <= MAX_CODE_NAMES_MEMORY)
		return;
	/* The old names would be given to new code. */
	code_names_free(table);
	table->is_full = true;
}

struct code_name *code_name_at(const struct code_names *table, uint64_t address)
{
	for (uint64_t position = map_get(&table->pages, address >> PAGE_BITS); position;) {
		const struct named_range *range = &table->ranges.items[position - 1];

		if (address - range->start < range->size)
			return &table->names.items[range->name];
		position = range->next;
	}
	return NULL;
}
