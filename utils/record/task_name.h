/*
 * What a task is called at each time: the kernel's name for its thread, or the title that a process
 * has written over its arguments, as ps shows it.
 */
#pragma once

#include "base/common.h"

struct recorder;
struct task;

enum {
	MAX_TITLE = 96
};

struct task_name {
	char shown[MAX_TITLE];
	char first_argument[MAX_TITLE]; /* as it was last seen, in a main thread */
	uint64_t since;                 /* of `shown` */
	uint64_t last_look, next_look;
	uint64_t head; /* of the ring, at the last sweep */
	bool has_run;  /* since the last look */
};

void begin_name(struct task *task);

/* Takes the changes that the kernel has reported. */
void take_renames(struct recorder *recorder);

/* Looks for other changes. tend_name() does so only if it is due. */
void refresh_name(struct task *task);
void tend_name(struct task *task, uint64_t now);
