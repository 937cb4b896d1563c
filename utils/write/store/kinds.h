/* The kinds of store, and what they share. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "write/store.h"

/* With a flight size in the settings, the directory is made only for the first block. */
struct store *disk_store_open(const struct store_settings *settings, struct error *error);
struct store *sender_open(const struct store_settings *settings, struct error *error);

/* Takes `next` over, even if it fails. */
struct store *flight_store_open(struct store *next, uint64_t size, struct error *error);

/* A meta block that says why the calls between two times are missing. */
struct drop_note {
	struct block_header header;
	uint8_t body[2 * MAX_VARINT_SIZE + 32];
};

const struct block_header *drop_note(struct drop_note *note, uint64_t from, uint64_t to,
                                     const char *reason);

/*
 * Removes from a run of meta blocks what no chunk needs any more: the tasks that made no call, or
 * ended by `dropped_until` and are not among `tasks_held`; the images that they leave empty; and
 * the drop notes that end earlier. Without this, a bounded trace of many short threads would still
 * grow.
 */
void prune_meta(struct buffer *blocks, const struct map *tasks_held, uint64_t dropped_until);

/* Pruning is worth its time once the meta blocks have grown by this part of a store's size. */
enum {
	PRUNE_AT_PART = 16
};
