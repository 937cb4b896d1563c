// Linked with --wrap, these keep a -pg program from starting the profiler of libc, which is a risk
// of its own: its timer outlives exec, and at exit it frees the tables that other threads count in.
#pragma once

__attribute__((no_instrument_function)) void never_start(void) __asm__("__wrap___monstartup");
__attribute__((no_instrument_function)) void never_stop(void) __asm__("__wrap__mcleanup");

void never_start(void)
{
}

void never_stop(void)
{
}
