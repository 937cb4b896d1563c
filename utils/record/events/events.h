/* The recorder's state for all that is no call, and what the rest of it needs of this folder. */
#pragma once

#include "record/events/counter_samples.h"
#include "record/events/kernel.h"
#include "record/events/kernel_events.h"
#include "record/events/perf.h"
#include "record/events/pseudo.h"

struct recorder;

struct events {
	struct pseudo_functions functions;
	struct perf perf;
	struct kernel_queues kernel_queues;
	struct kernel_events kernel;
	struct buffer probe_data;
	size_t mark_names;
	bool has_tangled_zones;
	bool was_off; /* tracing, before these */
	switch_list switches;
};

/* A ring's event for this folder. */
struct ring_message {
	uint64_t sp;
	uint32_t tag;
	uint64_t time;
	struct bytes words;
};

/* Whether a program is worth recording even if it has no function to hook. */
bool events_are_wanted(const struct recorder *recorder);

/* Whether the kernel's events are worth what it costs to see some calls that the filter drops. */
bool events_need_filtered_roots(const struct recorder *recorder);

/* Call it once the trace is there. Threads that `pid` starts meanwhile may be missed. */
void events_start(struct recorder *recorder, pid_t pid);
void events_free(struct events *events);

/* Before a module's plan is handed out. */
void events_note_module(struct recorder *recorder, const struct module *module);

/* Puts what the kernel has told so far on the threads' kernel queues. */
void events_collect(struct recorder *recorder);

void events_begin_task(struct task *task);
void events_end_task(struct task *task);

/* Warns of what is missing. */
void events_conclude(struct recorder *recorder);

/* In prematch.c. Call filter_settle() after these. */
void events_prematch(struct recorder *recorder);
void events_prematch_probes(struct recorder *recorder, size_t first, size_t count);

/* In probe_events.c. */
void put_probe_name(struct buffer *out, const struct probe *probe);
bool take_probe(struct task *task, struct ring_message *note);
void warn_of_probes(struct recorder *recorder);

/* In notes.c. */

/* False if it makes no sense. */
bool events_take_note(struct task *task, struct ring_message *note);

/* The result of REQUEST_ZONE_TOGGLE. */
uint64_t answer_zone_toggle(struct task *task, uint32_t tag, const char *name);

/* Whoever changes the arena's `is_off` says so here. */
void events_note_toggle(struct events *events, bool is_off, uint64_t time);

/* `function` has TRACE_EVENT. `data` may be empty. */
void put_event(struct task *task, const struct ring_message *note, uint32_t function,
               struct buffer *data);

/* The tag for an entry of a pseudo function at this time. */
uint32_t event_tag(const struct recorder *recorder, uint32_t function, uint64_t time);
