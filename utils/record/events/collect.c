/* From the kernel's records to moments. */
#include <stdio.h>

#include "base/text.h"
#include "record/recorder.h"

struct collection {
	struct recorder *recorder;
	int64_t skew; /* the calls' times come from the cycle counter, and the kernel's must fit
	                 them */
	bool has_skew;
};

/* Returns whether a time off the CPU has ended, and is sure to have been just one. */
static bool take_switch(const struct perf *perf, struct timeline *timeline,
                        const struct perf_record *record, struct moment *moment)
{
	struct moment off = timeline->off;

	timeline->off = (struct moment){ 0 };
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		timeline->off = *moment;
		timeline->off.kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
		                             ? MOMENT_PREEMPTED
		                             : MOMENT_BLOCKED;
		return false;
	}
	off.end = MAX(moment->end, off.start);
	off.cpu = record->cpu;
	*moment = off;
	return off.start && (off.end <= perf->lost_from || off.start > perf->lost_until);
}

static char *name_as_data(const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_put_text(&text, "comm=\"");
	put_quoted(&text, name, strlen(name), '"');
	buffer_put_byte(&text, '"');
	return buffer_take_text(&text);
}

/* The thread that a record is about need not be the one that ran. */
static pid_t take_subject(const struct perf_record *record, struct bytes *body)
{
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		bytes_take(body, 2 * sizeof(pid_t));
	else if (record->type == PERF_RECORD_COMM)
		bytes_take(body, sizeof(pid_t));
	else
		return record->tid;
	return (pid_t)bytes_fixed(body, sizeof(pid_t));
}

static bool make_moment(struct recorder *recorder, struct timeline *timeline,
                        const struct perf_record *record, struct bytes body, struct moment *moment)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
		return take_switch(&recorder->events.perf, timeline, record, moment);
	case PERF_RECORD_SAMPLE:
		return take_sample(recorder, timeline, body, moment);
	case PERF_RECORD_COMM:
		moment->kind = MOMENT_NAME;
		snprintf(timeline->name, sizeof(timeline->name), "%s", bytes_string(&body));
		moment->text = name_as_data(timeline->name);
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			timeline->name[0] = '\0';
		return true;
	default:
		moment->kind = record->type == PERF_RECORD_FORK ? MOMENT_NEW : MOMENT_EXIT;
		return record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
	}
}

static void take_record(void *context, const struct perf_record *record)
{
	struct collection *collection = context;
	struct recorder *recorder = collection->recorder;
	struct timelines *timelines = &recorder->events.timelines;
	struct bytes body = record->body;
	struct timeline *timeline = timeline_of(timelines, take_subject(record, &body));

	if (!collection->has_skew)
		*collection = (struct collection){ recorder, clock_skew(&recorder->clock), true };

	uint64_t time = record->time + (uint64_t)collection->skew;
	struct moment moment = { .start = time, .end = time, .cpu_before = record->cpu };
	recorder->is_out_of_memory |=
		!timeline || (make_moment(recorder, timeline, record, body, &moment) &&
	                      !timeline_add(timelines, timeline, moment));
}

void events_collect(struct recorder *recorder)
{
	if (recorder->events.perf.buffers.count)
		perf_collect(&recorder->events.perf, clock_now(&recorder->clock), take_record,
		             &(struct collection){ .recorder = recorder });
}
