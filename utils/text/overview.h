/* A few lines on where a run's time went. */
#pragma once

#include "base/buffer.h"
#include "read/view.h"

/* Appends the functions that worked the most, and then those that waited the longest. */
int put_overview(struct buffer *out, struct view *view, struct error *error);
