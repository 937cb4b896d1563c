/*
 * Appending to a ring without restartable sequences. Also included from assembly.
 *
 * A signal's handler may write events in the middle of another, and come back much later or never.
 * So the ring is filled with VACANT from its head to the thread's limit, and an event goes in by
 * compare-and-swap: each word in place of VACANT, and then the head. A writer that was interrupted
 * can thus spoil no word that is in use, and publishes nothing unless the head has stayed. Whoever
 * fails blocks signals, and writes plainly.
 */
#pragma once

#define VACANT 0x9d3c5a71e6b82f47

/* Flipped in the key of a thread that appends in this way. */
#define KEY_SWAPS 0x80000000
