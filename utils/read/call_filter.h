/* Applies a view's filters to the events of one task. */
#pragma once

#include "format/call_stack.h"
#include "read/event.h"
#include "read/view.h"

struct call_filter *call_filter_create(const struct view *view);
void call_filter_free(struct call_filter *call_filter);

/* Has observe() called for each call whose triggers fire. Tracing then counts as on throughout. */
void call_filter_observe_triggers(struct call_filter *call_filter,
                                  bool (*observe)(void *context, const struct event *entry,
                                                  uint32_t actions),
                                  void *context);

/*
 * Replaces the contents of `out`. Its values stay valid until the next call. False when memory runs
 * out.
 */
bool call_filter_pass(struct call_filter *call_filter, const event_list *in, event_list *out);

/*
 * After a pass, given the calls that are then open: appends the entries of those that have already
 * run long enough, and gives the time of the oldest entry that is still held back.
 */
bool call_filter_catch_up(struct call_filter *call_filter, const struct call_stack *running,
                          uint64_t now, uint64_t *held_since, event_list *out);
