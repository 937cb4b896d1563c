/* The recorder's part in all that is no call: setting it up, and telling what is missing. */
#pragma once

#include "record/tasks.h"

/* Whether a program is worth recording even if it has no function to hook. */
bool events_are_wanted(const struct recorder *recorder);

/* Whether the kernel's events are worth what it costs to see some calls that the filter drops. */
bool events_need_filtered_roots(const struct recorder *recorder);

/* Call it once the trace is there. Threads that `pid` starts meanwhile may be missed. */
void events_start(struct recorder *recorder, const pid_list *pids);

/* The filter has changed, or now has work to do. */
void recorder_filter_anew(struct recorder *recorder);

/* Before a module's plan is handed out. */
void events_note_module(struct recorder *recorder, const struct module *module);

void events_begin_task(struct task *task);
void events_end_task(struct task *task);

/* Warns of what is missing. */
void events_conclude(struct recorder *recorder);
