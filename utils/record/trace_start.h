/* The trace is created only once it is known that there is something to record. */
#pragma once

struct image;
struct recorder;

#define HOW_TO_HOOK "build it with -pg or -finstrument-functions, or patch it as it is with -P ."

/* Creates the trace, or refuses a program that has nothing to hook. */
void recorder_begin_trace(struct recorder *recorder, const struct image *first);
