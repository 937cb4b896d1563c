#include "jump_buffer.h"

enum {
	BUFFER_WORDS = 64,
	MAX_FUNCTION_SIZE = 1024,
};

enum lesson {
	NOT_TRIED,
	LEARNT,
	FAILED
};

/* A word is xor-ed with the guard, and then rotated left. */
static uint64_t guard;
static unsigned rotation;
static enum lesson lesson;

static uint64_t rotate_right(uint64_t word, unsigned bits)
{
	return word >> bits | word << (-bits % 64);
}

/* Has setjmp fill a buffer. The known stack pointer gives the guard, and the address bears it out.
 */
static __attribute__((noinline)) enum lesson learn(jump_setter set_jump)
{
	uint64_t buffer[BUFFER_WORDS];

	set_jump(buffer, false);

	uintptr_t sp = stack_pointer();
	for (unsigned bits = 0; bits < 64; bits++) {
		uint64_t candidate = rotate_right(buffer[JUMP_BUFFER_SP], bits) ^ sp;

		if ((rotate_right(buffer[JUMP_BUFFER_PC], bits) ^ candidate) - (uintptr_t)learn <
		    MAX_FUNCTION_SIZE) {
			guard = candidate;
			rotation = bits;
			return LEARNT;
		}
	}
	return FAILED;
}

uintptr_t jump_buffer_sp(const uint64_t *buffer, jump_setter set_jump)
{
	enum lesson known = __atomic_load_n(&lesson, __ATOMIC_ACQUIRE);

	if (known == NOT_TRIED)
		__atomic_store_n(&lesson, known = learn(set_jump), __ATOMIC_RELEASE);
	return known == LEARNT ? rotate_right(buffer[JUMP_BUFFER_SP], rotation) ^ guard : 0;
}
