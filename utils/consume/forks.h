/* A forked child goes on in the calls that were open in its parent. */
#pragma once

#include "consume/nest.h"

/* The calls that were open at a fork, until the child shows up. */
struct fork_snapshot {
	uint32_t token;
	size_t count;
	struct frame *frames;
};

typedef ARRAY(struct fork_snapshot) fork_snapshots;

void snapshot_for_fork(fork_snapshots *forks, const struct stack *stack, uint32_t token);
bool has_fork_snapshot(const fork_snapshots *forks, uint32_t token);
void drop_fork_snapshot(fork_snapshots *forks, uint32_t token);
void drop_fork_snapshots(fork_snapshots *forks);

/* Opens the snapshot's calls in the child, and drops the snapshot. */
void take_fork_snapshot(fork_snapshots *forks, struct nest *child, uint32_t token);
