// Over-aligned locals together with alloca: gcc realigns the stack and leaves only a copy of the
// return address next to the frame pointer.
// calls: fixed=50 variable=200 inspect=450
#include "case.h"
#include <alloca.h>
#include <stdint.h>

TRACED unsigned inspect(unsigned char *bytes, size_t size, size_t alignment)
{
	CHECK((uintptr_t)bytes % alignment == 0);
	memset(bytes, size, size);
	return bytes[size - 1];
}

TRACED unsigned fixed(void)
{
	_Alignas(256) unsigned char block[64];
	return inspect(block, sizeof block, 256) + 1;
}

// The last argument is on the stack, and is reached through the realignment pointer.
TRACED unsigned variable(int depth, long a, long b, long c, long d, long e, long size)
{
	_Alignas(64) unsigned char block[32];
	unsigned sum = inspect(block, sizeof block, 64) + inspect(alloca(size), size, 16);
	sum += depth ? variable(depth - 1, b, c, d, e, a, size + 24) : fixed();
	BARRIER();
	return sum * 31 + a + size;
}

int main(void)
{
	unsigned sum = 0;
	for (int i = 0; i < 50; i++)
		sum += variable(3, 1, 2, 3, 4, 5, i + 1);
	printf("%u\n", sum);
}
