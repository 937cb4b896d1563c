/* From the notes around a thread's system calls to its stored waits: see protocol/wait.h. */
#pragma once

#include "write/wait_writer.h"

struct consumer;
struct kernel_event;
struct ring_message;

struct open_wait {
	struct wait wait; /* its operation is 0 if there is none */
	uint64_t sp;
	struct call_words words;
	const char *kernel_place; /* of its longest sleep, or NULL */
	uint64_t longest_sleep;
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

/* The open wait learns whom the kernel's own record of it has woken. Appends its object's name. */
void join_system_call(struct consumer *consumer, const struct kernel_event *call,
                      struct buffer *name);

/* For a time in which the thread was blocked. */
void note_sleep(struct wait_log *log, const struct kernel_event *period);

/* The thread leaves its system call by a jump, or its notes are lost. */
void interrupt_wait(struct consumer *consumer, uint64_t time);

/* Stores what has ended. With a time, it also stores the open wait as unfinished up to then. */
void store_waits(struct consumer *consumer, uint64_t until);
void wait_log_free(struct wait_log *log);
