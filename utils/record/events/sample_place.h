/* Whose thread a sample is of, and whose code an address in it. */
#pragma once

#include "kernel/perf.h"
#include "plan/code_place.h"

struct recorder;
struct task;

/*
 * A thread that has met no hook has no task, but another thread's tells what its addresses mean.
 * NULL if none does.
 */
struct task *sampled_task(struct recorder *recorder, const struct perf_record *sample);

struct code_place sampled_place(const struct task *task, uint64_t address);

/* Whether the program has made the code at this place while it ran. */
bool is_jit_code(const struct task *task, uint64_t address, struct code_place place);
