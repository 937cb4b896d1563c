/* Questions to the recorder, through the calling thread's ring. */
#pragma once

#include "thread.h"

/* Holds signals back, so that no handler can use the mailbox meanwhile. */
struct conversation {
	struct mailbox *mailbox; /* NULL if there is no recorder to talk to */
	uint64_t signal_mask;
	uint64_t started;
};

void conversation_begin(struct conversation *talk);

/* Returns the result, or 0 if the recorder is gone. `text` may be NULL. */
uint64_t ask(struct conversation *talk, enum request request, uint64_t first, uint64_t second,
             const char *text);

/* The time that it all took is charged to no function. */
void conversation_end(struct conversation *talk);
