/* System calls as pseudo functions, with the arguments that tracefs lists for them. */
#pragma once

#include "consume/pseudo.h"
#include "kernel/kernel.h"

enum {
	MAX_SYSTEM_CALL_ARGUMENTS = 6
};

/* It is filled in before its function is. */
struct system_call_layout {
	_Atomic uint32_t function;
	uint8_t count, kinds[MAX_SYSTEM_CALL_ARGUMENTS];
};

/* A zeroed table is empty. */
struct system_calls {
	pthread_mutex_t lock;
	struct system_call_layout
		layouts[2][MAX_SYSTEM_CALLS + 1]; /* by TRACE_LOST_CALLERS, and number */
};

const struct system_call_layout *system_call_layout(struct system_calls *calls,
                                                    struct pseudo_functions *functions,
                                                    uint32_t number, bool has_lost_callers);

/* `name` is what the runtime has told of the call's descriptor or path, or "". */
void encode_system_call(struct buffer *out, const struct system_call_layout *layout,
                        struct bytes arguments, const char *name);
