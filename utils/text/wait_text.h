/* Waits, their objects and their threads, in words. All of it is printable. */
#pragma once

#include "analysis/wait_causes.h"
#include "read/view.h"

/* A variable, or else its address. */
void put_variable(struct buffer *out, const struct view *view, const char *mangled,
                  uint64_t address);

/* A variable, a path, an address with its port, or a system call; nothing if it has no name. */
void put_object_name(struct buffer *out, const struct view *view, const struct wait_object *object);

/* `thread 12 "worker"`, and its process if that is not the one of the task `beside`. */
void put_thread(struct buffer *out, const struct view *view, uint32_t task, uint64_t time,
                uint32_t beside);

/* Stands for one wait, or for several that are alike. */
struct wait_phrase {
	uint32_t task;
	const struct wait *wait;
	uint64_t count, bytes;
	bool has_several_objects;
};

/* "waited for the lock ledger", "slept 3 times", "waited to read 12 bytes from a pipe". */
void put_wait(struct buffer *out, const struct view *view, const struct wait_causes *causes,
              const struct wait_phrase *phrase);

/* What the waker did: "released it", "wrote to it", "ended". */
const char *waker_action(const struct waker *waker, enum wait_cause cause);

/* One word, for scripts. */
const char *operation_name(enum operation operation);
