#include "kernel/kernel_symbols.h"

#include "base/text.h"

enum {
	MAX_LIST_SIZE = 256 << 20,
	PLACE_FRAMES = 4,
};

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct kernel_symbol *)left)->address,
	               ((const struct kernel_symbol *)right)->address);
}

/* A line is "ADDRESS TYPE NAME", and may end with a tab and a module. A hidden address is 0. */
bool kernel_symbols_read(struct kernel_symbols *symbols)
{
	if (symbols->text.size ||
	    buffer_read_file(&symbols->text, "/proc/kallsyms", MAX_LIST_SIZE) < 0)
		return symbols->all.count;
	for (char *rest = (char *)buffer_text(&symbols->text), *line; (line = next_line(&rest));) {
		const uint64_t address = strtoull(line, &line, 16);

		if (!address || !(starts_with(line, " t ") || starts_with(line, " T ") ||
		                  starts_with(line, " W ")))
			continue;
		line += strlen(" t ");
		/* A copy that the optimiser has made has a suffix after a dot. */
		line[strcspn(line, ".\t")] = '\0';
		if (!ARRAY_PUSH(&symbols->all,
		                (struct kernel_symbol){ .address = address, .name = line }))
			return false;
	}
	ARRAY_SORT(&symbols->all, by_address);
	return symbols->all.count;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	free(symbols->all.items);
	buffer_free(&symbols->text);
	map_free(&symbols->places);
	pool_free(&symbols->pool);
}

struct kernel_symbol *kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address)
{
	const size_t count = PARTITION_POINT(symbol, &symbols->all, symbol->address <= address);

	return count ? &symbols->all.items[count - 1] : NULL;
}

/* Every sleep passes through these. */
static bool is_of_the_scheduler(const char *name)
{
	return strstr(name, "schedule") || strstr(name, "perf_");
}

static bool is_entry_code(const char *name)
{
	return strstr(name, "sys_call") || strstr(name, "syscall");
}

static const char *join_names(struct kernel_symbols *symbols, struct bytes frames)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *names[PLACE_FRAMES];
	size_t count = 0;

	while (count < PLACE_FRAMES && bytes_left(&frames)) {
		const struct kernel_symbol *symbol =
			kernel_symbol_at(symbols, bytes_fixed(&frames, sizeof(uint64_t)) - 1);

		if (!symbol || is_entry_code(symbol->name))
			break;
		if (count || !is_of_the_scheduler(symbol->name))
			names[count++] = symbol->name;
	}
	while (count--)
		buffer_printf(&text, "%s%s", names[count], count ? " > " : "");
	return text.size ? pool_string(&symbols->pool, buffer_text(&text)) : NULL;
}

const char *name_sleeping_place(struct kernel_symbols *symbols, struct bytes frames)
{
	uint64_t hash = 0;

	for (struct bytes rest = frames; bytes_left(&rest);)
		hash = mixed_hash(hash, bytes_fixed(&rest, sizeof(uint64_t)));

	const char *place = (const char *)map_get(&symbols->places, hash);
	if (!place && (place = join_names(symbols, frames)))
		map_set(&symbols->places, hash, (uintptr_t)place);
	return place;
}
