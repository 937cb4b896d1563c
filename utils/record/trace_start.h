/* The trace is created only once it is known that there is something to record. */
#pragma once

struct image;
struct recorder;

/* Creates the trace, or refuses a program that has nothing to hook. */
void recorder_begin_trace(struct recorder *recorder, struct image *first);

/* Says at the end that neither the program nor its children had anything to hook. */
void tell_of_nothing_hooked(const struct recorder *recorder);
