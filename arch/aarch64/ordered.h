/* The sites of functions that may become ordered. */
#pragma once

#include "code/arch.h"

/* After put_push(). It calls a hook of ordered.S, and the timed one if that refuses. */
void put_ordered_site(struct edit *edit, const struct hook_call *call);
