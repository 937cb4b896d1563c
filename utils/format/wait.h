/* The system calls in which threads have waited, or have ended the waits of others. */
#pragma once

#include "base/common.h"
#include "base/map.h"
#include "protocol/wait.h"

/* The key of the info block that says whether the waits were recorded: "yes", or why not. */
#define WAITS_FACT "waits"

enum {
	MAX_WAITS_PER_BLOCK = 1 << 13,
	MAX_WAITS_SIZE = 4 << 20, /* of a block, unpacked */
	WAIT_PLACE_SHIFT = 4,
	OPERATION_BITS = 5,
};

/*
 * What is written to an object can be read from the one whose identity is its `peer`. A pipe, a
 * futex and an eventfd are their own peers.
 */
struct wait_object {
	uint64_t identity, peer; /* `peer` is 0 if it is not known */
	uint64_t number;  /* a futex's address, a local socket's peer's pid, or else a descriptor */
	const char *name; /* a mangled variable, a path, an address with its port, or "" */
	enum object_kind kind;
};

/* All the futexes of Python's global interpreter lock are one object, with this name. */
#define GIL_NAME "the GIL"

static inline bool is_gil(const struct wait_object *object)
{
	return object->kind == OBJECT_FUTEX && equals(object->name, GIL_NAME);
}

/* It is odd, and so never 0. */
static inline uint64_t identity_of(enum object_kind kind, uint64_t scope, uint64_t number)
{
	return mixed_hash(mixed_hash(mixed_hash(0, kind), scope), number) | 1;
}

/* Of the signals that are sent to a process. */
static inline uint64_t signals_identity(uint32_t pid)
{
	return identity_of(OBJECT_SIGNALS, 0, pid);
}

enum wait_flag {
	WAIT_UNFINISHED = 1 << 0,    /* it went on when its thread or the recording ended */
	WAIT_INTERRUPTED = 1 << 1,   /* by a signal's handler, a jump or a cancellation */
	WAIT_BEGAN_EARLIER = 1 << 2, /* than the recording */
	WAIT_FLAGS = (1 << 3) - 1,
};

/* One system call. Those of a thread never overlap. */
struct wait {
	uint64_t start, end;
	int64_t result;
	uint32_t
		place; /* the stack pointer, shifted: it tells a thread's places of waiting apart */
	uint32_t value;                /* see enum operation */
	uint32_t object, kernel_place; /* positions in a list of objects, plus 1; or 0 */
	int32_t thread; /* that was seen to hold the lock, or that the kernel says this call woke;
	                   or 0 */
	uint8_t operation, flags;
};

/*
 * Whether the futex that a thread sleeps on seems to be a lock, and no condition. The mutexes of
 * glibc and Rust mark that they have waiters with 2, Qt's with 3, and glibc's read-write locks with
 * either. Robust mutexes and Rust's read-write locks use the top bits. Rust parks a thread on -1.
 */
static inline bool expects_a_lock(const struct wait *wait)
{
	return wait->operation == OPERATION_FUTEX_LOCK ||
	       (wait->operation == OPERATION_FUTEX_WAIT &&
	        (wait->value == 2 || wait->value == 3 ||
	         (wait->value >> 30 && wait->value != UINT32_MAX)));
}

static inline uint64_t bytes_moved_by(const struct wait *wait)
{
	return wait->operation == OPERATION_READ || wait->operation == OPERATION_WRITE
	               ? (uint64_t)MAX(wait->result, 0)
	               : 0;
}
