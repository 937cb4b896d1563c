/* Getting into the interpreter: as it starts, as a thread starts, and in a process that is running.
 */
#pragma once

#include "python_api.h"

/* At the entry of _PyEval_EvalFrameDefault(), whose caller holds the GIL. */
void python_at_evaluator(void *thread_state, void *frame, bool is_throwing, uintptr_t slot);

/* The calling thread may be anywhere, and may hold the GIL or not. */
void python_attach(void);
