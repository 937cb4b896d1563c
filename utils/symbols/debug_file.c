#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <zlib.h>

#include "base/pool.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
	LARGEST_MINI_DEBUG_INFO = 256 << 20
};

static bool belongs_to(const struct elf_file *debug, const struct elf_file *file)
{
	GElf_Word checksum;

	if (*file->build_id)
		return equals(debug->build_id, file->build_id);
	if (dwelf_elf_gnu_debuglink(file->elf, &checksum))
		return crc32_z(0, debug->contents.next, bytes_left(&debug->contents)) == checksum;
	return debug->header.e_entry == file->header.e_entry &&
	       debug->highest_address == file->highest_address;
}

static struct elf_file *try_path(const struct elf_file *file, const char *path)
{
	struct error ignored;
	struct elf_file *debug = path ? elf_file_open(path, &ignored) : NULL;

	if (debug && belongs_to(debug, file) && elf_file_has_section_type(debug, SHT_SYMTAB))
		return debug;
	elf_file_close(debug);
	return NULL;
}

static const char *build_id_path(struct pool *pool, const struct elf_file *file, const char *root)
{
	return *file->build_id ? pool_printf(pool, "%s/.build-id/%.2s/%s.debug", root,
	                                     file->build_id, file->build_id + 2)
	                       : NULL;
}

static struct elf_file *search_disk(const struct elf_file *file, const char *path,
                                    const char *directory)
{
	struct pool pool = { 0 };
	struct elf_file *debug = NULL;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
	int folder = (int)(file_name(path) - path);
	const char *const candidates[] = {
		directory ? pool_printf(&pool, "%s/%s", directory, file_name(path)) : NULL,
		directory ? pool_printf(&pool, "%s/%s.debug", directory, file_name(path)) : NULL,
		directory && link ? pool_printf(&pool, "%s/%s", directory, link) : NULL,
		directory ? build_id_path(&pool, file, directory) : NULL,
		build_id_path(&pool, file, SYSTEM_DIRECTORY),
		link ? pool_printf(&pool, "%.*s%s", folder, path, link) : NULL,
		link ? pool_printf(&pool, "%.*s.debug/%s", folder, path, link) : NULL,
		link ? pool_printf(&pool, SYSTEM_DIRECTORY "%.*s%s", folder, path, link) : NULL,
	};

	for (size_t i = 0; !debug && i < COUNT_OF(candidates); i++)
		debug = try_path(file, candidates[i]);
	pool_free(&pool);
	return debug;
}

/* The library pulls in curl and its TLS, which would slow every start: so it is loaded on demand.
 */
static struct elf_file *ask_debuginfod(const struct elf_file *file)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *library = servers && *servers && *file->build_id
	                        ? dlopen("libdebuginfod.so.1", RTLD_NOW)
	                        : NULL;

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return NULL;

	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int descriptor = find(client, file->build_id, 0, &path);
	end(client);
	return descriptor >= 0 ? try_path(file, path) : NULL;
}

static struct elf_file *unpack_mini_debug_info(const struct elf_file *file)
{
	struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");

	for (size_t room = bytes_left(&packed) * 8; room && room <= LARGEST_MINI_DEBUG_INFO;
	     room *= 2) {
		uint64_t memory_limit = LARGEST_MINI_DEBUG_INFO;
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
		debug = ask_debuginfod(file);
	return debug ? debug : unpack_mini_debug_info(file);
}
