/* From the ring that a thread has claimed to its task, process and image. */
#include <errno.h>

#include "process/target.h"
#include "record/recorder.h"

static void catch_up(struct nest *nest, uint64_t time)
{
	drain_task((struct task *)nest, time);
}

void announce_task(struct task *task)
{
	struct recorder *recorder = task->recorder;

	task->nest.record_filter.planner = &recorder->planner;
	task->nest.record_filter.is_filtered = recorder->is_filtered;
	if (!nest_begin(&task->nest, &task->process->stacks, recorder->trace, &task->record,
	                task->owner.stack_low, task->owner.stack_high)) {
		recorder->trace->error = ENOMEM;
		return;
	}
	write_task(recorder->trace, &task->record);
	events_begin_task(task);
	task->nest.record_filter.wants_snapshot = &recorder->wants_snapshot;
	if (task->owner.fork_token)
		inherit_calls(task);
}

/* After an exec, all threads of the old image are gone, though one tid lives on. */
static struct image *begin_image(struct recorder *recorder, const struct ring_owner *owner)
{
	struct image *image =
		recorder->prepared_image ? recorder->prepared_image : calloc(1, sizeof(*image));

	recorder->prepared_image = NULL;
	if (!image || !ARRAY_PUSH(&recorder->images, image)) {
		free(image);
		return NULL;
	}
	if (!map_set(&recorder->images_by_token, owner->image, recorder->images.count))
		return NULL;
	image->record = (struct trace_image){ owner->image, owner->pid,
		                              clock_time_of(&recorder->clock, owner->ticks),
		                              image->record.path ? image->record.path : "" };
	for (size_t i = recorder->tasks.count; i-- > 0;)
		if (recorder->tasks.items[i]->owner.pid == owner->pid &&
		    !recorder->tasks.items[i]->owner.foreign_ids)
			finish_task(recorder, i);
	forget_exec(recorder, owner->pid);
	return image;
}

static struct process *join_process(struct recorder *recorder, const struct ring_owner *owner)
{
	struct process *process = NULL;

	FOR_EACH(other, &recorder->tasks)
		if ((*other)->owner.pid == owner->pid && (*other)->owner.process == owner->process)
			process = (*other)->process;
	if (!process && (process = calloc(1, sizeof(*process))))
		*process = (struct process){ .stacks = { .last_stack_id = &recorder->last_stack_id,
			                                 .catch_up = catch_up },
			                     .rehook_time =
			                             clock_now(&recorder->clock) + WORTH_A_STOP };
	if (process)
		process->task_count++;
	return process;
}

static void attach_ring(struct task *task, uint32_t index)
{
	task->ring = arena_ring(&task->recorder->arena, index);
	task->ring_index = index;
	task->tail = 0;
	task->recorder->by_ring.items[index] = task;
}

/* A static program's first thread starts afresh when libc sets up its TLS. One that was running
 * before the recording has had a ring only for form's sake. */
static bool continue_task(struct recorder *recorder, const struct ring_owner *owner, uint32_t index)
{
	FOR_EACH(entry, &recorder->tasks) {
		struct task *task = *entry;

		if (task->owner.tid == owner->tid && task->owner.process == owner->process &&
		    (owner->tid == owner->pid || task->awaits_ring)) {
			task->awaits_ring = false;
			task->allowance.head = 0;
			drain_task(task, UINT64_MAX);
			release_ring(task);
			attach_ring(task, index);
			return true;
		}
	}
	return false;
}

static bool adopt_ring(struct recorder *recorder, uint32_t index, const struct ring_owner *owner)
{
	if (!ARRAY_EXTEND(&recorder->by_ring, (size_t)index + 1) ||
	    !ARRAY_RESERVE(&recorder->tasks, recorder->tasks.count + 1))
		return false;
	if (continue_task(recorder, owner, index))
		return true;

	uint64_t known = map_get(&recorder->images_by_token, owner->image);
	struct image *image =
		known ? recorder->images.items[known - 1] : begin_image(recorder, owner);
	struct task *task = image ? calloc(1, sizeof(*task)) : NULL;
	if (!task || !(task->process = join_process(recorder, owner))) {
		free(task);
		return false;
	}
	task->recorder = recorder;
	task->image = image;
	task->owner = *owner;
	task->owner.name[sizeof(owner->name) - 1] = '\0';
	task->record = (struct task_record){
		.id = ++recorder->last_task_id,
		.pid = owner->pid,
		.tid = owner->tid,
		.parent_tid = owner->parent_tid == owner->tid ? 0 : owner->parent_tid,
		.image = owner->image,
		.flags = known ? 0 : TASK_STARTS_IMAGE,
		.start = MIN(clock_time_of(&recorder->clock, owner->ticks),
		             clock_now(&recorder->clock)),
		.name = task->owner.name,
	};
	attach_ring(task, index);
	recorder->tasks.items[recorder->tasks.count++] = task;
	if (recorder->trace)
		announce_task(task);
	return true;
}

struct task *adopt_running_thread(struct recorder *recorder, const struct ring_owner *owner)
{
	uint8_t *states = recorder->arena.header->ring_states;
	uint32_t index = recorder->arena.settings.ring_count;

	FOR_EACH(entry, &recorder->tasks) {
		struct task *task = *entry;

		/* It has been borrowed, and ran on another stack then. */
		if (task->owner.tid == owner->tid && task->nest.space) {
			task->nest.home->low = owner->stack_low;
			task->nest.home->high = owner->stack_high;
			return task;
		}
	}
	/* From the end, since the first rings are the large ones. */
	while (index && !__sync_bool_compare_and_swap(&states[index - 1], RING_FREE, RING_ADOPTED))
		index--;
	if (!index || !adopt_ring(recorder, index - 1, owner))
		return NULL;

	struct task *task = recorder->by_ring.items[index - 1];
	task->awaits_ring = true;
	return task->nest.space ? task : NULL;
}

static void translate_ids(const struct target *target, struct ring_owner *owner)
{
	int32_t pid = owner->pid;

	target_translate(target, &pid, &owner->parent_tid);
	owner->foreign_ids =
		target_translate(target, &owner->pid, &owner->tid) ? 0 : IDS_OF_THE_DEAD;
}

struct claim {
	uint32_t index;
	struct ring_owner owner;
};

static int by_age(const void *left, const void *right)
{
	return COMPARE(((const struct claim *)left)->owner.ticks,
	               ((const struct claim *)right)->owner.ticks);
}

/* Oldest first: a child needs its parent, and an exec ends the tasks before it. */
void adopt_new_rings(struct recorder *recorder)
{
	struct arena *header = recorder->arena.header;
	const uint8_t *states = header->ring_states,
		      *end = states + recorder->arena.settings.ring_count;
	ARRAY(struct claim) claims = { 0 };
	uint32_t count;

	/* A ring that became ready behind the scan may be older than one ahead of it: so scan
	 * again. */
	while ((count = __atomic_load_n(&header->claims, __ATOMIC_ACQUIRE)) !=
	               recorder->claims_seen &&
	       claims.count < MAX_RINGS) {
		recorder->claims_seen = count;
		for (const uint8_t *state = states;
		     (state = memchr(state, RING_READY, (size_t)(end - state))); state++) {
			uint32_t index = (uint32_t)(state - states);

			__atomic_exchange_n(&header->ring_states[index], RING_ADOPTED,
			                    __ATOMIC_ACQ_REL);
			if ((index >= recorder->by_ring.count || !recorder->by_ring.items[index]) &&
			    !ARRAY_PUSH(
				    &claims,
				    (struct claim){ index,
			                            arena_ring(&recorder->arena, index)->owner }))
				recorder->is_out_of_memory = true;
		}
	}
	ARRAY_SORT(&claims, by_age);
	FOR_EACH(claim, &claims)
		if (recorder->target && recorder->target->inner_pid)
			translate_ids(recorder->target, &claim->owner);
	FOR_EACH(claim, &claims)
		if (claim->index >= recorder->by_ring.count ||
		    !recorder->by_ring.items[claim->index])
			recorder->is_out_of_memory |=
				!adopt_ring(recorder, claim->index, &claim->owner);
	free(claims.items);
}
