// What AAPCS64 does otherwise than x86-64. Each "=>" comment is the call as -a shows it.
#include <complex.h>

#define TRACED __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(&value) : "memory")

struct rgb {
	float r, g, b;
};
struct box {
	double x, y, w, h;
};
struct span {
	long double from, to;
};
struct mixed {
	float part;
	int whole;
};
struct large {
	long a, b, c;
};
struct pair {
	long first, second;
};

TRACED struct rgb tint(float by, struct rgb color)
{
	return (struct rgb){ color.r * by, color.g * by, color.b * by };
}

TRACED struct box grow(struct box box, struct rgb color, struct rgb late, double later)
{
	KEEP(color);
	KEEP(late);
	return (struct box){ box.x, box.y, box.w + later, box.h + later };
}

TRACED struct span widen(long double by, struct span span)
{
	return (struct span){ span.from - by, span.to + by };
}

TRACED struct mixed blend(struct mixed mixed, float more)
{
	return (struct mixed){ mixed.part + more, mixed.whole };
}

TRACED struct large rotate(int first, struct large large, int last)
{
	return (struct large){ large.c + first, large.a, large.b + last };
}

TRACED long aligned(int first, __int128 even, int next)
{
	return first + (long)even + next;
}

TRACED long split(int a, int b, int c, int d, int e, int f, int g, struct pair pair, int h)
{
	return a + b + c + d + e + f + g + pair.first + pair.second + h;
}

TRACED int eight(int a, int b, int c, int d, int e, int f, int g, int h)
{
	return a + b + c + d + e + f + g + h;
}

TRACED float complex turn(float complex z)
{
	return z * I;
}

TRACED long double tiny(long double x)
{
	return -x;
}

int main(void)
{
	struct rgb color = { 1, 2, 3 };

	// => tint(0.500000, rgb{r = 1.000000, g = 2.000000, b = 3.000000}) = rgb{r = 0.500000, g
	// = 1.000000, b = 1.500000}
	tint(0.5f, color);
	// => grow(box{x = 1.000000, y = 2.000000, w = 3.000000, h = 4.000000}, rgb{r = 1.000000, g
	// = 2.000000, b = 3.000000}, rgb{r = 1.000000, g = 2.000000, b = 3.000000}, 0.250000) =
	// box{x = 1.000000, y = 2.000000, w = 3.250000, h = 4.250000}
	grow((struct box){ 1, 2, 3, 4 }, color, color, 0.25);
	// => widen(0.125000, span{from = 1.000000, to = 2.000000}) = span{from = 0.875000, to
	// = 2.125000}
	widen(0.125L, (struct span){ 1, 2 });
	// => blend(mixed{part = 1.500000, whole = 7}, 2.000000) = mixed{part = 3.500000, whole = 7}
	blend((struct mixed){ 1.5f, 7 }, 2);
	// => rotate(10, large{a = 1, b = 2, c = 3}, 20) = large{a = 13, b = 1, c = 22}
	rotate(10, (struct large){ 1, 2, 3 }, 20);
	// => aligned(1, {low = 0x2, high = 0}, 3) = 6
	aligned(1, 2, 3);
	// => split(1, 2, 3, 4, 5, 6, 7, pair{first = 8, second = 9}, 10) = 55
	split(1, 2, 3, 4, 5, 6, 7, (struct pair){ 8, 9 }, 10);
	// => eight(1, 2, 3, 4, 5, 6, 7, 8) = 36
	// => eight(2, 2, 3, 4, 5, 6, 7, 8) = 37
	for (int first = 1; first <= 2; first++)
		eight(first, 2, 3, 4, 5, 6, 7, 8);
	// => turn({re = 1.000000, im = 2.000000}) = {re = -2.000000, im = 1.000000}
	turn(1 + 2 * I);
	// => tiny(1e-4000) = -1e-4000
	tiny(1e-4000L);
	return 0;
}
