/*
 * Up to 3.11, the calls come from each thread's profile function. The program's own is called from
 * ours, and its object stays in place, so sys.getprofile() tells nothing of us.
 */
#pragma once

#include "python_api.h"

/* For the calling thread's state. */
void python_profile_thread(void *thread_state);

/* For all that have no profile function. The others follow when they next enter the evaluator. */
void python_profile_all(void);

/* The program is about to set a profile function. Returns the one to set in its place. */
uintptr_t python_profile_replace(void *thread_state, uintptr_t function, struct py_object *object);
