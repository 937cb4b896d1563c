/* The processes that may run JIT code, from their discovery to their end. */
#include "record/jit/jit.h"

#include "record/events/sample_place.h"
#include "record/jit/jit_private.h"

#define TEND_INTERVAL (20 * MILLISECOND)
#define LONGEST_SEARCH_INTERVAL SECOND
#define MAX_UNWRITTEN (2 * SECOND)
#define WORTH_A_WARNING (30 * MILLISECOND)

enum {
	NOTABLE_PERCENT = 10
};

static void flush_threads(struct jit *jit, struct jit_process *process, uint64_t older_than)
{
	FOR_EACH(thread, &process->threads)
		flush_stacks(thread, jit->recorder->trace, older_than);
}

static void process_free(struct jit_process *process)
{
	FOR_EACH(thread, &process->threads)
		stack_writer_free(thread);
	free(process->threads.items);
	free(process->late.items);
	map_free(&process->thread_positions);
	map_free(&process->late_numbers);
	jit_files_free(&process->files);
	free(process);
}

/* A JVM writes its names only as it exits. */
static void end_process(struct jit *jit, struct jit_process *process)
{
	find_jit_files(&process->files);
	read_new_names(jit, process);
	flush_threads(jit, process, UINT64_MAX);
	if (process->files.descriptor < 0 || !process->is_watched) {
		jit->nameless_time += process->nameless_time;
		jit->has_nameless_jvm |= process->is_jvm;
	}
	process_free(process);
}

static bool has_jvm(const struct image *image)
{
	FOR_EACH(load, &image->loads)
		if (equals(file_name(load->module->file->path), "libjvm.so"))
			return true;
	return false;
}

/* Adds the task's process if it is new, or has begun another program. NULL if memory runs out. */
static struct jit_process *process_of_task(struct jit *jit, const struct task *task)
{
	const uint64_t position = map_get(&jit->positions, (uint32_t)task->owner.pid);
	struct jit_process *known = position ? jit->processes.items[position - 1] : NULL;

	if (known && known->token == task->owner.process)
		return known;

	struct jit_process *process = calloc(1, sizeof(*process));
	if (!process || !ARRAY_RESERVE(&jit->processes, jit->processes.count + 1) ||
	    (!known &&
	     !map_set(&jit->positions, (uint32_t)task->owner.pid, jit->processes.count + 1))) {
		free(process);
		return NULL;
	}
	process->token = task->owner.process;
	process->image = task->consumer.image;
	process->is_watched =
		jit->recorder->settings->names_jit_code || (known && known->is_watched);
	process->search_interval = TEND_INTERVAL;
	if (known)
		end_process(jit, known);
	jit_files_init(&process->files, task->owner.pid, jit->recorder->settings->names_jit_code,
	               &jit->recorder->diagnostics);
	return jit->processes.items[known ? position - 1 : jit->processes.count++] = process;
}

static bool will_name_code(const struct jit_process *process)
{
	static const char *const places[] = { "cmdline", "environ" };
	static const char flag[] = "+DumpPerfMapAtExit";
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; process->is_jvm && i < COUNT_OF(places); i++)
		if (read_proc_file(&text, process->files.pid, places[i]) &&
		    memmem(buffer_text(&text), text.size, flag, strlen(flag)))
			return true;
	return false;
}

/* The files of most processes never appear, so the search becomes rarer. */
static void search_files(struct jit *jit, struct jit_process *process)
{
	pid_list tids = { 0 };

	process->search_time = jit->now + process->search_interval;
	process->search_interval = MIN(process->search_interval * 3 / 2, LONGEST_SEARCH_INTERVAL);
	process->is_jvm = has_jvm(process->image);
	find_jit_files(&process->files);
	if (process->is_watched || (process->files.descriptor < 0 && !will_name_code(process)))
		return;
	process->is_watched = true;
	list_threads(&tids, process->files.pid);
	watch_stacks(jit, &tids);
	free(tids.items);
}

void jit_start(struct recorder *recorder, const pid_list *tids, const char *refusal)
{
	if (!recorder->jit && (recorder->jit = calloc(1, sizeof(*recorder->jit)))) {
		recorder->jit->recorder = recorder;
		recorder->jit->functions.planner = &recorder->planner;
	}
	if (!recorder->jit || !recorder->settings->names_jit_code)
		return;
	if (refusal)
		diagnostics_warn(&recorder->diagnostics, NO_JIT_SAMPLES "%s", refusal);
	else
		watch_stacks(recorder->jit, tids);
}

void jit_note_sample(struct recorder *recorder, const struct task *task, uint64_t period)
{
	struct jit_process *process = recorder->jit ? process_of_task(recorder->jit, task) : NULL;

	if (!process)
		return;
	if (!process->nameless_time) {
		process->search_time = recorder->jit->tend_time = 0;
		process->search_interval = TEND_INTERVAL;
	}
	process->nameless_time += period;
}

static void take_record(void *context, const struct perf_record *record)
{
	struct jit *jit = context;
	struct task *task =
		record->type == PERF_RECORD_SAMPLE ? sampled_task(jit->recorder, record) : NULL;
	struct jit_process *process = task ? process_of_task(jit, task) : NULL;

	if (!process)
		return;
	/* It may have inherited the events. */
	process->is_watched = true;
	if (!jit->has_skew)
		jit->skew = clock_skew(&jit->recorder->clock);
	jit->has_skew = true;
	if (jit->now >= process->search_time)
		search_files(jit, process);
	take_stack(jit, process, task, record);
}

/* A new process waits for its first plan, so /proc still knows it, however short its run. */
static void add_new_processes(struct jit *jit)
{
	const struct task_table *tasks = &jit->recorder->tasks;

	if (jit->last_task_id == tasks->last_task_id)
		return;
	FOR_EACH(task, &tasks->all)
		if ((*task)->consumer.record.id > jit->last_task_id && !(*task)->has_execed &&
		    !(*task)->owner.foreign_ids)
			process_of_task(jit, *task);
	jit->last_task_id = tasks->last_task_id;
}

static void tend_processes(struct jit *jit)
{
	size_t kept = 0;

	jit->tend_time = jit->now + TEND_INTERVAL;
	map_free(&jit->positions);
	FOR_EACH(entry, &jit->processes) {
		struct jit_process *process = *entry;
		const pid_t pid = process->files.pid;

		if (!task_with_ids(jit->recorder, pid, 0) ||
		    !map_set(&jit->positions, (uint32_t)pid, kept + 1)) {
			end_process(jit, process);
			continue;
		}
		if (jit->now >= process->search_time)
			search_files(jit, process);
		flush_threads(jit, process, jit->now - MAX_UNWRITTEN);
		jit->processes.items[kept++] = process;
	}
	jit->processes.count = kept;
}

void jit_collect(struct recorder *recorder, uint64_t now)
{
	struct jit *jit = recorder->jit;

	if (!jit)
		return;
	jit->now = now;
	jit->has_skew = false;
	perf_collect(&jit->perf, now, take_record, jit);
	if (recorder->settings->names_jit_code)
		add_new_processes(jit);
	if (jit->processes.count && now >= jit->tend_time && recorder->phase == PHASE_RECORDING)
		tend_processes(jit);
}

void jit_flush(struct recorder *recorder)
{
	if (!recorder->jit)
		return;
	FOR_EACH(process, &recorder->jit->processes) {
		read_new_names(recorder->jit, *process);
		flush_threads(recorder->jit, *process, UINT64_MAX);
	}
}

void jit_stop_sampling(struct recorder *recorder)
{
	jit_flush(recorder);
	if (recorder->jit)
		perf_close(&recorder->jit->perf);
}

static const char *cure_for_nameless(const struct jit *jit)
{
	if (is_attached(jit->recorder))
		return "start node or java with the flags that 'tracery record --jit' gives them";
	if (!jit->recorder->settings->names_jit_code)
		return "record with --jit to see the functions of node and java";
	return jit->has_nameless_jvm
	               ? "java names its code only from version 17, as it exits in good "
	                 "order, and only if the flags of --jit reach it"
	               : "its compiler has written no perf map and no jitdump file";
}

static void warn_of_missing_frames(const struct jit *jit)
{
	struct diagnostics *diagnostics = &jit->recorder->diagnostics;
	const struct sample_totals *totals = &jit->recorder->consumers.samples;
	const uint64_t percent = 100 * jit->nameless_time / MAX(totals->all - totals->in_hooks, 1);

	if (jit->nameless_time >= WORTH_A_WARNING && percent >= NOTABLE_PERCENT)
		diagnostics_warn(
			diagnostics,
			"%u%% of the time on the CPU was in JIT code that has no names, and "
			"counts for its native callers; %s",
			(unsigned)MIN(percent, 100), cure_for_nameless(jit));
	if (jit->taskless_time >= WORTH_A_WARNING)
		diagnostics_warn(
			diagnostics,
			"some JIT frames are missing, from threads that met no hook; hook one "
			"of their native functions with -P");
	if (jit->perf.lost_until || jit->perf.lost_count)
		diagnostics_warn(diagnostics,
		                 "some samples of JIT frames are missing, since the "
		                 "recorder was held up; their time went to other frames");
}

void jit_conclude(struct recorder *recorder)
{
	struct jit *jit = recorder->jit;

	if (!jit)
		return;
	FOR_EACH(process, &jit->processes)
		end_process(jit, *process);
	jit->processes.count = 0;
	warn_of_missing_frames(jit);
}

bool jit_has_frames(const struct recorder *recorder)
{
	return recorder->jit && recorder->jit->functions.ids.table.count;
}

void jit_free(struct recorder *recorder)
{
	struct jit *jit = recorder->jit;

	if (!jit)
		return;
	FOR_EACH(process, &jit->processes)
		process_free(*process);
	free(jit->processes.items);
	free(jit->sample.frames.items);
	map_free(&jit->positions);
	jit_functions_free(&jit->functions);
	perf_close(&jit->perf);
	free(jit);
}
