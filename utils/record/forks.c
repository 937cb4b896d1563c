/* A forked child goes on in the calls that were open in its parent. */
#include "record/recorder.h"

enum {
	MAX_FORK_SNAPSHOTS = 4096
};

void drop_fork_snapshot(struct recorder *recorder, uint32_t token)
{
	FOR_EACH(snapshot, &recorder->forks) {
		if (snapshot->token == token) {
			free(snapshot->frames);
			*snapshot = recorder->forks.items[--recorder->forks.count];
			return;
		}
	}
}

void snapshot_for_fork(struct task *task, uint32_t token)
{
	struct recorder *recorder = task->recorder;
	const struct stack *stack = task->nest.stack;
	struct fork_snapshot snapshot = { token, stack_depth(stack), NULL };

	if (recorder->forks.count == MAX_FORK_SNAPSHOTS)
		drop_fork_snapshot(recorder, recorder->forks.items[0].token);
	snapshot.frames = snapshot.count ? calloc(snapshot.count, sizeof(struct frame)) : NULL;
	if (snapshot.frames && ARRAY_PUSH(&recorder->forks, snapshot))
		memcpy(snapshot.frames, stack->frames + 1, snapshot.count * sizeof(struct frame));
	else
		free(snapshot.frames);
}

void inherit_calls(struct task *task)
{
	struct recorder *recorder = task->recorder;
	const struct ring_owner *owner = &task->owner;

	if (owner->fork_ring < recorder->by_ring.count && recorder->by_ring.items[owner->fork_ring])
		drain_task(recorder->by_ring.items[owner->fork_ring], UINT64_MAX);
	FOR_EACH(snapshot, &recorder->forks)
		if (snapshot->token == owner->fork_token)
			nest_inherit(&task->nest, snapshot->frames, snapshot->count);
	drop_fork_snapshot(recorder, owner->fork_token);
}
