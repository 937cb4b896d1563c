/* The notes of --heap. They have blocks of their own, and leave the calls alone. */
#pragma once

#include "consume/fast_path.h"

static inline bool is_heap_note(uint32_t tag)
{
	return (tag & TAG_KIND_MASK) == TAG_NOTE && tag_id(tag) - NOTE_HEAP < HEAP_OPS;
}

/*
 * Takes such notes from the tail on, until the tail has reached `end` or a note is later than the
 * run allows. False if one makes no sense.
 */
bool take_heap_notes(struct drain *drain, const struct run *run, uint64_t end);

/* The thread has dropped events, which may have been such notes. */
void note_heap_loss(struct consumer *consumer);
