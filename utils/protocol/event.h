/* What a hook writes into its thread's ring. Also included from assembly. */
#pragma once

#define RING_EVENT_SIZE 16

/* The two lowest bits of an entry's tag say what its return address points into. */
#define TAG_CALLER_MASK 3
#define CALLER_HOOKED 0   /* a function that we hook */
#define CALLER_UNHOOKED 1 /* other code, just after a call instruction */
#define CALLER_SIGNAL 2   /* the kernel's signal return */
#define CALLER_NONE 3     /* no call at all: this is the first function on a hand-made stack */

/* An inlined call, or a tail call: same stack pointer as its caller. The recorder sets it for the
 * latter. */
#define TAG_SHARES_FRAME 0x04
#define TAG_NO_EXIT 0x08 /* no hook is sure to see its end. On an exit: it is a late one */
#define TAG_VALUES 0x10  /* a struct ring_values follows */
#define TAG_BY_NAME 0x20 /* -finstrument-functions: the exit names its function */

#define TAG_KIND_MASK 0xc0
#define TAG_ENTRY 0x00
#define TAG_EXIT 0x40
#define TAG_NOTE 0x80
#define TAG_UNTIMED 0xc0 /* a struct untimed_event */

/* Then comes a function id, or an enum ring_note. An exit that may be of any call has id 0. */
#define TAG_ID_SHIFT 8
#define TAG_ID_LIMIT (1 << 21)
#define TAG_ID_MASK ((TAG_ID_LIMIT - 1U) << TAG_ID_SHIFT)

/* What only the runtime can know of the filters. */
#define TAG_CONDITION_FAILED 0x20000000U
#define TAG_WHILE_OFF 0x40000000U
#define TAG_BLOCKED 0x80000000U /* a handler or a vfork child below a -N that was not sent */

#ifndef __ASSEMBLER__
#include <stdint.h>

enum ring_note {
	NOTE_JUMP = 1,    /* a longjmp is about to continue at `sp` */
	NOTE_CATCH,       /* so is an exception */
	NOTE_CLEANUP,     /* the same, in a frame that the exception will then leave too */
	NOTE_SUSPEND,     /* swapcontext leaves this stack, and will continue it at `sp` */
	NOTE_SWITCH,      /* a context is about to continue, or start, at `sp` */
	NOTE_CONTEXT,     /* the next of those two is about the ucontext_t at `sp` */
	NOTE_NEW_STACK,   /* the next switch starts a fiber, whose stack has its low end at `sp` */
	NOTE_HANDLER,     /* the next note is about the call at `sp`, which returns from a signal */
	NOTE_INTERRUPTED, /* that signal arrived at `sp` */
	NOTE_THREAD_EXIT, /* pthread_exit or a cancellation is about to leave every call */
	NOTE_UNHOOKED,    /* no hook is sure to see the end of the calls at `sp` */
	NOTE_RETURNED,    /* such a call, on the thread's own stack, is seen to have ended */
	NOTE_WAITED,      /* the thread waited for the recorder since the tick in `sp` */
	NOTE_COPIED,      /* the same, but it was copying the values of the next event */
	NOTE_FORK,        /* a child that will inherit the open calls; `sp` is its token */
	NOTE_FORK_FAILED, /* the token in `sp` has no child */
	NOTE_DROPPED_COUNT, /* the ring had no room for so many events */
	NOTE_DROPPED_SP,    /* the calls up to this stack pointer have ended among those */

	/* From here on they are for utils/consume/notes.c. */
	NOTE_CALL_BEGINS, /* a system call at `sp`: see wait.h */
	NOTE_CALL_ENDS,
	NOTE_FILE_NAME, /* of what the call that is about to end has waited for */
	NOTE_TOGGLED,   /* tracing, by the enum toggle in `sp` */
	NOTE_SNAPSHOT,
	NOTE_CPU, /* a watch has the variable's number, and the new value */
	NOTE_VARIABLE,
	NOTE_FIRST_SAMPLE, /* just after an entry, with COUNTER_WORDS */
	NOTE_LAST_SAMPLE,  /* just before the exit at `sp` */
	NOTE_PROBE,        /* with the probe's number, and its arguments as captured */
	NOTE_RESUME,       /* a Python generator, with the number of its fiber */
	NOTE_YIELD,

	NOTE_HEAP = 1 << 10, /* plus an enum heap_op */

	/*
	 * Plus the id of a name: a zone begins, or there is a mark or a counter. A word may follow,
	 * with the counter's value or the zone's key. With id 0, a union sent_name follows that.
	 */
	NOTE_NAMED = 1 << 19,
	NOTE_ZONE_END = 1 << 20, /* plus its key */
};

enum {
	FIRST_SERIAL_KEY = 1 << 19, /* lower keys of zones are lines of the source */
	ZONE_KEY_LIMIT = 1 << 20,
	COUNTER_WORDS = 16,
};

/*
 * Bytes 0 to 5 hold the low 48 bits of the clock, which the recorder widens against its own
 * reading. Bytes 6 to 11 hold the stack pointer: where the return address lies.
 */
struct ring_event {
	uint64_t ticks_and_sp;
	uint32_t sp_high;
	uint32_t tag;
};

/*
 * What an ordered function writes instead: see ordering.h. The event stands for the exits since the
 * last event, and then for an entry, unless the id in its tag is 0.
 */
struct untimed_event {
	uint32_t returned; /* the ring's, as the event was written */
	uint32_t unused;
	uint32_t sp; /* its low half */
	uint32_t tag;
};

#define LOW_48_BITS 0xffffffffffffULL

static inline uint32_t tag_id(uint32_t tag)
{
	return tag >> TAG_ID_SHIFT & (TAG_ID_LIMIT - 1);
}

static inline uint32_t note_tag(enum ring_note note)
{
	return TAG_NOTE | (uint32_t)note << TAG_ID_SHIFT;
}

static inline struct ring_event unstamped_event(uint64_t sp, uint32_t tag)
{
	return (struct ring_event){ sp << 48, (uint32_t)(sp >> 16), tag };
}

static inline uint64_t ring_event_sp(const struct ring_event *event)
{
	return (uint64_t)event->sp_high << 16 | event->ticks_and_sp >> 48;
}

static inline uint64_t ring_event_ticks(const struct ring_event *event)
{
	return event->ticks_and_sp & LOW_48_BITS;
}

static inline void ring_event_stamp(struct ring_event *event, uint64_t ticks)
{
	event->ticks_and_sp = (event->ticks_and_sp & ~LOW_48_BITS) | (ticks & LOW_48_BITS);
}

/* Captured words (see capture.h), padded to a whole number of events. */
struct ring_values {
	uint16_t word_count;   /* a hook stores this and the parts together with the tag */
	uint16_t result_parts; /* for an exit: which enum result_part the words hold */
	uint64_t words[];
};

/* How many ring slots follow an event that has so many words. */
static inline uint64_t ring_values_slots(uint64_t word_count)
{
	return word_count / 2 + 1;
}
#endif
