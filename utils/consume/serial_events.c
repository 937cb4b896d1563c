#include "consume/serial_events.h"

#include "consume/stack_lookup.h"

/* nest.c looks an event up at its stack pointer, at one byte more, or at one word less. */
static bool is_at_home(const struct nest *nest, uint64_t sp, enum arrival arrival)
{
	return is_within(nest->home, sp - sizeof(uint64_t)) && stays_at_home(nest, sp, arrival) &&
	       stays_at_home(nest, sp + 1, arrival);
}

bool is_serial_event(const struct nest *nest, uint64_t sp, uint32_t tag)
{
	if ((tag & TAG_KIND_MASK) == TAG_EXIT)
		return !is_within(nest->home, sp);
	switch ((tag & TAG_KIND_MASK) == TAG_NOTE ? tag_id(tag) : 0) {
	case NOTE_FORK:
	case NOTE_FORK_FAILED:
	case NOTE_TOGGLED:
	case NOTE_SNAPSHOT:
	case NOTE_SWITCH:
	case NOTE_RESUME:
		return true;
	/* These have a number in the place of a stack pointer, or look no stack up. */
	case NOTE_WAITED:
	case NOTE_COPIED:
	case NOTE_DROPPED_COUNT:
	case NOTE_DROPPED_SP:
	case NOTE_THREAD_EXIT:
	case NOTE_CALL_BEGINS:
	case NOTE_CALL_ENDS:
	case NOTE_FILE_NAME:
		return false;
	default:
		return !is_at_home(nest, sp, arrival_of(tag));
	}
}
