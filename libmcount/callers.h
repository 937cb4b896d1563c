/* What a return address tells of a call: who has made it, and whether its end will show there. */
#pragma once

#include "protocol/hook_state.h"
#include "system.h"

struct caller {
	uint32_t kind;       /* one of the CALLER_ values of event.h */
	uint32_t return_bit; /* RETURN_IS_IF_AWAITED, RETURN_IS_UNHOOKED or 0 */
};

extern uint32_t known_callers[];

/* The hooks in assembly read what this remembers in that table. */
struct caller caller_at(uintptr_t return_address);

/* Calls from there must come to C every time. */
void callers_distrust(uintptr_t return_address);

/* Forgets all, if the resident's revision has changed. */
void callers_review(void);
