/*
 * The memory that the recorder shares with every traced process: a header, the table of names,
 * then one ring per live thread.
 * It is a sparse System V segment, which needs no descriptor and no room in /dev/shm.
 * A buggy program can scribble on any of it, so both sides keep private copies of what they rely
 * on.
 */
#pragma once

#include <stdint.h>

#include "protocol/counting.h"
#include "protocol/event.h"
#include "protocol/name_table.h"
#include "protocol/ordering.h"
#include "protocol/rule.h"

/* "SEGMENT:SEAL", in hex. */
#define ARENA_VARIABLE "TRACERY_ARENA"

/* The name of the memfd that stands for the segment in a process that is attached to. */
#define ARENA_FILE_NAME "tracery"

enum {
	ARENA_VERSION = 5,
	ARENA_HEADER_SIZE = 320 << 10,
	MAX_RINGS = 16384,
	LARGE_RINGS = 8, /* later rings are a sixteenth of the size, to bound memory */
	MIN_RING_SIZE = 64 << 10,
	RING_HEADER_SIZE = 64 << 10,
	MAILBOX_SIZE = 60 << 10,
	MAX_SIGNAL = 64,
};

/* What the runtime could not record. */
enum loss {
	LOSS_NO_RING,        /* events of threads beyond the ring count */
	LOSS_UNKNOWN_SITE,   /* calls of a hook from code that no plan covers */
	LOSS_PATCH_REFUSED,  /* modules whose code could not be changed */
	LOSS_EXEC,           /* programs started where the runtime is out of reach */
	LOSS_NO_ANSWER,      /* requests that a thread gave up */
	LOSS_NO_ROOM,        /* modules that got no trampoline area */
	LOSS_STATIC_LOAD,    /* static programs that have loaded a library */
	LOSS_SANDBOX,        /* system calls of the runtime that a seccomp filter would not pass */
	LOSS_STRICT_SANDBOX, /* processes that have entered seccomp's strict mode */
	LOSS_PYTHON,         /* interpreters that had no room for a hook */
	LOSS_COUNT,
};

enum doorbell {
	DOORBELL_AWAKE,
	DOORBELL_RUNG,
	DOORBELL_SLEEPING,
	DOORBELL_DOZING, /* it will soon look by itself, so only what is urgent need wake it */
};

/* For how long a thread waits for a recorder whose pulse stands still. */
enum patience {
	ENDLESS_PATIENCE,
	SOME_PATIENCE,
	NO_PATIENCE,
};

/* How a thread keeps a signal handler from splitting an event. */
enum event_path {
	PATH_LIBCS_RSEQ,
	PATH_OWN_RSEQ,
	PATH_SWAPPING, /* see vacancy.h */
	PATH_BLOCKING, /* it blocks signals meanwhile */
	PATH_COUNT,
};

enum ring_state {
	RING_FREE,
	RING_CLAIMED, /* its owner is filling in the header */
	RING_READY,
	RING_ADOPTED, /* the recorder has seen it */
	RING_RESTING, /* the recorder seldom looks at it, until its owner makes it ready again */
};

enum toggle {
	TOGGLE_NOTHING,
	TOGGLE_ON,
	TOGGLE_OFF,
	TOGGLE_FINISH,
};

enum tracing_state {
	TRACING_ON,
	TRACING_OFF,
	TRACING_UNHOOKED, /* off, and the recorder has taken hooks out */
	TRACING_WANTED,   /* a thread waits until they are back, and it is on */
};

/* Once the rules have changed in mid-run, the runtime cannot know what an open call passes on. */
enum repatch_mode {
	NOT_REPATCHED,
	REPATCHED_PLAINLY,  /* it sends every call */
	REPATCHED_BY_RULES, /* the same, but it looks at conditions and triggers first */
};

enum {
	HOOK_COST_CALLS = 32
};

/* The ticks that so many calls add to their own times, and besides to their caller's. */
struct hook_cost {
	uint32_t inside, outside;
};

struct arena_settings {
	uint32_t ring_count;
	uint32_t ring_size;
	uint32_t use_cycle_counter; /* else ticks are nanoseconds of clock_id */
	int32_t clock_id;
	uint64_t vdso_clock_offset; /* of clock_gettime in the vDSO, or 0 */
	uint32_t max_string;
	uint32_t filters_on_entry;
	uint32_t sends_filtered_roots;          /* see is_filtered_root() */
	uint32_t never_waits;                   /* a full ring drops events instead */
	uint8_t signal_actions[MAX_SIGNAL + 1]; /* enum toggle */
	uint8_t reads_only_faults;
	uint8_t has_spare_cpu;     /* so the recorder can answer while a thread spins */
	uint8_t ordering;          /* an enum ordering_mode */
	uint8_t counters;          /* an enum counter_set */
	uint8_t records_waits;     /* see wait.h */
	uint8_t names_descriptors; /* before each such call, and not only after a slow one */
	uint8_t names_ptracer;     /* Yama would else keep the recorder out of an orphan */
};

/* For a thread that may not read the cycle counter, and must work its value out. */
struct counter_model {
	uint64_t ticks, time;
	uint64_t rate; /* ticks a nanosecond, times 2^32 */
};

/* A part of the runtime, which is at the same place in it in every process. */
struct runtime_code {
	uint64_t below_resident; /* from its start to the struct resident */
	uint64_t size;
};

struct arena {
	uint64_t cookie; /* tells this recording from a later one with the same segment id */
	uint32_t version;
	uint32_t recorder; /* robust futex: the kernel marks it when the recorder dies */
	struct arena_settings settings;
	struct scope root;      /* it changes when a -F first matches a function */
	uint64_t finish_ticks;  /* when the program asked for the recording to end, or 0 */
	uint32_t is_off;        /* futex: an enum tracing_state */
	uint32_t repatch_state; /* an enum repatch_mode */
	struct hook_cost hook_cost;
	uint32_t has_started; /* the first program has its hooks, and runs */
	uint32_t patience;    /* an enum patience */
	uint32_t paths;       /* a bit for each enum event_path that a thread has taken */
	uint32_t has_avoided_counter;
	uint32_t
		may_be_sandboxed; /* so the runtime makes no system call to describe a descriptor */
	uint32_t slow_call_ticks; /* a system call that takes so long is worth its file's name */
	uint32_t wants_snapshot;  /* for a thread that could not send NOTE_SNAPSHOT */
	uint32_t model_turn;      /* its lowest bit picks the model that is whole */
	struct counter_model models[2];
	struct runtime_code ordered_hooks; /* samples there count as in the trampolines */
	_Alignas(128) uint32_t doorbell;
	uint32_t pulse;       /* changes whenever the recorder has got some work done */
	uint32_t claims;      /* grows whenever a ring becomes ready */
	uint32_t wants_sweep; /* futex: a thread found no free ring and waits for a sweep */
	uint32_t next_token;  /* source of ids for images, processes and forks */
	uint64_t losses[LOSS_COUNT];
	uint64_t all_losses; /* grows first, so only a scribble makes it less than their sum */
	uint8_t ring_states[MAX_RINGS];
	_Alignas(128) struct levels levels;
};

struct ring_owner {
	int32_t pid, tid;
	int32_t parent_tid;
	uint32_t image;                 /* token of the program image: new at each exec */
	uint32_t process;               /* token of the address space: new at each fork and exec */
	uint32_t fork_token, fork_ring; /* where the parent's NOTE_FORK is, if there is one */
	uint32_t foreign_ids;           /* pid and tid belong to another PID namespace */
	uint64_t stack_low, stack_high;
	uint64_t guessed_around; /* if those bounds are a guess: an address in the stack */
	uint64_t ticks;
	uint64_t resident; /* the address of the runtime's struct resident */
	char name[16];
};

enum request {
	REQUEST_NONE,   /* also: the reply is there */
	REQUEST_MODULE, /* arguments: load bias, dynamic section; text: its name. Result: a handle
	                 */
	REQUEST_PLAN, /* arguments: handle, offset. Result: the plan's size; data: a piece of it */
	REQUEST_FUNCTION, /* argument: an address. Result: its id, with a struct plan_function as
	                     data */
	REQUEST_EXEC,     /* arguments: directory descriptor, enum loader_errand; text: path.
	                     Result: enum exec_method */
	REQUEST_EXEC_FAILED,
	REQUEST_SAMPLE, /* data: the counters of the read= action */
	/* Argument: the tag of a zone that is about to begin; text: its name. Result: 0 if that
	 * name never switches tracing, else 1 plus the enum toggle for this time. */
	REQUEST_ZONE_TOGGLE,
	/* Result: how many mappings there are besides the arena; data: their struct address_range.
	 */
	REQUEST_MAPPINGS,
	/* The new modules are hooked. Argument: how many struct trampoline_place the data has,
	 * after one that is unused. */
	REQUEST_TRAMPOLINES,
	/* Argument: a handle. Result: the plan's size, or 0; data: a struct shared_plan. */
	REQUEST_SHARED_PLAN,
	REQUEST_FRAME, /* argument: a return address. Result: 1; data: a struct frame_rule */
	REQUEST_PYTHON_FUNCTION, /* see python.h. Result: its id */
	REQUEST_REACHES, /* argument: the tag of an entry. Result: whether its actions apply */
	REQUEST_TAKEN = 0x7a6b0001,   /* the recorder works on it, so it cannot be withdrawn */
	REQUEST_REFUSED = 0x7a6b0002, /* the program has nothing to hook, and must not run */
};

enum exec_method {
	EXEC_UNTRACED,
	EXEC_PRELOAD, /* the data lists the libraries */
	EXEC_INJECT,  /* the recorder has attached, and will do it */
};

struct mailbox {
	uint32_t request; /* futex */
	uint32_t is_open; /* from before the first request until the NOTE_WAITED after the last */
	uint64_t arguments[2];
	uint64_t result;
	char data[MAILBOX_SIZE];
};

struct address_range {
	uint64_t start, end;
};

/* Where the runtime has mapped a module's trampoline area. */
struct trampoline_place {
	uint64_t handle, address;
};

enum {
	MAX_TRAMPOLINE_PLACES = MAILBOX_SIZE / sizeof(struct trampoline_place) - 1,
	MAX_RANGES = MAILBOX_SIZE / sizeof(struct address_range),
	GAP_SLOTS = 192,
};

/* The events that have come since the ring was full: see libmcount/gap.h. */
struct gap {
	uint64_t event_count, kept_count;
	uint64_t lost_sp; /* the highest of the exits that should have been kept, and found no room
	                   */
	uint64_t highest_exit, last_exit; /* their stack pointers */
	uint64_t busy_frame;
	uint64_t last_ticks;
	uint32_t slot_count, open_count;
	uint8_t open_starts[GAP_SLOTS];
	struct ring_event slots[GAP_SLOTS];
};

/* Positions count bytes, and wrap at 2^32. The events follow at RING_HEADER_SIZE. */
struct ring {
	/*
	 * One store commits an event and clears `returned`. A timed hook compares the whole word
	 * with its limit, and so leaves the event to C while an ordered exit is pending.
	 */
	_Alignas(128) union {
		uint64_t head_word;
		struct {
			uint32_t head;
			uint32_t returned; /* see ordering.h */
		};
	};
	struct ordered_range ordered;
	_Alignas(128) uint32_t tail;
	uint32_t waiting; /* futex: the thread sleeps until there is room */
	_Alignas(128) struct ring_owner owner;
	uint32_t is_stack_told; /* the recorder has put the true bounds in the place of a guess */
	struct timed_slots timed_slots;
	struct gap gap;
	struct mailbox mailbox;
};

_Static_assert(sizeof(struct arena) <= ARENA_HEADER_SIZE, "the arena's header fits");
_Static_assert(sizeof(struct ring) <= RING_HEADER_SIZE, "a ring's header fits");

/* An image that joins must not take settings that an earlier one has scribbled on. */
static inline uint64_t arena_seal(uint64_t cookie, const struct arena_settings *settings)
{
	for (unsigned i = 0; i < sizeof(*settings); i++)
		cookie = (cookie ^ ((const uint8_t *)settings)[i]) * 0x100000001b3;
	return cookie;
}

static inline uint64_t ring_capacity(const struct arena_settings *settings, uint32_t index)
{
	uint32_t size = index < LARGE_RINGS ? settings->ring_size : settings->ring_size / 16;

	return size < MIN_RING_SIZE ? MIN_RING_SIZE : size;
}

static inline uint64_t counters_size(const struct arena_settings *settings)
{
	return sizeof(uint64_t) * (settings->counters == COUNTERS_OF_EDGES
	                                   ? MAX_COUNTERS + MAX_EDGE_COUNTERS
	                           : settings->counters ? MAX_COUNTERS
	                                                : 0);
}

/* With its header, and the counters that follow its events. */
static inline uint64_t ring_extent(const struct arena_settings *settings, uint32_t index)
{
	return RING_HEADER_SIZE + ring_capacity(settings, index) + counters_size(settings);
}

static inline uint64_t *ring_counters(struct ring *ring, uint64_t capacity)
{
	return (uint64_t *)((char *)ring + RING_HEADER_SIZE + capacity);
}

static inline uint64_t ring_offset(const struct arena_settings *settings, uint32_t index)
{
	uint64_t large = index < LARGE_RINGS ? index : LARGE_RINGS;

	return ARENA_HEADER_SIZE + NAME_TABLE_SIZE + large * ring_extent(settings, 0) +
	       (index - large) * ring_extent(settings, LARGE_RINGS);
}
