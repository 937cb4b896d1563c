/* The recorder's side of the arena. */
#pragma once

#include <linux/futex.h>

#include "base/common.h"
#include "base/error.h"
#include "base/units.h"
#include "protocol/arena.h"

#define DOZE_TIME (150 * MICROSECOND)

struct shared_arena {
	struct arena *header;
	struct arena_settings settings; /* the copy to trust */
	uint64_t cookie, seal;
	uint32_t pulse;
	int segment;
	bool holds_refusal; /* in a mailbox, which the program has yet to read */
	char variable[64];  /* the environment entry that leads a program here */
	struct robust_list_head robust_list;
	struct robust_list robust_entry;
	void *previous_robust_list;
};

/* In a System V segment, unless `file` is a descriptor. Fills in the ring count. The struct must
 * not move afterwards. */
int arena_create(struct shared_arena *arena, const struct arena_settings *settings, int file,
                 struct error *error);
void arena_destroy(struct shared_arena *arena);

/* Tells all programs that nobody is listening any more. They run on untraced. */
void arena_close(struct shared_arena *arena);

/* Whether any other process has it mapped. */
bool arena_is_in_use(const struct shared_arena *arena);
bool arena_is_intact(const struct shared_arena *arena);

const struct name_table *arena_names(const struct shared_arena *arena);
struct ring *arena_ring(const struct shared_arena *arena, uint32_t index);

/* Makes the ring of a dead thread, which had written so many bytes, free for another. */
void arena_release_ring(struct shared_arena *arena, uint32_t index, uint64_t written);

/* Threads with limited patience wait for as long as this is called now and then. */
void arena_show_life(struct shared_arena *arena);

/* Work that is announced after arena_stay_awake() ends the next arena_sleep() at once. */
void arena_stay_awake(struct shared_arena *arena);
void arena_sleep(struct shared_arena *arena, uint64_t longest);

/* A sleep so short that a thread with room in its ring is spared the system call that ends it. */
void arena_doze(struct shared_arena *arena);
