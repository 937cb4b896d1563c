#include "symbols/symbol_table.h"

#include "symbols/symbol_name.h"

enum {
	NEAR = 512
};

struct collector {
	struct symbol_table *table;
	const struct elf_file *file;   /* with the code, or NULL */
	const address_list *addresses; /* sorted; NULL if all symbols are wanted */
};

static bool is_wanted(const struct collector *collector, uint64_t start, uint64_t size)
{
	const address_list *addresses = collector->addresses;
	const size_t next =
		addresses ? PARTITION_POINT(address, addresses, *address + NEAR < start) : 0;

	return !addresses || (next < addresses->count &&
	                      addresses->items[next] + NEAR - start < size + NEAR + NEAR);
}

/* Prefers the alias with fewer underscores: people know `malloc`, not `__libc_malloc`. */
static uint8_t rank_of(const GElf_Sym *symbol, const char *name)
{
	size_t underscores = MIN(strspn(name, "_"), 3);
	bool is_obsolete = strchr(name, '@') && !strstr(name, "@@");

	return (uint8_t)((symbol->st_size == 0) << 4 | (strchr(name, '.') != NULL) << 3 |
	                 underscores << 1 |
	                 (is_obsolete || GELF_ST_BIND(symbol->st_info) == STB_LOCAL));
}

static bool collect(void *context, const GElf_Sym *entry, const char *name)
{
	const struct collector *collector = context;
	struct symbol_table *table = collector->table;

	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    !is_wanted(collector, entry->st_value, entry->st_size))
		return true;

	struct symbol symbol = { entry->st_value, entry->st_size, name,
		                 .rank = rank_of(entry, name) };
	const char *version = strchr(name, '@');

	if (version &&
	    !(symbol.name = pool_printf(&table->names, "%.*s", (int)(version - name), name)))
		return false;
	if (GELF_ST_TYPE(entry->st_info) == STT_OBJECT)
		return !symbol.size || ARRAY_PUSH(&table->variables, symbol);

	bool is_weak = GELF_ST_BIND(entry->st_info) == STB_WEAK;
	if (GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC)
		return ARRAY_PUSH(&table->ifuncs,
		                  (struct ifunc){ symbol.name, symbol.address,
		                                  .rank = (uint8_t)(symbol.rank << 1 | is_weak) });
	if (GELF_ST_TYPE(entry->st_info) != STT_FUNC ||
	    (collector->file && !elf_file_is_code(collector->file, symbol.address)))
		return true;
	if (is_linkage_entry(name))
		return ARRAY_PUSH(&table->linkage_entries, symbol);
	symbol.flags = is_weak ? SYMBOL_WEAK : 0;
	if (strchr(name, '.'))
		symbol.flags |= is_cold_part(name)    ? SYMBOL_FRAGMENT
		                : is_split_body(name) ? SYMBOL_SPLIT_BODY
		                                      : 0;
	return ARRAY_PUSH(&table->functions, symbol);
}

/* If the listing only implies a symbol's size, the size is taken from the unwind table instead. */
static bool collect_listed(struct collector *collector, const struct symbol_listing *listing)
{
	FOR_EACH(symbol, &listing->symbols) {
		GElf_Sym entry = {
			.st_info = GELF_ST_INFO(STB_LOCAL, symbol->kind == LISTED_DATA ? STT_OBJECT
			                                                               : STT_FUNC),
			.st_shndx = SHN_XINDEX,
			.st_value = collector->file->lowest_address + symbol->offset,
			.st_size = symbol->has_size ? symbol->size : 0,
		};

		if (symbol->kind != LISTED_IMPORT && !symbol->is_doubtful && *symbol->name &&
		    !collect(collector, &entry, symbol->name))
			return false;
	}
	return true;
}

static int by_address_then_rank(const void *left_item, const void *right_item)
{
	const struct symbol *left = left_item, *right = right_item;

	if (left->address != right->address)
		return COMPARE(left->address, right->address);
	if (left->rank != right->rank || !left->name || !right->name)
		return COMPARE(left->rank, right->rank);
	return strcmp(left->name, right->name);
}

static int by_rank(const void *left_item, const void *right_item)
{
	const struct ifunc *left = left_item, *right = right_item;

	return left->rank != right->rank ? COMPARE(left->rank, right->rank)
	                                 : strcmp(left->name, right->name);
}

static bool is_in_linkage_table(const struct elf_file *file, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec" };
	GElf_Shdr header;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (elf_file_section(file, names[i], &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	return false;
}

static bool collect_range(void *context, const struct code_range *range)
{
	const struct collector *collector = context;

	return !is_wanted(collector, range->start, range->size) ||
	       ARRAY_PUSH(&collector->table->unwind_ranges, *range);
}

static bool add_unwind_ranges(struct symbol_table *table)
{
	FOR_EACH(range, &table->unwind_ranges) {
		struct symbol symbol = { range->start, range->size,    NULL,
			                 range,        SYMBOL_UNNAMED, UINT8_MAX };

		if (!ARRAY_PUSH(&table->functions, symbol))
			return false;
	}
	return true;
}

/*
 * Leaves one function for each address. An unwind entry inside a named function does not become a
 * function.
 */
static bool merge_aliases(struct symbol_table *table)
{
	struct symbol *kept = NULL;
	uint64_t frame_end = 0;

	FOR_EACH(symbol, &table->functions) {
		if (kept && kept->address == symbol->address) {
			kept->size = kept->size ? kept->size : symbol->size;
			kept->unwind = kept->unwind ? kept->unwind : symbol->unwind;
			if (symbol->name && !(symbol->flags & SYMBOL_WEAK))
				kept->flags &= (uint8_t)~SYMBOL_WEAK;
			if (symbol->name && !equals(symbol->name, kept->name) &&
			    !ARRAY_PUSH(&table->aliases, *symbol))
				return false;
		} else if (!kept || symbol->name || symbol->address - kept->address >= kept->size) {
			if (kept && kept->unwind && kept->name)
				frame_end = kept->unwind->start + kept->unwind->size;
			symbol->flags |= symbol->address < frame_end ? SYMBOL_IN_FOREIGN_FRAME : 0;
			kept = kept ? kept + 1 : table->functions.items;
			*kept = *symbol;
		} else if (!kept->unwind && !symbol->unwind->starts_inside_frame &&
		           symbol->address + symbol->size == kept->address + kept->size) {
			/* The unwind entry begins after a patchable entry. */
			kept->unwind = symbol->unwind;
		}
	}
	table->functions.count = kept ? (size_t)(kept + 1 - table->functions.items) : 0;
	return true;
}

static void settle_sizes(symbol_list *functions, const struct elf_file *file)
{
	FOR_EACH(symbol, functions) {
		struct bytes rest = elf_file_bytes_at(file, symbol->address);
		uint64_t room = bytes_left(&rest);

		if (symbol != &ARRAY_LAST(functions))
			room = MIN(room, symbol[1].address - symbol->address);
		/* Constants may follow the last code in its segment. */
		symbol->size =
			MIN(room, symbol->size ? symbol->size
		                               : elf_file_section_end(file, symbol->address) -
		                                         symbol->address);
		if (symbol->unwind && symbol->unwind->starts_inside_frame)
			symbol->flags |= symbol->name ? SYMBOL_IN_FOREIGN_FRAME : SYMBOL_FRAGMENT;
	}
}

static bool name_the_rest(struct symbol_table *table, const struct elf_file *file,
                          const char *module_name)
{
	symbol_list *functions = &table->functions;
	size_t kept = 0;

	FOR_EACH(symbol, functions) {
		/*
		 * The linker gives the PLT unwind entries too. The PLT lies at one end of the code.
		 */
		bool near_an_end =
			symbol - functions->items < 4 || &ARRAY_LAST(functions) - symbol < 4;

		if (!symbol->name && (!elf_file_is_code(file, symbol->address) ||
		                      (near_an_end && is_in_linkage_table(file, symbol->address))))
			continue;
		if (!symbol->name)
			symbol->name =
				pool_printf(&table->names, "%s+0x%jx", module_name,
			                    (uintmax_t)(symbol->address - file->lowest_address));
		if (!symbol->name)
			return false;
		functions->items[kept++] = *symbol;
	}
	functions->count = kept;
	return true;
}

static bool read_table(struct collector collector, const struct elf_file *debug,
                       const struct symbol_listing *listing, const char *module_name)
{
	struct symbol_table *table = collector.table;
	const struct elf_file *file = collector.file;

	if (!elf_file_visit_symbols(file, elf_file_best_table(file), collect, &collector) ||
	    (debug && !elf_file_visit_symbols(debug, SHT_SYMTAB, collect, &collector)) ||
	    (listing && !collect_listed(&collector, listing)) ||
	    !visit_unwind_table(file, collect_range, &collector) || !add_unwind_ranges(table))
		return false;
	ARRAY_SORT(&table->functions, by_address_then_rank);
	ARRAY_SORT(&table->variables, by_address_then_rank);
	ARRAY_SORT(&table->ifuncs, by_rank);
	if (!merge_aliases(table))
		return false;
	settle_sizes(&table->functions, file);
	return name_the_rest(table, file, module_name);
}

bool symbol_table_read(struct symbol_table *table, const struct elf_file *file,
                       const struct elf_file *debug, const struct symbol_listing *listing,
                       const char *module_name)
{
	return read_table((struct collector){ table, file, NULL }, debug, listing, module_name);
}

bool symbol_table_read_names(struct symbol_table *table, const struct elf_file *debug)
{
	if (!elf_file_visit_symbols(debug, SHT_SYMTAB, collect,
	                            &(struct collector){ .table = table }))
		return false;
	ARRAY_SORT(&table->functions, by_address_then_rank);
	return merge_aliases(table);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool symbol_table_read_near(struct symbol_table *table, const struct elf_file *file,
                            const char *module_name, address_list *addresses)
{
	ARRAY_SORT(addresses, by_value);
	return !addresses->count ||
	       read_table((struct collector){ table, file, addresses }, NULL, NULL, module_name);
}

bool symbol_table_admit(struct symbol_table *table, const struct elf_file *file,
                        const struct symbol *entry)
{
	struct symbol function = *entry;
	uint64_t end = elf_file_section_end(file, entry->address);

	if (symbol_at(&table->functions, entry->address) || end == UINT64_MAX)
		return true;
	FOR_EACH(other, &table->linkage_entries)
		if (other->address > entry->address)
			end = MIN(end, other->address);
	function.size = end - entry->address;
	if (!ARRAY_PUSH(&table->functions, function))
		return false;
	ARRAY_SORT(&table->functions, by_address_then_rank);
	settle_sizes(&table->functions, file);
	return true;
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->functions.items);
	free(table->aliases.items);
	free(table->variables.items);
	free(table->linkage_entries.items);
	free(table->ifuncs.items);
	free(table->unwind_ranges.items);
	pool_free(&table->names);
	*table = (struct symbol_table){ 0 };
}

struct symbol *symbol_from(const symbol_list *list, uint64_t address)
{
	size_t before = PARTITION_POINT(symbol, list, symbol->address < address);

	return before ? list->items + before : list->items;
}

struct symbol *symbol_at(const symbol_list *list, uint64_t address)
{
	struct symbol *after = symbol_from(list, address + 1);

	return after != list->items && address - after[-1].address < after[-1].size ? after - 1
	                                                                            : NULL;
}
