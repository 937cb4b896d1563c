/*
 * JIT code has no entries to patch, so its frames come from samples of the stack. Those are taken
 * under --jit, or from the moment that a process is found to name its code.
 */
#pragma once

#include "process/proc.h"

struct recorder;
struct task;

/* `tids` are the first threads. `refusal` says why there are no samples at all, or is NULL. */
void jit_start(struct recorder *recorder, const pid_list *tids, const char *refusal);

/* An ordinary sample has found the task's process in code that is in no module. */
void jit_note_sample(struct recorder *recorder, const struct task *task, uint64_t period);

/* Stores the stack samples up to `now`, and looks after the files of the processes. */
void jit_collect(struct recorder *recorder, uint64_t now);

void jit_flush(struct recorder *recorder);
void jit_stop_sampling(struct recorder *recorder);

/* Once the program has ended: reads its last names, and warns of what is missing. */
void jit_conclude(struct recorder *recorder);
bool jit_has_frames(const struct recorder *recorder);
void jit_free(struct recorder *recorder);
