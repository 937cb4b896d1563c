/* Draws an arrow from each wake-up to the end of the wait that it has ended. */
#pragma once

#include "export/timeline/timeline.h"

/* Leaves out the waits that are shorter than `shortest`. */
int write_arrows(struct view *view, uint64_t shortest, const struct timeline_format *format,
                 struct buffer *notes, struct error *error);
