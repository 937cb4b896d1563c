/* The runtime's stand-in for libc. Failures come back as -errno, and errno itself is never touched.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "cpu.h"

enum {
	PAGE = 4096 /* the smallest that there is */
};

extern size_t page_size;

/* An emulator such as qemu-user stands in for the kernel, and does less than that would. */
extern bool is_emulated;

/* To other processes, OWN_PROGRAM is then the emulator. So this is the real path; else "". */
#define OWN_PROGRAM "/proc/self/exe"
extern char emulated_program[PAGE];

void system_start(size_t size_of_page);

/* NULL until the program has installed a seccomp filter: see sandbox.h. */
extern bool (*may_make_syscall)(long number, const uint64_t arguments[6]);

/* A call that the program's filter would not pass fails with ENOSYS, and is not made. */
long make_syscall(long number, long a, long b, long c, long d, long e, long f);

#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
	make_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline uint64_t lesser(uint64_t left, uint64_t right)
{
	return left < right ? left : right;
}

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define INCREMENT(place) __atomic_add_fetch(&(place), 1, __ATOMIC_SEQ_CST)
#define SWAP_IF(place, expected, value) __sync_bool_compare_and_swap(&(place), expected, value)

static inline bool is_error(long result)
{
	return result < 0 && result >= -PAGE;
}

static inline size_t round_to_page(size_t size)
{
	return (size + page_size - 1) & -page_size;
}

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);

/* By the program's mlockall(). */
extern bool are_new_mappings_locked;

/* Zeroed pages, or NULL. */
void *map_memory(size_t size);
void unmap_memory(void *memory, size_t size);

enum {
	MAX_LARGE_MAPPINGS = 1024
};

/* The large ones that map_memory() has made. One that starts at 0 is unused. */
extern struct large_mapping {
	uintptr_t start;
	size_t size;
} large_mappings[MAX_LARGE_MAPPINGS];

/* Returns the previous mask, for restore_signals(). */
uint64_t block_signals(void);
void restore_signals(uint64_t mask);

/* Sleeps while the word holds `value`, for a tenth of a second at most. True if for that long. */
bool futex_nap(uint32_t *word, uint32_t value);
void futex_wake(uint32_t *word);
