/* From the notes around a thread's system calls to its stored waits: see protocol/wait.h. */
#pragma once

#include "write/wait_writer.h"

struct consumer;
struct ring_message;

struct open_wait {
	struct wait wait; /* its operation is 0 if there is none */
	uint64_t sp;
	struct call_words words;
};

struct wait_log {
	struct open_wait open, interrupted;
	uint64_t last_end;
	struct buffer name; /* of the open one's object */
	struct wait_writer writer;
};

/* Takes one of the three notes. False if it makes no sense. */
bool take_wait_note(struct consumer *consumer, struct ring_message *note);

/* For a thread that was in this system call when the recording began. */
void begin_earlier_wait(struct consumer *consumer, uint64_t sp, const struct call_words *words,
                        uint64_t time);

/* The thread leaves its system call by a jump, or its notes are lost. */
void interrupt_wait(struct consumer *consumer, uint64_t time);

/* Stores what has ended. With a time, it also stores the open wait as unfinished up to then. */
void store_waits(struct consumer *consumer, uint64_t until);
void wait_log_free(struct wait_log *log);
