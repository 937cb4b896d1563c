/*
 * The fibers of Python's generators and coroutines. They run on their thread's own machine stack,
 * so no stack pointer tells them apart: the runtime says which one it resumes, and when that
 * yields.
 */
#pragma once

#include "consume/nest.h"

/* `word` is that of a NOTE_RESUME. leave_generator() undoes this. */
void resume_generator(struct nest *nest, uint64_t word, uint64_t sp, uint64_t time);

/* Ends the calls of the generators that the thread is running, with these flags. */
void end_running_generators(struct nest *nest, unsigned flags);

/* For the last thread of a process. */
void end_suspended_generators(struct nest *nest);
