/* This program image's connection to the recorder. */
#pragma once

#include "protocol/arena.h"
#include "system.h"

struct session {
	struct arena *arena;
	struct arena_settings settings; /* a private copy */
	bool active;                    /* false before the start, and once the recorder is gone */
	bool is_injected;               /* into a static program */
	uint32_t image;
	int segment;
	char variable[64]; /* the environment entry that lets another image join */
	int (*vdso_clock)(int clock, void *time);
};

extern struct session session;

bool session_join(const char *variable, uintptr_t vdso);

/* Whether an image that this process executes could join too. */
bool session_can_be_joined(void);

/* Ends the session if the recorder has died. */
bool recorder_is_alive(void);
void wake_recorder(void);

/* Never 0 or all ones. */
uint32_t new_token(void);
void count_loss(enum loss loss);

/* NULL if it cannot be mapped. */
struct ring *map_ring(uint32_t index);

uint64_t read_system_clock(void);

static inline uint64_t read_ticks(void)
{
	return session.settings.use_cycle_counter ? read_cycle_counter() : read_system_clock();
}
