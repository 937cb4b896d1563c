// gcc sees which registers a local function leaves alone and keeps values in them across the call,
// although the ABI calls them scratch. A hook patched in later must preserve them all.
// calls: bump=100000 juggle=1
#include "case.h"

static volatile unsigned long counter = 1;

// Not TRACED: that would hide the body from the register allocator.
static __attribute__((noinline)) void bump(void)
{
	counter += 3;
}

TRACED void juggle(unsigned long seed)
{
	unsigned long a = seed, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
	unsigned long g = a + 6, h = a + 7, i = a + 8, j = a + 9, k = a + 10, l = a + 11;
	double p = seed, q = p + 1, r = p + 2, s = p + 3, t = p + 4;
	double u = p + 5, v = p + 6, w = p + 7, x = p + 8, y = p + 9;
	for (int round = 0; round < 100000; round++) {
		bump();
		a += l, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, i += h, j ^= i,
			k += j, l ^= k;
		p += 1, q += p, r -= q, s += r, t -= s, u += t, v -= u, w += v, x -= w, y += x;
	}
	printf("integers %lx\n", a + b + c + d + e + f + g + h + i + j + k + l);
	printf("doubles %a %a %a %a %a %a %a %a %a %a\n", p, q, r, s, t, u, v, w, x, y);
}

int main(void)
{
	juggle(counter);
}
