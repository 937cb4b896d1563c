// gcc -O2 splits each of these functions into a head and NAME.part.0. The program prints how often
// each was called, leaving aside the calls that ended in a head that was inlined.
#include <stdio.h>

volatile int sink;
static int jumps_calls, calls_calls, walk_calls;

#define WORK(x) (sink = x, sink += sink * 3, sink ^= sink >> 2, sink += sink * 5, sink ^= sink >> 3)
#define MUCH_WORK(x) (WORK(x), WORK(x + 1), WORK(x + 2), WORK(x + 3), WORK(x + 4), WORK(x + 5))

__attribute__((noipa)) int leaf(int x)
{
	return x + 1;
}

int jumps(int x)
{
	if (__builtin_expect(x < 0, 1))
		return 0;
	jumps_calls++;
	MUCH_WORK(x);
	return leaf(x);
}

int calls(int x)
{
	if (__builtin_expect(x < 0, 1))
		return 0;
	calls_calls++;
	MUCH_WORK(x);
	leaf(x);
	return 9;
}

void walk(int depth)
{
	if (__builtin_expect(depth <= 0, 1))
		return;
	walk_calls++;
	MUCH_WORK(depth);
	walk(depth - 1);
	MUCH_WORK(depth);
}

int (*volatile pointers[])(int) = { jumps, calls };
void (*volatile walker)(int) = walk;
volatile int three = 3;

__attribute__((noipa, hot)) void inlines_heads(void)
{
	jumps(three);
	calls(three);
	walk(three);
}

int main(int argc, char **argv)
{
	for (int i = 0; i < (argc > 1 ? 200000 : 3); i++) {
		pointers[0](i);
		pointers[1](i);
	}
	walker(three);
	inlines_heads();
	printf("%d %d %d\n", jumps_calls, calls_calls, walk_calls);
}
