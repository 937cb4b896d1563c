/* --keep-pid: the process that was started becomes the program, and the recorder stands aside. */
#pragma once

#include "record/launch.h"

/*
 * Returns only in a new process, the recorder, with its end of a channel for launch_in_place(); or
 * fails. If the recorder exits before that, the first process exits with 1.
 */
int step_aside(const struct launch *launch, const struct record_settings *settings,
               struct error *error);
int launch_in_place(const struct launch *launch, pid_t pid, int channel, struct error *error);

/*
 * The program's parent learns of its end before the trace is whole, and may go on to read that, or
 * to record anew. So the recorder marks the directory with the program's id, until it closes the
 * descriptor that this returns.
 */
int mark_pending_end(const char *directory, pid_t program);

/* For when the recording goes on, with the program's descendants. */
void unmark_pending_end(int descriptor);

/* Waits while the directory has the mark of a program that has ended. */
void await_pending_end(const char *directory);
