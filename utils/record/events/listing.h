/* What --list-event prints. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * The SDT probes of a program, if one is named, and of its libraries; then the kernel's
 * tracepoints. `tell` is told of what cannot be listed.
 */
int list_events(struct buffer *out, const char *program, void (*tell)(const char *sentence),
                struct error *error);
