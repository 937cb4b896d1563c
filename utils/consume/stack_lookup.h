/*
 * Which stack is a stack pointer on? Bounds are known for each thread's own, and from makecontext.
 * Of those that they allow, it is the stack with the nearest open call, unless none is near and
 * nothing says that the caller is one of them: then it is a new one.
 */
#pragma once

#include "consume/fibers.h"

/* These make the thread run the stack that `sp` is on. They return how many of its frames are
 * callers. */
size_t find_stack(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time);

/* Whether find_stack() would keep a thread on its own stack, in a process with no fibers so far. */
bool stays_at_home(const struct nest *nest, uint64_t sp, enum arrival arrival);

/* The innermost frame that an exit can belong to, or 0 if there is none anywhere. `function` may be
 * 0. */
size_t find_frame(struct nest *nest, uint64_t sp, uint32_t function, uint64_t time);
