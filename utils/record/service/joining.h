/*
 * The processes that are on their way into an attached recording, each with the helper process that
 * puts its hooks in. The recorder goes on serving the others meanwhile. injection.c takes what the
 * helpers say, and attach.c chooses the processes.
 */
#pragma once

#include "process/inject_running.h"
#include "process/pid_namespace.h"
#include "record/service/plan_file.h"

#define HELPER_WAS_KILLED "the process that attaches to %d was killed"

struct recorder;

enum joining_stage {
	JOINING_IS_DUE,      /* nothing is known of it yet */
	JOINING_IS_PREPARED, /* its target is open, and its modules are planned */
	JOINING_GETS_RUNTIME,
	JOINING_GETS_HOOKS,
	JOINING_IS_OVER, /* it remains until its helper has been reaped */
};

struct joining {
	pid_t pid;
	enum joining_stage stage;
	bool follows_exec; /* then only the helper opens the target */
	unsigned try_count;
	uint64_t not_before, deadline;
	struct target target;
	struct image *image;
	bool has_ring;  /* and so the task table owns the image */
	uint32_t token; /* of the image, or 0 */
	pid_t helper;
	int channel;
	uint64_t start; /* of the calls that are open */
};

/* What a joining leaves behind, for the rings of its process and of that one's forked children. */
struct attached_image {
	struct pid_namespace ids;
	ARRAY(struct stack_bounds) stacks; /* of the threads that ran at the attach */
};

struct attachment {
	ARRAY(struct joining *) joinings;
	ARRAY(struct attached_image) images; /* by token, less 1 */
	pid_list first_pids; /* those known at the start; later ones inherit the kernel's events */
	pid_list newcomers;  /* have got their hooks since attach.c last looked */
	size_t joined_count; /* without those that have come by an exec */
	bool has_failure;    /* which is in the recorder's error, while no process has joined */
	bool may_be_sandboxed; /* as in the arena */
	int arena_file;
	struct plan_file plans;
};

void attachment_free(struct attachment *attachment);

/* These return NULL if there is none. */
struct joining *joining_of_image(const struct attachment *attachment, uint32_t token);
struct attached_image *attached_image(const struct attachment *attachment, uint32_t token);

static inline bool has_helper(const struct joining *joining)
{
	return joining->stage == JOINING_GETS_RUNTIME || joining->stage == JOINING_GETS_HOOKS;
}

/* Whether a helper may have stopped threads of the process, so that nobody else can. */
bool is_held_by_helper(const struct attachment *attachment, pid_t pid);

/* NULL if memory has run out. */
struct joining *joining_add(struct recorder *recorder, pid_t pid);

/* Starts the helper of one that is prepared. */
void joining_start(struct recorder *recorder, struct joining *joining);

/* The thread waits to call exec. Returns whether its new program will be attached to. */
bool joining_follow_exec(struct recorder *recorder, pid_t pid, pid_t tid);

/* Waits for the helper's next message. The helper's death counts as MESSAGE_FAILED. */
struct message joining_receive(const struct joining *joining, struct buffer *body);

void joining_finish(struct joining *joining);

/* Tells the user why, unless the process has ended or gets another try. */
void joining_fail(struct recorder *recorder, struct joining *joining, const char *reason,
                  bool may_pass);

/* Forgets those that are over. */
void joinings_sweep(struct attachment *attachment);

/* Waits until the helpers have let go of their processes. The arena must be closed. */
void joinings_end(struct recorder *recorder);
