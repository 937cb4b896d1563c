// What every case shares. Include it first.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A TRACED function is really called, under its own name, at every optimisation level.
#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

// In a body, keeps calls to it from being merged or dropped. After a call, keeps it from being a jump.
#define BARRIER() __asm__ volatile("" ::: "memory")

// Under an emulator, timers must tick more slowly, or the program would do nothing but handle them.
#ifndef SLOWNESS
#define SLOWNESS 1
#endif

// A broken assumption shows on stdout, which is compared with the untraced run.
#define CHECK(condition)                                                                           \
	((condition) ? (void)0                                                                     \
	             : (dprintf(1, "line %d: failed: %s\n", __LINE__, #condition), _exit(99)))

#ifndef PLUGIN
TRACED unsigned leaf(unsigned x)
{
	BARRIER();
	return x * 1103515245u + 12345u;
}

// Calls leaf() exactly `count` times.
TRACED unsigned churn(unsigned count)
{
	unsigned x = count;
	for (unsigned i = 0; i < count; i++)
		x = leaf(x);
	return x;
}
#endif
