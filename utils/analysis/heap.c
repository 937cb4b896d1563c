#include "analysis/heap.h"

#include "analysis/heap_paths.h"
#include "analysis/live_blocks.h"

const struct weight heap_weights[HEAP_FIGURES] = {
	[HEAP_ALLOCATIONS] = { "allocations", "Allocations", false },
	[HEAP_BYTES] = { "bytes", "Bytes allocated", true },
	[HEAP_PEAK] = { "peak", "Bytes at the peak", true },
	[HEAP_LEAKED] = { "leaked", "Bytes never freed", true },
	[HEAP_TEMPORARY] = { "temporary", "Temporary allocations", false },
};

enum {
	CURVE_STRETCHES = 2000,
	UNCOUNTED = 0, /* the tally of what the threads or the time range leave out */
};

/* A forked child begins with an empty heap: what it inherits counts in its parent. */
struct process_heap {
	struct live_blocks blocks;
	uint64_t bytes, end;
	uint32_t unended_tasks;
	uint64_t stretch_end; /* of the curve */
	struct heap_point highest, last;
};

struct thread_heap {
	struct process_heap *process;
	bool is_shown;
	ARRAY(uint32_t) stacks; /* of each frame of its last allocation */
	uint64_t last_allocated;
	struct live_block last_released;
	bool was_temporary;
};

struct heap_reading {
	struct heap_profile *profile;
	struct thread_heap *threads;
	struct process_heap *processes;
	ARRAY(struct process_heap *) ending; /* all their events are read; the latest end first */
	struct map frame_positions, tally_positions;
	uint64_t from, to, stretch;
	uint64_t bytes;
	uint64_t peak_number; /* grows with each new peak */
	bool failed;
};

/* A tally is not touched at each new peak. It learns of them at its next change. */
static inline void catch_up_with_peak(const struct heap_reading *reading, struct heap_tally *tally)
{
	if (tally->peak_number != reading->peak_number)
		tally->sums.figures[HEAP_PEAK] = tally->live;
	tally->peak_number = reading->peak_number;
}

static inline void change_live(struct heap_reading *reading, struct process_heap *process,
                               uint32_t position, uint64_t change)
{
	struct heap_tally *tally = &reading->profile->tallies.items[position];

	catch_up_with_peak(reading, tally);
	tally->live += change;
	process->bytes += change;
	reading->bytes += change;
}

static void end_stretch(struct heap_reading *reading, struct process_heap *process)
{
	struct heap_profile *profile = reading->profile;

	if (!process->stretch_end)
		return;
	reading->failed |= !ARRAY_PUSH(&profile->curve, process->highest);
	if (process->last.time != process->highest.time)
		reading->failed |= !ARRAY_PUSH(&profile->curve, process->last);
}

static inline void note_size(struct heap_reading *reading, struct process_heap *process,
                             uint64_t time)
{
	struct heap_profile *profile = reading->profile;

	time = MAX(time, process->last.time);
	if (time < reading->from || time > reading->to)
		return;
	if (reading->bytes > profile->peak_bytes) {
		profile->peak_bytes = reading->bytes;
		profile->peak_time = time;
		reading->peak_number++;
	}
	if (UNLIKELY(time >= process->stretch_end)) {
		end_stretch(reading, process);
		process->stretch_end = time + reading->stretch;
		process->highest.bytes = 0;
	}
	process->last.time = time;
	process->last.bytes = process->bytes;
	if (process->bytes >= process->highest.bytes)
		process->highest = process->last;
}

static uint32_t add_frame(struct heap_reading *reading, uint32_t parent, uint64_t frame)
{
	struct heap_profile *profile = reading->profile;
	uint64_t position = map_get(&reading->frame_positions, frame);

	if (!position)
		reading->failed |= !ARRAY_PUSH(&profile->frames, frame) ||
		                   !map_set(&reading->frame_positions, frame,
		                            position = profile->frames.count);

	const uint32_t stack = add_path_step(
		&profile->stacks, (struct path_step){ parent, (uint32_t)position - 1, NULL },
		(uint32_t)position);
	reading->failed |= stack == UNKNOWN_PATH;
	return stack;
}

static uint32_t tally_for(struct heap_reading *reading, const struct heap_event *event)
{
	struct heap_profile *profile = reading->profile;
	struct thread_heap *thread = &reading->threads[event->task];
	uint32_t stack = event->kept ? thread->stacks.items[event->kept - 1] : 0;

	thread->stacks.count = event->kept;
	for (uint32_t i = 0; i < event->added; i++) {
		stack = add_frame(reading, stack, event->frames[i]);
		reading->failed |= !ARRAY_PUSH(&thread->stacks, stack);
	}
	if (!thread->is_shown || event->time < reading->from || event->time > reading->to)
		return UNCOUNTED;

	const uint64_t key = (uint64_t)event->task << 32 | stack;
	const uint64_t position = map_get(&reading->tally_positions, key);
	if (position)
		return (uint32_t)position;
	reading->failed |=
		!map_set(&reading->tally_positions, key, profile->tallies.count) ||
		!ARRAY_PUSH(&profile->tallies,
	                    (struct heap_tally){ event->task, stack, .least_size = UINT64_MAX });
	return (uint32_t)profile->tallies.count - 1;
}

static bool remove_block(struct heap_reading *reading, struct process_heap *process,
                         uint64_t address, struct live_block *block)
{
	if (!live_blocks_remove(&process->blocks, address, block))
		return false;
	change_live(reading, process, block->tally, -block->size);
	return true;
}

/* A block that is live at the same address was released unseen. */
static void add_block(struct heap_reading *reading, struct process_heap *process,
                      struct live_block block)
{
	struct live_block stale;

	if (!block.address)
		return;
	remove_block(reading, process, block.address, &stale);
	reading->failed |= !live_blocks_add(&process->blocks, block);
	change_live(reading, process, block.tally, block.size);
}

static void take_allocation(struct heap_reading *reading, struct thread_heap *thread,
                            const struct heap_event *event)
{
	const uint32_t position = tally_for(reading, event);
	struct heap_tally *tally = &reading->profile->tallies.items[position];

	tally->sums.figures[HEAP_ALLOCATIONS]++;
	tally->sums.figures[HEAP_BYTES] += event->size;
	tally->least_size = MIN(tally->least_size, event->size);
	tally->most_size = MAX(tally->most_size, event->size);
	thread->last_allocated = event->address;
	add_block(reading, thread->process,
	          (struct live_block){ event->address, event->size, position });
}

static uint64_t *temporaries_of(const struct heap_reading *reading, const struct live_block *block)
{
	return &reading->profile->tallies.items[block->tally].sums.figures[HEAP_TEMPORARY];
}

/* A block that is not known is from before an attach or a fork, or its release has come twice. */
static void take_release(struct heap_reading *reading, struct thread_heap *thread, uint64_t address)
{
	struct live_block *block = &thread->last_released;

	if (!remove_block(reading, thread->process, address, block))
		return;
	thread->was_temporary =
		address == thread->last_allocated &&
		reading->threads + reading->profile->tallies.items[block->tally].task == thread;
	*temporaries_of(reading, block) += thread->was_temporary;
}

/* What is live now is never freed. */
static void end_process(struct heap_reading *reading, struct process_heap *process)
{
	for (size_t at = 0; at < process->blocks.capacity; at++) {
		const struct live_block *block = &process->blocks.slots[at];
		struct heap_sums *sums = &reading->profile->tallies.items[block->tally].sums;

		if (!block->address)
			continue;
		sums->figures[HEAP_LEAKED] += block->size;
		sums->leaked_blocks++;
		change_live(reading, process, block->tally, -block->size);
	}
	end_stretch(reading, process);
	free(process->blocks.slots);
	process->blocks = (struct live_blocks){ 0 };
}

/* Its blocks count towards the peak for as long as it runs on. */
static void await_end(struct heap_reading *reading, struct process_heap *process)
{
	size_t at = reading->ending.count;

	if ((reading->failed |= !ARRAY_PUSH(&reading->ending, process)))
		return;
	for (; at && reading->ending.items[at - 1]->end < process->end; at--)
		reading->ending.items[at] = reading->ending.items[at - 1];
	reading->ending.items[at] = process;
}

static void end_processes_before(struct heap_reading *reading, uint64_t time)
{
	while (reading->ending.count && ARRAY_LAST(&reading->ending)->end <= time)
		end_process(reading, reading->ending.items[--reading->ending.count]);
}

static bool take_event(void *context, const struct heap_event *event)
{
	struct heap_reading *reading = context;
	struct thread_heap *thread = &reading->threads[event->task];
	struct process_heap *process = thread->process;
	struct live_block block;

	end_processes_before(reading, event->time);
	switch (event->op) {
	case HEAP_ALLOCATED:
		take_allocation(reading, thread, event);
		break;
	case HEAP_RELEASED:
		take_release(reading, thread, event->address);
		break;
	case HEAP_KEPT:
		if (thread->last_released.address != event->address)
			break;
		add_block(reading, process, thread->last_released);
		*temporaries_of(reading, &thread->last_released) -= thread->was_temporary;
		thread->last_released.address = thread->was_temporary = 0;
		break;
	case HEAP_MOVED:
		if (!remove_block(reading, process, thread->last_allocated, &block))
			break;
		block.address = thread->last_allocated = event->address;
		add_block(reading, process, block);
		break;
	case HEAP_MISSED:
		reading->profile->missed_count++;
		break;
	case HEAP_OPS:
		free(thread->stacks.items);
		thread->stacks.items = NULL;
		if (--process->unended_tasks == 0)
			await_end(reading, process);
		return !reading->failed;
	}
	note_size(reading, process, event->time);
	return !reading->failed;
}

/* Tasks come in order of their start. A pid may be used again, and its first task then is too. */
static bool find_processes(struct heap_reading *reading)
{
	const struct view *view = reading->profile->view;
	const struct trace *trace = view_trace(view);
	struct map positions = { 0 };
	size_t count = 0;
	bool is_fine = true;

	FOR_EACH(task, trace_tasks(trace)) {
		const struct task_record *record = &task->record;
		const uint32_t index = (uint32_t)(task - trace_tasks(trace)->items);
		const uint64_t key = (uint64_t)record->image << 32 | (uint32_t)record->pid;
		uint64_t position = map_get(&positions, key);

		if (!position || (record->pid == record->tid &&
		                  reading->processes[position - 1].end < record->start)) {
			reading->processes[count].last.task = index;
			is_fine &= map_set(&positions, key, position = ++count);
		}

		struct process_heap *process = &reading->processes[position - 1];
		process->end = MAX(process->end, task->has_ended ? record->end : UINT64_MAX);
		reading->profile->process_count +=
			task->heap_blocks.count && !process->unended_tasks;
		process->unended_tasks += task->heap_blocks.count > 0;
		reading->threads[index] =
			(struct thread_heap){ process, .is_shown = view_shows_task(view, task) };
	}
	map_free(&positions);
	return is_fine;
}

static bool read_tallies(struct heap_profile *profile)
{
	struct trace *trace = view_trace(profile->view);
	const struct view_settings *settings = view_settings(profile->view);
	const size_t task_count = trace_tasks(trace)->count;
	const struct trace_times times = trace_times(trace);
	struct heap_reading reading = {
		profile,
		calloc(task_count + 1, sizeof(*reading.threads)),
		calloc(task_count + 1, sizeof(*reading.processes)),
		.from = settings->from,
		.to = settings->to ? settings->to : UINT64_MAX,
	};
	const uint64_t first = MAX(reading.from, times.first), last = MIN(reading.to, times.last);

	reading.stretch = (last - MIN(first, last)) / CURVE_STRETCHES + 1;

	const bool is_read = reading.threads && reading.processes &&
	                     ARRAY_EXTEND(&profile->tallies, UNCOUNTED + 1) &&
	                     find_processes(&reading) &&
	                     read_heap_events(trace, take_event, &reading);
	if (is_read)
		end_processes_before(&reading, UINT64_MAX);
	FOR_EACH(tally, &profile->tallies)
		catch_up_with_peak(&reading, tally);
	for (size_t i = 0; reading.threads && reading.processes && i < task_count; i++) {
		free(reading.threads[i].stacks.items);
		free(reading.processes[i].blocks.slots);
	}
	free(reading.threads);
	free(reading.processes);
	free(reading.ending.items);
	map_free(&reading.frame_positions);
	map_free(&reading.tally_positions);
	map_free(&profile->stacks.positions);
	if (profile->tallies.count)
		profile->tallies.items[UNCOUNTED] = (struct heap_tally){ 0 };
	return is_read && !reading.failed;
}

int heap_profile_read(struct view *view, struct heap_profile *profile, struct error *error)
{
	*profile = (struct heap_profile){ .view = view };
	if (check_has_heap(view_trace(view), error) < 0)
		return -1;
	return read_tallies(profile) && find_heap_paths(profile) ? 0 : fail_memory(error);
}

void heap_profile_free(struct heap_profile *profile)
{
	path_table_free(&profile->stacks);
	path_table_free(&profile->paths);
	free(profile->frames.items);
	free(profile->stack_paths);
	free(profile->tallies.items);
	free(profile->curve.items);
}
