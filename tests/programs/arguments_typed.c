/* Each "=>" gives the call before it as -a shows it. ADDRESS stands for any address. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* No optimiser may change how such a function is called. */
#ifdef __clang__
#define OPAQUE __attribute__((weak, noinline, noduplicate))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum color {
	RED,
	GREEN,
	BLUE = 200,
	BLACK = -1
};
typedef enum {
	READ = 1,
	WRITE = 2,
	LOCKED = 1 << 20
} rights;
struct point {
	int x, y;
};
typedef struct {
	double re;
	long tag;
} mixed;
struct box {
	struct point corner[2];
	char label[8];
	const char *note;
};
struct bits {
	unsigned low : 3;
	int sign : 4;
	bool on : 1;
	enum color color;
};
struct __attribute__((packed)) tight {
	char c;
	int n;
};
union number {
	int whole;
	float part;
};
struct node {
	int value;
	struct node *next;
};
struct large {
	long words[100];
	int last;
};
typedef float quad __attribute__((vector_size(16)));

int counter;

OPAQUE long sizes(int8_t a, uint8_t b, short c, unsigned short d, int e, long f)
{
	return a + b + c + d + e + f;
}
OPAQUE bool letter(char c, bool upper)
{
	return upper && c;
}
OPAQUE enum color paint(enum color color, rights allowed)
{
	return allowed ? color : RED;
}
OPAQUE const char *second(const char *text, unsigned char *raw)
{
	return text + !!raw;
}
OPAQUE int twice(int n)
{
	return 2 * n;
}
OPAQUE int apply(int (*function)(int), int *n)
{
	return !!function + *n;
}
OPAQUE long double floats(float a, long double b, double c, long double d)
{
	return a + b + c + d;
}
OPAQUE mixed swap(mixed m)
{
	return (mixed){ (double)m.tag, (long)m.re };
}
OPAQUE struct box moved(int by, struct box box)
{
	box.corner[0].x += by;
	return box;
}
OPAQUE int fields(struct bits bits, struct tight tight, union number number, int n)
{
	return bits.low + tight.n + !number.whole + n;
}
OPAQUE int variadic(const char *format, double first, ...)
{
	return *format + (int)first;
}
OPAQUE double complex rotate(double complex z, float complex w)
{
	return z + w;
}
OPAQUE quad vector(quad q, __int128 wide, int n)
{
	return q + (float)(wide > n);
}
OPAQUE int walk(struct node *node, void *any, double *weight)
{
	return !node + !any + !weight;
}
OPAQUE int huge(struct large large, int n)
{
	return large.last + n;
}
OPAQUE int checked(int n)
{
	if (__builtin_expect(n < 0, 0))
		abort();
	return n;
}
OPAQUE void nothing(void)
{
	counter++;
}

int main(void)
{
	struct node node = { 5, NULL };
	double weight = 0.5;
	int n = 3;

	sizes(-1, 200, -300, 60000, -2000000, 1L << 40);
	// => sizes(-1, 200, -300, 60000, -2000000, 1099511627776) = 1099509687675
	letter('\n', true);
	// => letter('\n', true) = true
	paint(BLUE, READ | LOCKED);
	// => paint(BLUE, LOCKED|READ) = BLUE
	paint(BLACK, WRITE | 8);
	// => paint(BLACK, WRITE+0x8) = BLACK
	second("tea", NULL);
	// => second("tea", 0) = "tea"
	apply(twice, &counter);
	// => apply(&twice, &counter) = 1
	floats(0.5f, 1.5L, 2.0, -8.25L);
	// => floats(0.500000, 1.500000, 2.000000, -8.250000) = -4.250000
	swap((mixed){ 2.0, 7 });
	// => swap({re = 2.000000, tag = 7}) = {re = 7.000000, tag = 2}
	moved(10, (struct box){ { { 1, 2 }, { 3, 4 } }, "lid", NULL });
	// => moved(10, box{corner = [point{x = 1, y = 2}, point{x = 3, y = 4}], label = "lid", note
	// = 0}) = box{corner = [point{x = 11, y = 2}, point{x = 3, y = 4}], label = "lid", note =
	// 0}
	fields((struct bits){ 5, -3, true, GREEN }, (struct tight){ 'c', 9 }, (union number){ 0 },
	       1);
	// => fields(bits{low = 5, sign = -3, on = true, color = GREEN}, tight{c = 'c', n = 9},
	// number{whole = 0, part = 0.000000}, 1) = 16
	variadic("%d", 1.0, 2, 3.0);
	// => variadic("%d", 1.000000) = 38
	rotate(1.0 + 2.0 * I, 0.5f + 0.25f * I);
	// => rotate({re = 1.000000, im = 2.000000}, {re = 0.500000, im = 0.250000}) = {re
	// = 1.500000, im = 2.250000}
	vector((quad){ 1, 2, 3, 4 }, (__int128)2 << 64 | 1, 6);
	// => vector([1.000000, 2.000000, 3.000000, 4.000000], {low = 0x1, high = 0x2}, 6) =
	// [2.000000, 3.000000, 4.000000, 5.000000]
	walk(&node, &n, &weight);
	// => walk(ADDRESS, ADDRESS, ADDRESS) = 0
	huge((struct large){ { 1 }, 2 }, 3);
	// => huge(large{words = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, ...], last = ...},
	// 3) = 5
	checked(n);
	// => checked(3) = 3
	nothing();
	// => nothing()
	return 0;
}
