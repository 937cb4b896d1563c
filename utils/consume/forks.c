#include "consume/forks.h"

enum {
	MAX_FORK_SNAPSHOTS = 4096
};

void drop_fork_snapshot(fork_snapshots *forks, uint32_t token)
{
	FOR_EACH(snapshot, forks) {
		if (snapshot->token == token) {
			free(snapshot->frames);
			*snapshot = forks->items[--forks->count];
			return;
		}
	}
}

void snapshot_for_fork(fork_snapshots *forks, const struct stack *stack, uint32_t token)
{
	struct fork_snapshot snapshot = { token, stack_depth(stack), NULL };

	if (forks->count == MAX_FORK_SNAPSHOTS)
		drop_fork_snapshot(forks, forks->items[0].token);
	snapshot.frames = snapshot.count ? calloc(snapshot.count, sizeof(struct frame)) : NULL;
	if (snapshot.frames && ARRAY_PUSH(forks, snapshot))
		memcpy(snapshot.frames, stack->frames + 1, snapshot.count * sizeof(struct frame));
	else
		free(snapshot.frames);
}

bool has_fork_snapshot(const fork_snapshots *forks, uint32_t token)
{
	FOR_EACH(snapshot, forks)
		if (snapshot->token == token)
			return true;
	return false;
}

void drop_fork_snapshots(fork_snapshots *forks)
{
	FOR_EACH(snapshot, forks)
		free(snapshot->frames);
	forks->count = 0;
}

void take_fork_snapshot(fork_snapshots *forks, struct nest *child, uint32_t token)
{
	FOR_EACH(snapshot, forks)
		if (snapshot->token == token)
			nest_inherit(child, snapshot->frames, snapshot->count);
	drop_fork_snapshot(forks, token);
}
