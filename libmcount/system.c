#include "system.h"

#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/time_types.h>

enum {
	SIGNAL_SET_MASK = 2,
	BLOCKED_STACK_NEED = 1024,
	LARGE_MAPPING = 64 << 10,
	SPINS_OF_A_NAP = 1 << 28, /* where a seccomp filter forbids the futex */
};

size_t page_size = PAGE;
bool is_emulated, are_new_mappings_locked;
char emulated_program[PAGE];
struct large_mapping large_mappings[MAX_LARGE_MAPPINGS];
bool (*may_make_syscall)(long number, const uint64_t arguments[6]);

static __attribute__((noinline)) bool is_refused(long number, long a, long b, long c, long d,
                                                 long e, long f)
{
	return !may_make_syscall(number, (const uint64_t[]){ a, b, c, d, e, f });
}

long make_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (LOAD(may_make_syscall) && is_refused(number, a, b, c, d, e, f))
		return -ENOSYS;
	return raw_syscall(number, a, b, c, d, e, f);
}

void system_start(size_t size_of_page)
{
	page_size = size_of_page;
	/* Linux has this call, and refuses these arguments. */
	is_emulated = SYSCALL(SYS_set_robust_list, 0, 0) == -ENOSYS;
	if (is_emulated)
		SYSCALL(SYS_readlinkat, AT_FDCWD, OWN_PROGRAM, emulated_program, PAGE - 1);
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	size_t done = 0;

	for (; done + sizeof(uint64_t) <= size; done += sizeof(uint64_t))
		__builtin_memcpy((char *)to + done, (const char *)from + done, sizeof(uint64_t));
	for (; done < size; done++)
		((char *)to)[done] = ((const char *)from)[done];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = (char)byte;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const uint8_t *a = left, *b = right;

	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

/* A mapping that grows keeps its flags, so only one page is ever locked. */
static void *map_unlocked(size_t size)
{
	size_t first_size = are_new_mappings_locked && size > page_size ? page_size : size;
	long first = SYSCALL(SYS_mmap, 0, first_size, PROT_READ | PROT_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (is_error(first) || !are_new_mappings_locked)
		return is_error(first) ? NULL : (void *)first;
	SYSCALL(SYS_munlock, first, first_size);

	long whole = SYSCALL(SYS_mremap, first, first_size, size, MREMAP_MAYMOVE);
	if (is_error(whole))
		SYSCALL(SYS_munmap, first, first_size);
	return is_error(whole) ? NULL : (void *)whole;
}

static void replace_large_mapping(uintptr_t old_start, uintptr_t start, size_t size)
{
	for (size_t i = 0; i < MAX_LARGE_MAPPINGS; i++) {
		struct large_mapping *mapping = &large_mappings[i];

		if (LOAD(mapping->start) == old_start &&
		    SWAP_IF(mapping->start, old_start, start)) {
			if (start)
				mapping->size = round_to_page(size);
			return;
		}
	}
}

void *map_memory(size_t size)
{
	void *memory = map_unlocked(size);

	if (memory && size >= LARGE_MAPPING)
		replace_large_mapping(0, (uintptr_t)memory, size);
	return memory;
}

void unmap_memory(void *memory, size_t size)
{
	if (!memory)
		return;
	if (size >= LARGE_MAPPING)
		replace_large_mapping((uintptr_t)memory, 0, size);
	SYSCALL(SYS_munmap, memory, size);
}

/* A stack overflow with SIGSEGV blocked would kill a program that handles it: so overflow first. */
static __attribute__((noinline)) void probe_stack(void)
{
	volatile char room[BLOCKED_STACK_NEED + syscall_stack_need()];

	room[0] = 0;
	(void)room[0];
}

uint64_t block_signals(void)
{
	uint64_t all = UINT64_MAX, previous = 0;

	probe_stack();
	SYSCALL(SYS_rt_sigprocmask, SIGNAL_SET_MASK, &all, &previous, sizeof(all));
	return previous;
}

void restore_signals(uint64_t mask)
{
	SYSCALL(SYS_rt_sigprocmask, SIGNAL_SET_MASK, &mask, 0, sizeof(mask));
}

bool futex_nap(uint32_t *word, uint32_t value)
{
	struct __kernel_timespec limit = { .tv_nsec = 100L * 1000 * 1000 };
	long result = SYSCALL(SYS_futex, word, FUTEX_WAIT, value, &limit);

	for (uint32_t spins = 0; result == -ENOSYS && LOAD(*word) == value; spins++)
		if (spins == SPINS_OF_A_NAP)
			return true;
	return result == -ETIMEDOUT;
}

void futex_wake(uint32_t *word)
{
	SYSCALL(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}
