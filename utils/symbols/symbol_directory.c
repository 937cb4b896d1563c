#include "symbols/symbol_directory.h"

#include <dirent.h>
#include <sys/stat.h>

#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/symbol_table.h"

enum {
	MAX_TEXT_SIZE = 2000 << 20,
	MAX_HOOK_ROOM = 32
};

/* `text` stays NULL if the file cannot be read. */
static bool read_text(const struct symbol_search *search, const char *stem, const char *extension,
                      char **text)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	const char *path =
		pool_printf(search->pool, "%s/%s.%s", search->directory, stem, extension);
	struct stat status;

	*text = NULL;
	if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_TEXT_SIZE || buffer_read_file(&contents, path, MAX_TEXT_SIZE) < 0)
		return path && !contents.failed;
	*text = pool_string(search->pool, buffer_text(&contents));
	return *text != NULL;
}

static bool try_stem(struct symbol_listing *listing, const struct symbol_search *search,
                     const char *stem)
{
	char *text;

	if (!stem || !read_text(search, stem, "sym", &text) || !listing_take_symbols(listing, text))
		return false;
	if (listing->symbols.count &&
	    is_same_build(listing->build_id ? listing->build_id : "", search->build_id))
		return read_text(search, stem, "dbg", &text) &&
		       listing_take_debug_lines(listing, text);
	listing_free(listing);
	return true;
}

/*
 * The file's name may be longer than the module's: uftrace adds a suffix when two modules share a
 * name, and follows a symbolic link to a library's full name.
 */
bool find_listing_in_text(struct symbol_listing *listing, const struct symbol_search *search)
{
	const char *name = file_name(search->path);
	bool is_fine = try_stem(listing, search, name);
	DIR *folder = *search->build_id ? opendir(search->directory) : NULL;

	for (struct dirent *entry;
	     folder && is_fine && !listing->symbols.count && (entry = readdir(folder));) {
		int stem_length = (int)(strlen(entry->d_name) - strlen(".sym"));

		if (starts_with(entry->d_name, name) && ends_with(entry->d_name, ".sym"))
			is_fine = try_stem(
				listing, search,
				pool_printf(search->pool, "%.*s", stem_length, entry->d_name));
	}
	if (folder)
		closedir(folder);
	return is_fine;
}

struct fitting {
	struct symbol_listing *listing;
	const struct elf_file *file;
};

static bool fit_to_range(void *context, const struct code_range *range)
{
	const struct fitting *fitting = context;
	struct symbol_listing *listing = fitting->listing;
	uint64_t offset = range->start - fitting->file->lowest_address;

	if (!*fitting->file->build_id && listing_cuts(listing, offset, range->size))
		return false;
	for (size_t i = PARTITION_POINT(symbol, &listing->symbols, symbol->offset < offset);
	     i < listing->symbols.count && listing->symbols.items[i].offset - offset < range->size;
	     i++)
		listing->symbols.items[i].is_doubtful = listing->symbols.items[i].offset != offset;
	return true;
}

void fit_listing(struct symbol_listing *listing, const struct elf_file *file)
{
	FOR_EACH(symbol, &listing->symbols)
		symbol->is_doubtful = !*file->build_id;
	if (listing->symbols.count &&
	    !visit_unwind_table(file, fit_to_range, &(struct fitting){ listing, file }))
		listing_free(listing);
}

/*
 * A function's DWARF may begin after its patchable entry. A debug file has no code that would tell
 * the size of that entry, so each offset is tried.
 */
static struct source_place source_of(const struct symbol *function, struct debug_info *info)
{
	struct source_place place = debug_info_source(info, function->address);

	for (uint64_t skipped = 1; !place.path && skipped < MIN(function->size, MAX_HOOK_ROOM);
	     skipped++)
		place = debug_info_source(info, function->address + skipped);
	return place;
}

static bool list_function(struct symbol_listing *listing, const struct symbol *function,
                          const struct elf_file *file, struct debug_info *info, struct pool *pool)
{
	struct source_place place = source_of(function, info);
	struct listed_symbol symbol = { .offset = function->address - file->lowest_address,
		                        .size = MAX(function->size, 1),
		                        .name = pool_string(pool, function->name),
		                        .source = place.path ? pool_string(pool, place.path) : NULL,
		                        .source_root = place.root,
		                        .line = place.line,
		                        .kind = LISTED_FUNCTION,
		                        .has_size = true };

	return !info->failed && symbol.name && (symbol.source || !place.path) &&
	       (function->address < file->lowest_address || ARRAY_PUSH(&listing->symbols, symbol));
}

static bool list_functions(struct symbol_listing *listing, const struct elf_file *file,
                           const struct symbol_search *search)
{
	struct symbol_table table = { 0 };
	struct debug_info *info = debug_info_open(file, search->directory);
	bool is_fine = info && symbol_table_read_names(&table, file);

	if (info)
		info->module = file;
	FOR_EACH(function, &table.functions)
		is_fine = is_fine && list_function(listing, function, file, info, search->pool);
	symbol_table_free(&table);
	debug_info_close(info);
	return is_fine;
}

bool find_listing(struct symbol_listing *listing, const struct symbol_search *search)
{
	struct elf_file *file =
		find_debug_file_by_id(search->build_id, search->path, search->directory);
	bool is_fine = file ? list_functions(listing, file, search)
	                    : find_listing_in_text(listing, search);

	elf_file_close(file);
	return is_fine;
}

bool fetch_listing(struct symbol_listing *listing, const struct symbol_search *search)
{
	struct elf_file *file = fetch_debug_file(search->build_id, search->path);
	bool is_fine = !file || list_functions(listing, file, search);

	elf_file_close(file);
	return is_fine;
}
