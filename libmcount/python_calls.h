/*
 * The Python calls of a thread, whichever hook of the interpreter tells of them. All open ones are
 * on a stack, sent or not, since whether a library call is sent depends on those around it.
 */
#pragma once

#include "python_functions.h"

/* Where a call lies, for the rule of library calls. */
enum python_region {
	OUTSIDE_ALL_CODE,
	IN_OWN_CODE,
	IN_ROOT_LIBRARY, /* which no own code has called, as the start of a thread */
	IN_LIBRARY_CALL,
};

enum python_call_flag {
	CALL_HAS_RESUMED = 1 << 0, /* it has switched to its fiber */
	CALL_LENDS_FIBER = 1 << 1, /* to what it awaits */
	CALL_IS_PROFILED = 1 << 2, /* the program's own profile function has seen it begin */
};

struct python_call {
	const void *key;       /* its code, or its struct py_method */
	const void *generator; /* its frame, if it is one and was sent */
	uintptr_t sp;
	uintptr_t sent_sp; /* that of the innermost call on its fiber that was sent */
	uint32_t id;       /* 0 unless it was sent */
	uint32_t fiber;    /* 0 for the thread's own stack */
	uint16_t chain;    /* how many sent calls before it have the same `sent_sp` */
	uint8_t region, traits, flags;
};

struct python_thread {
	struct python_call *top, *last;
	uint64_t seal;             /* of the recording that they belong to */
	struct python_call *calls; /* the first is a dummy */
	size_t size;

	/* The last call of the evaluator, until its frame has begun. */
	struct {
		const void *frame, *code;
		uintptr_t slot;
	} evaluator;
};

extern __thread struct python_thread python_thread __attribute__((tls_model("initial-exec")));

enum python_entry {
	PYTHON_STARTS,
	PYTHON_STARTS_OR_RESUMES,
};

enum python_exit {
	PYTHON_RETURNS,
	PYTHON_YIELDS,
	PYTHON_RAISES,
};

/* For each new recording. */
void python_calls_forget(void);

/*
 * Each of these needs an active session. `frame` is NULL for the current one. A builtin is any
 * function that is written in C.
 */
void python_enter(struct py_object *code, void *frame, enum python_entry how);
void python_leave(const struct py_object *code, enum python_exit how, struct py_object *result);
void python_enter_builtin(const struct python_callee *callee, unsigned flags);

/* Returns the flags that it was entered with. */
unsigned python_leave_builtin(const struct py_method *method, enum python_exit how);

/* Whether no call of a builtin from this code, which is running, could ever be sent. */
bool python_hides_builtins_in(struct py_object *code);
