#include "symbols/debug_file.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <zlib.h>

#include "base/pool.h"
#include "symbols/debuginfod.h"
#include "symbols/symbol_table.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
	MAX_MINI_DEBUG_INFO = 256 << 20
};

/* uftrace always stores 20 bytes of a build id, so a shorter id is followed by unrelated bytes. */
bool is_same_build(const char *left, const char *right)
{
	return *left && *right ? starts_with(left, right) || starts_with(right, left)
	                       : *left == *right;
}

static bool is_uncut(void *functions, const struct code_range *range)
{
	const symbol_list *list = functions;
	size_t next =
		PARTITION_POINT(symbol, list, symbol->address <= range->start + SIGNAL_FRAME_LEAD);

	return next == list->count || list->items[next].address - range->start >= range->size;
}

/*
 * A debug file has no code to compare. In that case its functions must have the addresses that the
 * unwind table gives.
 */
static bool has_same_code(const struct elf_file *debug, const struct elf_file *file)
{
	struct symbol_table table = { 0 };
	bool is_same = debug->header.e_entry == file->header.e_entry &&
	               debug->highest_address == file->highest_address;
	bool has_code = true;

	FOR_EACH(segment, &file->segments) {
		/* The headers change when a file is stripped. */
		uint64_t start =
			segment->p_offset ? segment->p_vaddr : segment->p_vaddr + sizeof(GElf_Ehdr);
		struct bytes own = elf_file_bytes_at(file, start),
			     other = elf_file_bytes_at(debug, start);

		if (!(segment->p_flags & PF_X) || !bytes_left(&own))
			continue;
		has_code &= bytes_left(&other) >= bytes_left(&own);
		is_same &= !has_code || memcmp(own.next, other.next, bytes_left(&own)) == 0;
	}
	if (is_same && !has_code)
		is_same = symbol_table_read_names(&table, debug) &&
		          visit_unwind_table(file, is_uncut, &table.functions);
	symbol_table_free(&table);
	return is_same;
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *file)
{
	GElf_Word checksum;

	if (*file->build_id)
		return equals(debug->build_id, file->build_id);
	if (dwelf_elf_gnu_debuglink(file->elf, &checksum))
		return crc32_z(0, debug->contents.next, bytes_left(&debug->contents)) == checksum;
	return has_same_code(debug, file);
}

/* A supplementary file has no symbols, and in DWARF 5 no build id either. */
static bool has_id(const struct elf_file *debug, const char *id)
{
	struct supplement_link link;

	if (debug->header.e_type != ET_REL)
		return is_same_build(debug->build_id, id) && !elf_file_is_stripped(debug);
	return *id && equals(id, read_supplement_link(debug, &link) && link.is_to_itself
	                                 ? link.id
	                                 : debug->build_id);
}

/* If `file` is NULL, only the build id can be compared. */
static struct elf_file *try_path(const struct elf_file *file, const char *build_id,
                                 const char *path)
{
	struct error ignored;
	struct elf_file *debug = path ? elf_file_read(path, &ignored) : NULL;

	if (debug)
		file_image_read_debug_sections(&debug->image);
	if (debug && (file ? belongs_to(debug, file) && !elf_file_is_stripped(debug)
	                   : has_id(debug, build_id)))
		return debug;
	elf_file_close(debug);
	return NULL;
}

static const char *build_id_path(struct pool *pool, const char *build_id, const char *root)
{
	return strlen(build_id) > 2 ? pool_printf(pool, "%s/.build-id/%.2s/%s.debug", root,
	                                          build_id, build_id + 2)
	                            : NULL;
}

static struct elf_file *search_directory(const struct elf_file *file, const char *build_id,
                                         const char *path, const char *directory)
{
	struct pool pool = { 0 };
	struct elf_file *debug = NULL;
	const char *const candidates[] = {
		pool_printf(&pool, "%s/%s", directory, file_name(path)),
		pool_printf(&pool, "%s/%s.debug", directory, file_name(path)),
		build_id_path(&pool, build_id, directory),
	};

	for (size_t i = 0; !debug && i < COUNT_OF(candidates); i++)
		debug = try_path(file, build_id, candidates[i]);

	/*
	 * A build id identifies the file under any name, such as a library's name with its full
	 * version.
	 */
	DIR *folder = !debug && *build_id ? opendir(directory) : NULL;
	for (struct dirent *entry; folder && !debug && (entry = readdir(folder));)
		debug = try_path(file, build_id,
		                 pool_printf(&pool, "%s/%s", directory, entry->d_name));
	if (folder)
		closedir(folder);
	pool_free(&pool);
	return debug;
}

static struct elf_file *search_disk(const struct elf_file *file, const char *path,
                                    const char *directory)
{
	struct pool pool = { 0 };
	struct elf_file *debug =
		directory ? search_directory(file, file->build_id, path, directory) : NULL;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
	int folder = (int)(file_name(path) - path);
	const char *const candidates[] = {
		directory && link ? pool_printf(&pool, "%s/%s", directory, link) : NULL,
		build_id_path(&pool, file->build_id, SYSTEM_DIRECTORY),
		link ? pool_printf(&pool, "%.*s%s", folder, path, link) : NULL,
		link ? pool_printf(&pool, "%.*s.debug/%s", folder, path, link) : NULL,
		link ? pool_printf(&pool, SYSTEM_DIRECTORY "%.*s%s", folder, path, link) : NULL,
	};

	for (size_t i = 0; !debug && i < COUNT_OF(candidates); i++)
		debug = try_path(file, file->build_id, candidates[i]);
	pool_free(&pool);
	return debug;
}

static struct elf_file *ask_debuginfod(const struct elf_file *file, const char *build_id,
                                       const char *path)
{
	AUTO_FREE char *found = debuginfod_find(build_id, file_name(path));

	return try_path(file, build_id, found);
}

static struct elf_file *unpack_mini_debug_info(const struct elf_file *file)
{
	struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");

	for (size_t room = bytes_left(&packed) * 8; room && room <= MAX_MINI_DEBUG_INFO;
	     room *= 2) {
		uint64_t memory_limit = MAX_MINI_DEBUG_INFO;
		size_t consumed = 0, size = 0;
		uint8_t *image = malloc(room);

		if (!image)
			return NULL;

		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.next, &consumed,
		                                  bytes_left(&packed), image, &size, room);
		if (result == LZMA_OK)
			return elf_file_from_memory(image, size);
		free(image);
		if (result != LZMA_BUF_ERROR)
			return NULL;
	}
	return NULL;
}

struct elf_file *find_debug_file(const struct elf_file *file, const char *path,
                                 const char *directory)
{
	struct elf_file *debug = search_disk(file, path, directory);

	if (!debug)
		debug = ask_debuginfod(file, file->build_id, path);
	return debug ? debug : unpack_mini_debug_info(file);
}

struct elf_file *find_debug_file_by_id(const char *build_id, const char *path,
                                       const char *directory)
{
	return search_directory(NULL, build_id, path, directory);
}

struct elf_file *fetch_debug_file(const char *build_id, const char *path)
{
	return ask_debuginfod(NULL, build_id, path);
}

static const char *path_beside(struct pool *pool, const char *file, const char *relative)
{
	return file ? pool_printf(pool, "%.*s%s", (int)(file_name(file) - file), file, relative)
	            : NULL;
}

struct elf_file *find_supplement(const struct elf_file *debug, const struct supplement_link *link,
                                 const char *directory)
{
	AUTO_FREE char *real_path = debug->path ? realpath(debug->path, NULL) : NULL;
	const char *in_dwz_folder = strstr(link->path, "/.dwz/");
	struct pool pool = { 0 };
	struct elf_file *found = NULL;
	const char *const candidates[] = {
		*link->path == '/' ? link->path : path_beside(&pool, real_path, link->path),
		path_beside(&pool, debug->path, link->path),
		directory && in_dwz_folder ? pool_printf(&pool, "%s%s", directory, in_dwz_folder)
					   : NULL,
		build_id_path(&pool, link->id, SYSTEM_DIRECTORY),
		in_dwz_folder ? pool_printf(&pool, SYSTEM_DIRECTORY "%s", in_dwz_folder) : NULL,
	};

	for (size_t i = 0; !found && i < COUNT_OF(candidates); i++)
		found = try_path(NULL, link->id, candidates[i]);
	pool_free(&pool);
	if (!found && directory)
		found = search_directory(NULL, link->id, link->path, directory);
	return found ? found : ask_debuginfod(NULL, link->id, link->path);
}
