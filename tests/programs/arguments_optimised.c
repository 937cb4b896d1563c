/* Static functions, whose parameters and results an optimiser is free to remove. */
#define KEPT static __attribute__((noinline))

struct pair {
	long first, second;
};

volatile int sink, one = 1;

KEPT int unused_first(int unused, int kept)
{
	(void)unused;
	return sink = kept + 1;
}
KEPT int constant_middle(int left, int fixed, int right)
{
	return sink = left * fixed + right;
}
KEPT long by_pointer(const struct pair *pair, int n)
{
	return sink = (int)pair->second + n;
}
KEPT int ignored_result(int n)
{
	sink = n;
	return n * 77;
}
KEPT int untouched(int n, double scale, const char *text)
{
	return sink = n + (int)scale + *text;
}

__attribute__((noinline)) int exported(int unused, int kept)
{
	(void)unused;
	return sink = kept;
}

int main(void)
{
	const char *volatile text = "a";

	for (int i = 0; i < one; i++) {
		struct pair pair = { one, one + 20 };

		sink = unused_first(one + 10, one + 1);
		sink = constant_middle(one + 2, 7, one + 3);
		sink = (int)by_pointer(&pair, one + 4);
		sink = exported(one + 40, one + 7);
		ignored_result(one + 5);
		sink = untouched(one + 6, one * 2.0, text);
	}
	return 0;
}
