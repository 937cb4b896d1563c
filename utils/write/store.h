/* Where the blocks of a recording go: to a directory, to another machine, or first to memory. */
#pragma once

#include "base/error.h"
#include "format/block.h"
#include "format/digester.h"

#define DEFAULT_PORT "8090"
#define DEFAULT_BIND_ADDRESS "127.0.0.1"

enum {
	MIN_STORE_SIZE = 1 << 20,
	DEFAULT_FLIGHT_SIZE = 16 << 20,
};

/* The kind of file that a block belongs in. */
enum destination {
	TO_META,
	TO_CALLS,
};

/* Sees every block on its way, whatever becomes of it. Its failures are its own to report. */
struct store_tap {
	/* Before the program's first call. A failure keeps the program from running. */
	int (*begin)(struct store_tap *tap, struct error *error);
	void (*take)(struct store_tap *tap, const struct block_header *block);
	/* Once `due_time` of monotonic_time() has come, flush every thread's chunk and call this.
	 */
	void (*catch_up)(struct store_tap *tap);
	uint64_t due_time;
};

struct store_settings {
	const char *directory;
	uint64_t max_size;    /* on disk, or 0 */
	uint64_t flight_size; /* in memory; 0 has blocks written as they come */
	const char *host;     /* or NULL */
	const char *port;     /* or NULL */
	struct store_tap *tap;
	struct digester *digester; /* or NULL */

	/* For `recv`. */
	const char *bind_address, *command;
};

/* A block is its sealed header, with the body right behind it. Only `append` and `free` are
 * required. */
struct store {
	const struct store_operations *operations;
	uint64_t size, call_count; /* of what it has kept */
	uint64_t bound;            /* the size beyond which it drops old blocks, or 0 */
};

struct store_operations {
	/* After a failure the store takes no more. */
	int (*append)(struct store *store, enum destination destination,
	              const struct block_header *block, struct error *error);
	/* Now and then. A failure asks for the recording to end; its last blocks may still come. */
	int (*tend)(struct store *store, struct error *error);
	/* Holds blocks back from now on, or writes those that it holds and stops holding. */
	int (*hold)(struct store *store, bool is_holding, struct error *error);
	/*
	 * May take the place of `append` for a chunk, if its task has a file of its own or
	 * `may_open` lets it have one. It then sets `*descriptor`, and the caller appends the chunk
	 * there without holding up other threads. Otherwise it appends the chunk itself.
	 */
	int (*place)(struct store *store, const struct block_header *chunk, bool may_open,
	             int *descriptor, struct error *error);
	/* The task has no more chunks. */
	void (*end_task)(struct store *store, uint32_t task);
	int (*finish)(struct store *store, struct error *error);
	void (*free)(struct store *store);
};

/* Whether a recording may go there, as far as can be told without changing anything. */
int store_check(const struct store_settings *settings, struct error *error);

struct store *store_open(const struct store_settings *settings, struct error *error);
void store_free(struct store *store);

int store_append(struct store *store, enum destination destination,
                 const struct block_header *block, struct error *error);
int store_tend(struct store *store, struct error *error);
int store_hold(struct store *store, bool is_holding, struct error *error);
int store_place(struct store *store, const struct block_header *chunk, bool may_open,
                int *descriptor, struct error *error);
void store_end_task(struct store *store, uint32_t task);
int store_finish(struct store *store, struct error *error);
