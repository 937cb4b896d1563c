/*
 * Holds the latest blocks in memory, and hands them to another store at a snapshot. A chunk names
 * the calls that are open at its start, so the oldest one can go at any time.
 */
#include "write/store/kinds.h"

enum {
	ALLOCATOR_OVERHEAD = 16,
	CALLS_GET_PART = 4, /* at least, however many names there are */
};

struct held_block {
	struct held_block *newer;
	struct block_header header; /* the body follows */
};

struct flight {
	struct store store;
	struct store *next;
	uint64_t size;
	bool is_holding;

	struct buffer meta;
	size_t pruned_meta_size;
	struct held_block *oldest, *newest;
	uint64_t calls_size;

	uint64_t whole_until;   /* the end of the last snapshot, or 0 */
	uint64_t dropped_until; /* since then, or 0 */
};

static size_t cost_of(const struct block_header *block)
{
	return ALLOCATOR_OVERHEAD + sizeof(struct held_block) + block->size;
}

static void release_oldest(struct flight *flight)
{
	struct held_block *held = flight->oldest;

	flight->oldest = held->newer;
	flight->calls_size -= cost_of(&held->header);
	free(held);
}

static void note_drop(struct flight *flight, const struct block_header *block)
{
	flight->whole_until = MIN(flight->whole_until, block->last_time);
	flight->dropped_until = MAX(flight->dropped_until, block->last_time);
}

static uint64_t room_for_calls(const struct flight *flight)
{
	return MAX(flight->size - MIN(flight->meta.size, flight->size),
	           flight->size / CALLS_GET_PART);
}

static void make_room(struct flight *flight, size_t size)
{
	while (flight->oldest && flight->calls_size + size > room_for_calls(flight)) {
		note_drop(flight, &flight->oldest->header);
		release_oldest(flight);
	}
}

static void prune(struct flight *flight)
{
	struct map tasks = { 0 };
	bool is_complete = true;

	for (const struct held_block *held = flight->oldest; held; held = held->newer)
		is_complete &= map_set(&tasks, held->header.task, true);
	if (is_complete)
		prune_meta(&flight->meta, &tasks, flight->dropped_until);
	map_free(&tasks);
	flight->pruned_meta_size = flight->meta.size;
}

static bool hold_meta(struct flight *flight, const struct block_header *block)
{
	if (flight->meta.size >= flight->pruned_meta_size + flight->size / PRUNE_AT_PART)
		prune(flight);
	buffer_put(&flight->meta, block, block_size(block));
	make_room(flight, 0);
	return !flight->meta.failed;
}

static bool hold_calls(struct flight *flight, const struct block_header *block)
{
	if (cost_of(block) > room_for_calls(flight)) {
		note_drop(flight, block);
		return true;
	}
	make_room(flight, cost_of(block));

	struct held_block *held = malloc(sizeof(*held) + block->size);
	if (!held)
		return false;
	held->newer = NULL;
	held->header = *block;
	memcpy(held + 1, block + 1, block->size);
	*(flight->oldest ? &flight->newest->newer : &flight->oldest) = held;
	flight->newest = held;
	flight->calls_size += cost_of(block);
	return true;
}

static int pass_on(struct flight *flight, enum destination destination,
                   const struct block_header *block, struct error *error)
{
	flight->whole_until = MAX(flight->whole_until, block->last_time);
	return store_append(flight->next, destination, block, error);
}

static int append(struct store *store, enum destination destination,
                  const struct block_header *block, struct error *error)
{
	struct flight *flight = (struct flight *)store;

	if (!flight->is_holding)
		return pass_on(flight, destination, block, error);
	return (destination == TO_META ? hold_meta : hold_calls)(flight, block)
	               ? 0
	               : fail_memory(error);
}

static int pass_on_meta(struct flight *flight, struct error *error)
{
	AUTO_BUFFER struct buffer aligned = { 0 };
	struct drop_note note;

	if (flight->dropped_until) {
		const struct block_header *block =
			drop_note(&note, flight->whole_until, flight->dropped_until, "--flight");

		prune(flight);
		buffer_put(&flight->meta, block, block_size(block));
	}
	for (size_t at = 0; at < flight->meta.size; at += aligned.size) {
		struct block_header header;

		memcpy(&header, flight->meta.data + at, sizeof(header));
		aligned.size = 0;
		buffer_put(&aligned, flight->meta.data + at, block_size(&header));
		if (aligned.failed || flight->meta.failed)
			return fail_memory(error);
		if (pass_on(flight, TO_META, (const void *)aligned.data, error) < 0)
			return -1;
	}
	flight->meta.size = flight->pruned_meta_size = flight->dropped_until = 0;
	return 0;
}

static int hold(struct store *store, bool is_holding, struct error *error)
{
	struct flight *flight = (struct flight *)store;

	flight->is_holding = is_holding;
	if (is_holding)
		return 0;
	if (pass_on_meta(flight, error) < 0)
		return -1;
	for (; flight->oldest; release_oldest(flight))
		if (pass_on(flight, TO_CALLS, &flight->oldest->header, error) < 0)
			return -1;
	return 0;
}

static int tend(struct store *store, struct error *error)
{
	return store_tend(((struct flight *)store)->next, error);
}

static int finish(struct store *store, struct error *error)
{
	struct store *next = ((struct flight *)store)->next;
	int status = store_finish(next, error);

	store->size = next->size;
	store->call_count = next->call_count;
	return status;
}

static void free_flight(struct store *store)
{
	struct flight *flight = (struct flight *)store;

	while (flight->oldest)
		release_oldest(flight);
	buffer_free(&flight->meta);
	store_free(flight->next);
	free(flight);
}

struct store *flight_store_open(struct store *next, uint64_t size, struct error *error)
{
	static const struct store_operations operations = {
		.append = append, .tend = tend, .hold = hold, .finish = finish, .free = free_flight
	};
	struct flight *flight = malloc(sizeof(*flight));

	if (!flight) {
		store_free(next);
		fail_memory(error);
		return NULL;
	}
	*flight = (struct flight){ .store.operations = &operations,
		                   .store.bound = next->bound ? MIN(next->bound, size) : size,
		                   .next = next,
		                   .size = size,
		                   .is_holding = true };
	return &flight->store;
}
