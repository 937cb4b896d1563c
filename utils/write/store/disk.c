/*
 * Writes blocks to a trace's directory. Under a size limit the calls files are small, and the
 * oldest are removed before a write would exceed it. Sizes count in whole pages, as `du` counts
 * them.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "base/invoker.h"
#include "base/output.h"
#include "format/index.h"
#include "write/store/kinds.h"
#include "write/store/own_files.h"
#include "write/store/rotation.h"

enum {
	MAX_CALLS_FILE = 1 << 30,
	FILES_PER_BOUND = 16,
	ENDED_THREADS_PART = 3, /* of the room, for their records in the meta file */
	PAGE = 4096,
	SPARE_ROOM = 6 * PAGE, /* the directory, the format file, part pages and drop notes */
	MAX_RESERVE = 256 << 20,
	RESERVE_PART = 8, /* of what was free at the start */
	BYTES_BETWEEN_LOOKS = 256 << 10,
};

struct calls_file {
	uint32_t number;
	uint64_t size, call_count;
	uint64_t latest_end;   /* of its blocks */
	ARRAY(uint32_t) tasks; /* that have one in it, if there is a bound */
};

struct disk {
	struct store store;
	const char *path;
	int directory, meta, calls;
	uint64_t meta_size, pruned_meta_size;
	ARRAY(struct calls_file) files; /* the last is open, if `calls` is */
	uint32_t last_number;
	struct file_index index;
	uint64_t dropped_until;
	bool is_whole; /* the last block was an end block */
	own_file_list own_files;

	uint64_t reserve;       /* what is left free on the disk */
	uint64_t until_look;    /* bytes that may be written without asking how much is free */
	bool is_nearly_full;    /* the recording should end */
	bool has_refused_calls; /* it did not end soon enough */
};

static int fail_to_write(const struct disk *disk, struct error *error)
{
	return fail_errno(error, "cannot write to %s", disk->path);
}

static int create_file(const struct disk *disk, const char *name)
{
	return create_own_file(disk->directory, name, O_RDWR | O_APPEND);
}

static const char *calls_file_name(char name[static 32], uint32_t number)
{
	snprintf(name, 32, CALLS_FILE_PREFIX "%06u", number);
	return name;
}

/* Some file systems do not say. */
static uint64_t free_space(const struct disk *disk)
{
	struct statvfs status;

	return fstatvfs(disk->directory, &status) == 0 && status.f_blocks
	               ? (uint64_t)status.f_bavail * status.f_frsize
	               : UINT64_MAX;
}

static int create_directory(struct disk *disk, struct error *error)
{
	if ((disk->directory = rotate_and_create(disk->path, error)) < 0)
		return -1;
	disk->reserve = MIN(free_space(disk) / RESERVE_PART, MAX_RESERVE);
	return (disk->meta = create_file(disk, META_FILE)) < 0 ? fail_to_write(disk, error) : 0;
}

static void count_bytes(struct disk *disk, size_t size)
{
	disk->store.size += size;
	disk->until_look -= MIN(size, disk->until_look);
}

/* One write for the whole block, so that a reader of a growing trace rarely sees half of one. */
static int write_block(struct disk *disk, enum destination destination,
                       const struct block_header *block)
{
	size_t size = block_size(block);

	if (write_all(destination == TO_META ? disk->meta : disk->calls, block, size) < 0)
		return -1;
	*(destination == TO_META ? &disk->meta_size : &ARRAY_LAST(&disk->files).size) += size;
	count_bytes(disk, size);
	return 0;
}

static int note_drop(struct disk *disk, uint64_t from, uint64_t to, const char *reason)
{
	struct drop_note note;

	return write_block(disk, TO_META, drop_note(&note, from, to, reason));
}

static int write_index(struct disk *disk)
{
	const struct buffer *index = index_take(&disk->index);

	return index ? write_block(disk, TO_CALLS, (const void *)index->data) : 0;
}

static int write_own_index(struct disk *disk, struct own_file *file)
{
	const struct buffer *index = index_take(&file->index);

	if (!index)
		return 0;
	count_bytes(disk, index->size);
	return write_all(file->descriptor, index->data, index->size);
}

static int write_all_indexes(struct disk *disk)
{
	FOR_EACH(file, &disk->own_files)
		if (write_own_index(disk, file) < 0)
			return -1;
	return write_index(disk);
}

static int close_calls_file(struct disk *disk)
{
	int status = write_index(disk);

	close_descriptor_at(&disk->calls);
	disk->calls = -1;
	return status;
}

static int create_calls_file(struct disk *disk)
{
	char name[32];

	return create_file(disk, calls_file_name(name, ++disk->last_number));
}

static int open_calls_file(struct disk *disk)
{
	if (!ARRAY_PUSH(&disk->files, (struct calls_file){ .number = disk->last_number + 1 }))
		return -1;
	return disk->calls = create_calls_file(disk);
}

/* Readers learn of the loss first, in case the recorder is killed in between. */
static int remove_oldest_file(struct disk *disk)
{
	struct calls_file *file = disk->files.items;
	char name[32];

	if (disk->files.count == 1 && close_calls_file(disk) < 0)
		return -1;
	if (file->latest_end > disk->dropped_until &&
	    note_drop(disk, 0, disk->dropped_until = file->latest_end, "--max-size") < 0)
		return -1;
	if (unlinkat(disk->directory, calls_file_name(name, file->number), 0) < 0 &&
	    errno != ENOENT)
		return -1;
	disk->store.size -= file->size;
	disk->store.call_count -= file->call_count;
	free(file->tasks.items);
	memmove(file, file + 1, --disk->files.count * sizeof(*file));
	return 0;
}

static bool could_hold(const struct disk *disk, uint64_t size)
{
	return !disk->store.bound || SPARE_ROOM + disk->meta_size + size <= disk->store.bound;
}

static bool must_drop_for(const struct disk *disk, uint64_t size)
{
	uint64_t index = (disk->index.count + 2) * sizeof(struct block_header);
	uint64_t calls = disk->store.size - disk->meta_size + disk->files.count * PAGE;

	return disk->files.count && !could_hold(disk, calls + index + size);
}

static int make_room(struct disk *disk, uint64_t size)
{
	while (must_drop_for(disk, size))
		if (remove_oldest_file(disk) < 0)
			return -1;
	return 0;
}

static void prune_unheld(const struct disk *disk, struct buffer *blocks)
{
	struct map tasks = { 0 };
	bool is_complete = true;

	FOR_EACH(file, &disk->files)
		FOR_EACH(task, &file->tasks)
			is_complete &= map_set(&tasks, *task, true);
	if (is_complete)
		prune_meta(blocks, &tasks, disk->dropped_until);
	map_free(&tasks);
}

/* What would be left of these blocks if all calls made way. */
static uint64_t least_size_of(const struct disk *disk, const struct buffer *blocks)
{
	AUTO_BUFFER struct buffer least = { 0 };

	if (!buffer_reserve(&least, blocks->size))
		return disk->store.bound;
	buffer_put(&least, blocks->data, blocks->size);
	prune_meta(&least, &(struct map){ 0 }, UINT64_MAX);
	return least.size;
}

/* The old file is replaced as a whole, so a reader sees one or the other. */
static int prune(struct disk *disk)
{
	AUTO_BUFFER struct buffer blocks = { 0 };

	disk->pruned_meta_size = disk->meta_size;
	if (!buffer_reserve(&blocks, disk->meta_size) ||
	    pread(disk->meta, blocks.data, disk->meta_size, 0) != (ssize_t)disk->meta_size)
		return 0;
	blocks.size = disk->meta_size;
	prune_unheld(disk, &blocks);

	/* With a larger share, the second file would push out nearly all calls at once. */
	uint64_t least = least_size_of(disk, &blocks);
	uint64_t share = least + (disk->store.bound - least) / ENDED_THREADS_PART;
	if (!could_hold(disk, least + PAGE) ||
	    (blocks.size <= share &&
	     disk->meta_size - blocks.size < disk->store.bound / PRUNE_AT_PART / 2))
		return 0;

	uint64_t dropped_until = disk->dropped_until;
	struct drop_note note;
	/* Each file that makes way frees the records of its threads too, so less room is needed. */
	while (must_drop_for(disk, blocks.size + PAGE) ||
	       (blocks.size > share && disk->files.count > 1)) {
		if (remove_oldest_file(disk) < 0)
			return -1;
		prune_unheld(disk, &blocks);
	}
	if (disk->dropped_until > dropped_until) {
		drop_note(&note, 0, disk->dropped_until, "--max-size");
		buffer_put(&blocks, &note, block_size(&note.header));
	}

	int pruned = create_file(disk, UNFINISHED_FILE);
	if (pruned < 0 || write_all(pruned, blocks.data, blocks.size) < 0 ||
	    renameat(disk->directory, UNFINISHED_FILE, disk->directory, META_FILE) < 0) {
		close_descriptor_at(&pruned);
		unlinkat(disk->directory, UNFINISHED_FILE, 0);
		return 0;
	}
	close(disk->meta);
	disk->meta = pruned;
	disk->store.size += blocks.size - disk->meta_size;
	disk->meta_size = disk->pruned_meta_size = blocks.size;
	return 0;
}

static int append_meta(struct disk *disk, const struct block_header *block, struct error *error)
{
	if (disk->store.bound &&
	    disk->meta_size >= disk->pruned_meta_size + disk->store.bound / PRUNE_AT_PART &&
	    prune(disk) < 0)
		return fail_to_write(disk, error);
	if (!could_hold(disk, block_size(block)))
		return fail(error,
		            "the names of the functions and threads alone exceed --max-size in %s; "
		            "give a larger size",
		            disk->path);
	if (make_room(disk, block_size(block)) < 0 || write_block(disk, TO_META, block) < 0)
		return fail_to_write(disk, error);
	return 0;
}

/* Half of the reserve is for the calls that are under way when the recording is asked to end. */
static bool disk_has_room(struct disk *disk, size_t size)
{
	if (size < disk->until_look)
		return true;

	uint64_t available = free_space(disk), left = available - MIN(size, available);
	disk->is_nearly_full |= left <= disk->reserve;
	disk->until_look = MIN(left - MIN(disk->reserve, left), BYTES_BETWEEN_LOOKS);
	return left > disk->reserve / 2;
}

static int append_calls(struct disk *disk, const struct block_header *block)
{
	uint64_t file_limit = disk->store.bound
	                              ? MIN(disk->store.bound / FILES_PER_BOUND, MAX_CALLS_FILE)
	                              : MAX_CALLS_FILE;
	size_t size = block_size(block), room = size + PAGE + sizeof(*block);

	if (disk->has_refused_calls)
		return 0;
	if (!could_hold(disk, room))
		return !could_hold(disk, PAGE)
		               ? 0
		               : note_drop(disk, block->first_time, block->last_time, "--max-size");
	if (disk->calls >= 0 && ARRAY_LAST(&disk->files).size >= file_limit &&
	    close_calls_file(disk) < 0)
		return -1;
	if (make_room(disk, room) < 0)
		return -1;
	if (!disk_has_room(disk, size)) {
		disk->has_refused_calls = true;
		return note_drop(disk, block->first_time, UINT64_MAX, "a full disk");
	}
	if ((disk->calls < 0 && open_calls_file(disk) < 0) ||
	    write_block(disk, TO_CALLS, block) < 0)
		return -1;

	struct calls_file *file = &ARRAY_LAST(&disk->files);
	if (disk->store.bound && !ARRAY_PUSH(&file->tasks, block->task))
		return -1;
	file->latest_end = MAX(file->latest_end, block->last_time);
	file->call_count += block->call_count;
	disk->store.call_count += block->call_count;
	index_add(&disk->index, block);
	return index_is_full(&disk->index) ? write_index(disk) : 0;
}

/* Between snapshots the lock is shared: readers find the trace whole, and recorders find it taken.
 */
static void set_whole(struct disk *disk, bool is_whole)
{
	if (is_whole != disk->is_whole)
		flock(disk->directory, is_whole ? LOCK_SH : LOCK_EX);
	disk->is_whole = is_whole;
}

static int append(struct store *store, enum destination destination,
                  const struct block_header *block, struct error *error)
{
	struct disk *disk = (struct disk *)store;

	if (disk->directory < 0 && create_directory(disk, error) < 0)
		return -1;
	set_whole(disk, false);
	if (destination == TO_CALLS)
		return append_calls(disk, block) < 0 ? fail_to_write(disk, error) : 0;
	if (block->kind == BLOCK_END && write_all_indexes(disk) < 0)
		return fail_to_write(disk, error);
	if (append_meta(disk, block, error) < 0)
		return -1;
	set_whole(disk, block->kind == BLOCK_END);
	return 0;
}

static int tend(struct store *store, struct error *error)
{
	const struct disk *disk = (struct disk *)store;

	return disk->is_nearly_full ? fail(error,
	                                   "the disk of %s is nearly full; --max-size would keep "
	                                   "only the newest calls",
	                                   disk->path)
	                            : 0;
}

/* The task's earlier chunks have been written, so an index may follow them. */
static int prepare_own_file(struct disk *disk, struct own_file *file)
{
	bool needs_new_file = file->descriptor < 0 || file->size >= MAX_CALLS_FILE;

	if ((needs_new_file || index_is_full(&file->index)) && write_own_index(disk, file) < 0)
		return -1;
	if (needs_new_file) {
		close_descriptor_at(&file->descriptor);
		file->descriptor = create_calls_file(disk);
		file->size = 0;
	}
	return 0;
}

static int place(struct store *store, const struct block_header *chunk, bool may_open,
                 int *descriptor, struct error *error)
{
	struct disk *disk = (struct disk *)store;
	struct own_file *file = own_file_for(&disk->own_files, chunk, may_open && !store->bound);

	if (file && prepare_own_file(disk, file) < 0)
		return fail_to_write(disk, error);
	/* The common file also serves when descriptors have run out. */
	if (!file || file->descriptor < 0 || disk->has_refused_calls ||
	    !disk_has_room(disk, block_size(chunk)))
		return append(store, TO_CALLS, chunk, error);
	*descriptor = file->descriptor;
	index_add(&file->index, chunk);
	file->size += block_size(chunk);
	count_bytes(disk, block_size(chunk));
	store->call_count += chunk->call_count;
	return 0;
}

static void end_task(struct store *store, uint32_t task)
{
	own_file_release(&((struct disk *)store)->own_files, task);
}

static void free_disk(struct store *store)
{
	struct disk *disk = (struct disk *)store;

	close_descriptor_at(&disk->meta);
	close_descriptor_at(&disk->calls);
	close_descriptor_at(&disk->directory);
	index_free(&disk->index);
	own_files_free(&disk->own_files);
	FOR_EACH(file, &disk->files)
		free(file->tasks.items);
	free(disk->files.items);
	free(disk);
}

struct store *disk_store_open(const struct store_settings *settings, struct error *error)
{
	static const struct store_operations operations = { .append = append,
		                                            .tend = tend,
		                                            .place = place,
		                                            .end_task = end_task,
		                                            .free = free_disk };
	struct disk *disk = malloc(sizeof(*disk));

	if (!disk) {
		fail_memory(error);
		return NULL;
	}
	*disk = (struct disk){
		.store.operations = &operations,
		.path = settings->directory,
		.store.bound = settings->max_size,
		.directory = -1,
		.meta = -1,
		.calls = -1,
	};
	if (settings->flight_size || create_directory(disk, error) == 0)
		return &disk->store;
	free_disk(&disk->store);
	return NULL;
}
