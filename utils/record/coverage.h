/* Telling what a recording has hooked, and what it has left out. */
#pragma once

struct recorder;

/* Warns of code that has no hooks, and notes in the trace and in the result what has. */
void conclude_coverage(struct recorder *recorder);
