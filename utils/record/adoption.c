#include "record/adoption.h"

#include <errno.h>

#include "consume/drain.h"
#include "record/events/events.h"
#include "record/recorder.h"
#include "record/resting.h"
#include "record/service/descent.h"

/*
 * The parent's ring has the note of the fork, and may not have been read that far. Its later events
 * must wait, since a younger thread, which is not adopted yet, may have run their fibers.
 */
static void inherit_calls(struct task *task)
{
	struct recorder *recorder = task->recorder;
	const struct ring_owner *owner = &task->owner;
	struct task *parent = owner->fork_ring < recorder->tasks.by_ring.count
	                              ? recorder->tasks.by_ring.items[owner->fork_ring]
	                              : NULL;

	if (parent)
		drain_ring(&parent->consumer, task->consumer.record.start);
	/* The clocks of two CPUs may differ a little. */
	if (parent && !has_fork_snapshot(&recorder->consumers.forks, owner->fork_token))
		drain_ring(&parent->consumer, UINT64_MAX);
	take_fork_snapshot(&recorder->consumers.forks, &task->consumer.nest, owner->fork_token);
}

void announce_task(struct task *task)
{
	if (!consumer_begin(&task->consumer, &task->process->stacks, task->recorder->is_filtered,
	                    task->owner.stack_low, task->owner.stack_high)) {
		task->recorder->trace->error = ENOMEM;
		return;
	}
	events_begin_task(task);
	if (task->owner.fork_token)
		inherit_calls(task);
}

/* After an exec, all threads of the old image are gone, though one tid lives on. */
static struct image *begin_image(struct recorder *recorder, const struct ring_owner *owner)
{
	struct joining *joining = joining_of_image(&recorder->attachment, owner->image);

	if (!ARRAY_RESERVE(&recorder->tasks.images, recorder->tasks.images.count + 1))
		return NULL;

	struct image *image = joining ? joining->image : calloc(1, sizeof(*image));
	if (!image)
		return NULL;
	if (joining)
		joining->has_ring = true;
	recorder->tasks.images.items[recorder->tasks.images.count++] = image;
	if (!map_set(&recorder->tasks.images_by_token, owner->image, recorder->tasks.images.count))
		return NULL;
	image->record = (struct trace_image){ owner->image, owner->pid,
		                              clock_time_of(&recorder->clock, owner->ticks),
		                              image->record.path ? image->record.path : "" };
	for (size_t i = recorder->tasks.all.count; i-- > 0;)
		if (recorder->tasks.all.items[i]->owner.pid == owner->pid &&
		    !recorder->tasks.all.items[i]->owner.foreign_ids)
			finish_task(recorder, i);
	forget_exec(&recorder->tasks, owner->pid);
	return image;
}

static struct process *join_process(struct recorder *recorder, const struct ring_owner *owner)
{
	const struct task *other = task_of_same_process(recorder, owner);
	struct process *process = other ? other->process : NULL;

	if (!process && (process = calloc(1, sizeof(*process))))
		*process = (struct process){
			.stacks = { .last_stack_id = &recorder->tasks.last_stack_id,
			            .catch_up = drain_nest },
			.rehook_time = clock_now(&recorder->clock) + WORTH_A_STOP
		};
	if (process)
		process->task_count++;
	return process;
}

static void attach_ring(struct task *task, uint32_t index)
{
	task->consumer.ring = arena_ring(&task->recorder->arena, index);
	task->consumer.capacity = ring_capacity(&task->recorder->arena.settings, index);
	task->ring_index = index;
	task->consumer.tail = task->load.head = 0;
	task->recorder->tasks.by_ring.items[index] = task;
	note_activity(task);
}

/* A thread that ran before the recording cannot know its stack, and orders no calls until this. */
static void tell_stack(const struct task *task)
{
	struct ring *ring = task->consumer.ring;

	ring->owner.stack_low = task->consumer.nest.home->low;
	ring->owner.stack_high = task->consumer.nest.home->high;
	__atomic_store_n(&ring->is_stack_told, true, __ATOMIC_RELEASE);
}

/* A child that such a thread has forked does not know its stack either, and has the same. */
static bool find_stack_of(struct task *task)
{
	struct ring_owner *owner = &task->owner;
	const struct attached_image *image =
		attached_image(&task->recorder->attachment, owner->image);

	if (!image || !owner->fork_token)
		return false;
	FOR_EACH(stack, &image->stacks) {
		if (owner->guessed_around >= stack->low && owner->guessed_around < stack->high) {
			owner->stack_low = stack->low;
			owner->stack_high = stack->high;
			return true;
		}
	}
	return false;
}

/* A static program's first thread starts afresh when libc sets up its TLS. One that was running
 * before the recording has had a ring only for form's sake. */
static bool continue_task(struct recorder *recorder, const struct ring_owner *owner, uint32_t index)
{
	struct task *task = task_of_same_thread(recorder, owner);

	if (!task || (owner->tid != owner->pid && !task->awaits_ring))
		return false;
	task->awaits_ring = false;
	task->allowance.head = 0;
	drain_ring(&task->consumer, UINT64_MAX);
	if (task->consumer.nest.space)
		store_counts(task, clock_now(&recorder->clock));
	task->counts.readings.count = 0; /* the new ring's counters start at 0 */
	release_ring(task);
	attach_ring(task, index);
	if (is_attached(recorder) && task->consumer.nest.space)
		tell_stack(task);
	return true;
}

static bool adopt_ring(struct recorder *recorder, uint32_t index, const struct ring_owner *owner)
{
	if (!ARRAY_EXTEND(&recorder->tasks.by_ring, (size_t)index + 1) ||
	    !ARRAY_RESERVE(&recorder->tasks.all, recorder->tasks.all.count + 1) ||
	    !ARRAY_RESERVE(&recorder->tasks.stirring, recorder->tasks.all.count + 1))
		return false;
	if (continue_task(recorder, owner, index))
		return true;

	uint64_t known = map_get(&recorder->tasks.images_by_token, owner->image);
	struct image *image =
		known ? recorder->tasks.images.items[known - 1] : begin_image(recorder, owner);
	struct task *task = image ? calloc(1, sizeof(*task)) : NULL;
	if (!task || !(task->process = join_process(recorder, owner))) {
		free(task);
		return false;
	}
	task->recorder = recorder;
	task->consumer.shared = &recorder->consumers;
	task->consumer.resident = owner->resident;
	task->consumer.image = image;
	task->owner = *owner;
	task->owner.name[sizeof(owner->name) - 1] = '\0';
	task->consumer.record = (struct task_record){
		.id = ++recorder->tasks.last_task_id,
		.pid = owner->pid,
		.tid = owner->tid,
		.parent_tid = owner->parent_tid == owner->tid ? 0 : owner->parent_tid,
		.image = owner->image,
		.flags = known ? 0 : TASK_STARTS_IMAGE,
		.start = MIN(clock_time_of(&recorder->clock, owner->ticks),
		             clock_now(&recorder->clock)),
	};
	begin_name(task);
	attach_ring(task, index);
	recorder->tasks.all.items[recorder->tasks.all.count++] = task;
	index_new_task(task);

	bool has_found_stack = find_stack_of(task);
	if (recorder->trace)
		announce_task(task);
	if (has_found_stack && task->consumer.nest.space)
		tell_stack(task);
	return true;
}

struct task *adopt_running_thread(struct recorder *recorder, const struct ring_owner *owner)
{
	uint8_t *states = recorder->arena.header->ring_states;
	uint32_t index = recorder->arena.settings.ring_count;

	FOR_EACH(entry, &recorder->tasks.all) {
		struct task *task = *entry;

		/* It has been borrowed, and ran on another stack then. */
		if (task->owner.tid == owner->tid && task->owner.image == owner->image &&
		    task->consumer.nest.space) {
			task->consumer.nest.home->low = owner->stack_low;
			task->consumer.nest.home->high = owner->stack_high;
			tell_stack(task);
			return task;
		}
	}
	/* From the end, since the first rings are the large ones. */
	while (index && !__sync_bool_compare_and_swap(&states[index - 1], RING_FREE, RING_ADOPTED))
		index--;
	if (!index || !adopt_ring(recorder, index - 1, owner))
		return NULL;

	struct task *task = recorder->tasks.by_ring.items[index - 1];
	task->awaits_ring = true;
	return task->consumer.nest.space ? task : NULL;
}

static void translate_owner(const struct recorder *recorder, struct ring_owner *owner)
{
	const struct attached_image *image = attached_image(&recorder->attachment, owner->image);
	int32_t pid = owner->pid;

	if (!image || !image->ids.identity)
		return;
	translate_ids(&image->ids, &pid, &owner->parent_tid);
	owner->foreign_ids =
		translate_ids(&image->ids, &owner->pid, &owner->tid) ? 0 : IDS_OF_THE_DEAD;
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
	               recorder->tasks.claims_seen &&
	       claims.count < MAX_RINGS) {
		recorder->tasks.claims_seen = count;
		for (const uint8_t *state = states;
		     (state = memchr(state, RING_READY, (size_t)(end - state))); state++) {
			uint32_t index = (uint32_t)(state - states);

			__atomic_exchange_n(&header->ring_states[index], RING_ADOPTED,
			                    __ATOMIC_ACQ_REL);
			if (index < recorder->tasks.by_ring.count &&
			    recorder->tasks.by_ring.items[index])
				note_activity(recorder->tasks.by_ring.items[index]);
			else if (!ARRAY_PUSH(&claims,
			                     (struct claim){
						     index,
						     arena_ring(&recorder->arena, index)->owner }))
				recorder->diagnostics.is_out_of_memory = true;
		}
	}
	ARRAY_SORT(&claims, by_age);
	FOR_EACH(claim, &claims)
		translate_owner(recorder, &claim->owner);
	FOR_EACH(claim, &claims)
		if (claim->index >= recorder->tasks.by_ring.count ||
		    !recorder->tasks.by_ring.items[claim->index])
			recorder->diagnostics.is_out_of_memory |=
				!adopt_ring(recorder, claim->index, &claim->owner);
	free(claims.items);
}
