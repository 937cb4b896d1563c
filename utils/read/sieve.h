/* Applies a view's filters to the events of one task. */
#pragma once

#include "format/call_stack.h"
#include "read/event.h"
#include "read/view.h"

struct sieve *sieve_create(const struct view *view);
void sieve_free(struct sieve *sieve);

/* Has observe() called for each call whose triggers fire. Tracing then counts as on throughout. */
void sieve_observe_triggers(struct sieve *sieve,
                            bool (*observe)(void *context, const struct event *entry,
                                            uint32_t actions),
                            void *context);

/* Replaces the contents of `out`. Its values stay valid until the next call. False when memory runs
 * out. */
bool sieve_pass(struct sieve *sieve, const event_list *in, event_list *out);

/*
 * After a pass, given the calls that are then open: appends the entries of those that have already
 * run long enough, and gives the time of the oldest entry that is still held back.
 */
bool sieve_catch_up(struct sieve *sieve, const struct call_stack *running, uint64_t now,
                    uint64_t *held_since, event_list *out);
