/* This program image's connection to the recorder. */
#pragma once

#include "protocol/arena.h"
#include "protocol/resident.h"
#include "system.h"

struct session {
	struct arena *arena;            /* first, for the assembly */
	struct arena_settings settings; /* a private copy */
	bool active;                    /* false before the start, and once the recorder is gone */
	bool is_attached;               /* the program was running before */
	bool is_injected;               /* into a static program */
	bool avoids_counter;     /* a thread would be killed for reading it, or for the vDSO's */
	uint32_t image, process; /* tokens */
	int segment;
	char variable[64]; /* the environment entry that lets another image join */
	int (*vdso_clock)(int clock, void *time);
	struct name_table *names; /* NULL until map_names() */
};

extern struct session session;
extern struct resident resident;

bool session_join(const char *variable, uintptr_t vdso);
bool session_join_descriptor(const struct attach_request *request);

/* Unmaps the arena of a recording that has ended. */
void session_release(void);

/* Takes the arena out of locked memory. Rings that are mapped later stay out too. */
void session_unlock(void);

/* Whether an image that this process executes could join too. */
bool session_can_be_joined(void);

/* Ends the session if the recorder has died. */
bool recorder_is_alive(void);
void wake_recorder(void);

/* One thread's wait for the recorder. It starts as all zero. */
struct vigil {
	uint32_t pulse, naps; /* how many since the pulse last changed */
	uint32_t short_naps;
	bool is_for_slow_work;
};

/* Naps while the word holds `value`. False, at once, if the recorder is gone or away. */
bool await_recorder(struct vigil *vigil, uint32_t *word, uint32_t value);

/* Whether it has outlasted the patience of a thread, and has shown no sign of life since. */
bool recorder_is_away(void);

/* Never 0, nor such that a key of 0 would fit it. */
uint32_t new_token(void);
void count_loss(enum loss loss);

/* NULL if it cannot be mapped. */
struct ring *map_ring(uint32_t index);

/* Sets `session.names`, unless the table cannot be mapped. */
void map_names(void);

/* In ticks, whatever those are. */
uint64_t read_system_clock(void);

static inline uint64_t read_ticks(void)
{
	return session.settings.use_cycle_counter && !session.avoids_counter ? read_cycle_counter()
	                                                                     : read_system_clock();
}

static inline bool filters_on_entry(void)
{
	uint32_t repatch_state = LOAD(session.arena->repatch_state);

	return repatch_state ? repatch_state == REPATCHED_BY_RULES
	                     : session.settings.filters_on_entry;
}
