/*
 * What the hooks add to the times of a trace, as the recorder measured it, and reading without it.
 */
#pragma once

#include "read/cursor.h"

typedef bool (*batch_taker)(void *context, unsigned worker, const struct batch *batch);

/*
 * As read_in_parallel(), with the cost taken out of each exit's `total` and `self`: that of calls
 * which the view's filters hide too. Fails if the trace does not have it. A trace with untimed
 * calls is read as it is, since the recorder has taken their hooks' time out.
 */
int read_compensated(const struct view *view, batch_taker take, void *context, struct error *error);
