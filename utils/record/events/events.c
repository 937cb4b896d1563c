#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/text.h"
#include "record/recorder.h"

enum {
	SWITCH_BUFFERS = 2 << 20, /* for all CPUs: each page of it takes time at the start */
	FEWEST_SHARES = 8,
};

typedef ARRAY(pid_t) tid_list;

static void list_threads(tid_list *tids, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *folder = opendir(path);
	(void)ARRAY_PUSH(tids, pid);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && tid != pid)
			(void)ARRAY_PUSH(tids, tid);
	}
	if (folder)
		closedir(folder);
}

/* Returns an errno, or 0. */
static int watch_threads(struct perf *perf, struct perf_event_attr attributes, const tid_list *tids)
{
	FOR_EACH(tid, tids)
		if (perf_watch(perf, attributes, *tid) < 0 && errno != ESRCH)
			return errno;
	return 0;
}

static void watch_scheduler(struct recorder *recorder, const tid_list *tids)
{
	const struct event_settings *settings = &recorder->settings->events;
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
		                              .config = PERF_COUNT_SW_DUMMY,
		                              .exclude_kernel = true,
		                              .exclude_hv = true,
		                              .context_switch = !settings->omits_switches,
		                              .task = true,
		                              .comm = true };
	int cause = settings->omits_defaults
	                    ? 0
	                    : watch_threads(&recorder->events.perf, attributes, tids);
	AUTO_BUFFER struct buffer fact = { 0 };

	if (settings->omits_switches)
		buffer_put_text(&fact, "left out by --no-sched, --no-event, -C or -L; record again "
		                       "without these");
	else if (cause)
		put_perf_refusal(&fact, cause, 2);
	else
		buffer_put_text(&fact, "yes");
	if (cause)
		perf_close(&recorder->events.perf);
	write_info(recorder->trace, (const char *[]){ OFF_CPU_FACT, buffer_text(&fact) }, 1);
}

void events_start(struct recorder *recorder, pid_t pid)
{
	struct events *events = &recorder->events;
	tid_list tids = { 0 };
	struct rlimit limit;

	events->functions.planner = &recorder->planner;
	events->perf =
		(struct perf){ recorder->settings->clock,
		               .wanted_size =
		                       recorder->settings->events.kernel_buffer
		                               ? recorder->settings->events.kernel_buffer
		                               : SWITCH_BUFFERS / (size_t)MAX(get_nprocs_conf(),
		                                                              FEWEST_SHARES) };
	/* The program has its own limit by now. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	list_threads(&tids, pid);
	watch_scheduler(recorder, &tids);
	free(tids.items);
}

void events_free(struct events *events)
{
	perf_close(&events->perf);
	timelines_free(&events->timelines);
	pseudo_functions_free(&events->functions);
}

/* Returns whether a time off the CPU has ended, and is sure to have been just one. */
static bool take_switch(const struct perf *perf, struct timeline *timeline,
                        const struct perf_record *record, struct moment *moment)
{
	*moment = timeline->off;
	timeline->off = (struct moment){ 0 };
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		timeline->off.start = record->time;
		timeline->off.cpu_before = record->cpu;
		timeline->off.kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
		                             ? MOMENT_PREEMPTED
		                             : MOMENT_BLOCKED;
		return false;
	}
	moment->end = record->time;
	moment->cpu = record->cpu;
	return moment->start &&
	       (moment->end <= perf->lost_from || moment->start > perf->lost_until);
}

static char *name_as_data(const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_put_text(&text, "comm=\"");
	put_quoted(&text, name, strlen(name), '"');
	buffer_put_byte(&text, '"');
	return buffer_take_text(&text);
}

static void take_record(void *context, const struct perf_record *record)
{
	struct recorder *recorder = context;
	struct timelines *timelines = &recorder->events.timelines;
	struct moment moment = { .start = record->time,
		                 .end = record->time,
		                 .cpu_before = record->cpu };
	struct bytes body = record->body;
	pid_t tid = record->tid;

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		bytes_take(&body, 2 * sizeof(pid_t));
		tid = (pid_t)bytes_fixed(&body, sizeof(pid_t));
		moment.kind = record->type == PERF_RECORD_FORK ? MOMENT_NEW : MOMENT_EXIT;
	} else if (record->type == PERF_RECORD_COMM) {
		bytes_take(&body, sizeof(pid_t));
		tid = (pid_t)bytes_fixed(&body, sizeof(pid_t));
		moment.kind = MOMENT_NAME;
	} else if (record->type != PERF_RECORD_SWITCH) {
		return;
	}

	struct timeline *timeline = timeline_of(timelines, tid);
	if (!timeline) {
		recorder->is_out_of_memory = true;
		return;
	}
	if (record->type == PERF_RECORD_SWITCH &&
	    !take_switch(&recorder->events.perf, timeline, record, &moment))
		return;
	if (moment.kind == MOMENT_NAME)
		moment.text = name_as_data(bytes_string(&body));
	recorder->is_out_of_memory |= !timeline_add(timelines, timeline, moment);
}

void events_collect(struct recorder *recorder)
{
	if (recorder->events.perf.buffers.count)
		perf_collect(&recorder->events.perf, clock_now(&recorder->clock), take_record,
		             recorder);
}

void events_begin_task(struct task *task)
{
	struct events *events = &task->recorder->events;

	/* The kernel knows a thread of another PID namespace by another number. */
	if (!events->perf.buffers.count || task->owner.foreign_ids)
		return;

	/* A thread that has not been swept yet may have had the same tid. */
	struct timeline *timeline = timeline_of(&events->timelines, task->owner.tid);
	if (timeline && !timeline->has_task) {
		timeline->has_task = true;
		task->timeline = timeline;
	}
}

void events_end_task(struct task *task)
{
	struct recorder *recorder = task->recorder;
	uint64_t finish = recorder->arena.header->finish_ticks;

	if (!task->timeline)
		return;
	events_collect(recorder);
	store_last_moments(task, finish ? clock_time_of(&recorder->clock, finish) : UINT64_MAX);
}

void events_conclude(struct recorder *recorder)
{
	const struct perf *perf = &recorder->events.perf;
	char count[32] = "some";

	if (perf->lost_count)
		snprintf(count, sizeof(count), "at least %" PRIu64, perf->lost_count);
	if (perf->lost_count || perf->lost_until)
		recorder_warn(
			recorder,
			"%s of the kernel's records of context switches and events are missing, "
			"since they came too fast; raise --kernel-buffer, or try --rt-prio",
			count);
}

uint32_t event_tag(const struct recorder *recorder, uint32_t function, uint64_t time)
{
	(void)time;
	return function << TAG_ID_SHIFT | (recorder->arena.header->is_off ? TAG_WHILE_OFF : 0);
}
