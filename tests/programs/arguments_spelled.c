/* Calls for explicit -A and -R. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OPAQUE __attribute__((weak, noinline))

enum color {
	RED,
	GREEN,
	BLUE
};
struct point {
	int x, y;
};
struct speed {
	double dx, dy;
};
struct triple {
	long a, b, c;
};

volatile long sink;

OPAQUE long number(long n)
{
	return sink = n;
}
OPAQUE long eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}
OPAQUE float mix(int n, float f, double d, long double l)
{
	return (float)(n + f + d + l);
}
OPAQUE long double wide(long double l)
{
	return l * 2;
}
OPAQUE enum color paint(enum color color, int flags)
{
	return flags ? color : RED;
}
OPAQUE void *callback(long (*function)(long))
{
	return (void *)function;
}
OPAQUE struct point flip(struct point p)
{
	return (struct point){ p.y, p.x };
}
OPAQUE struct speed faster(struct speed s)
{
	return (struct speed){ s.dx * 2, s.dy * 2 };
}
OPAQUE struct triple same(struct triple t)
{
	return t;
}
OPAQUE const char *text(const char *s)
{
	return s;
}
OPAQUE int pointee(const struct point *p)
{
	return !p;
}
OPAQUE double real(double d)
{
	return d;
}
OPAQUE const char *innermost(long n)
{
	return "tail" + n;
}
OPAQUE const char *middle(long n)
{
	return innermost(n + 1);
}
OPAQUE const char *outermost(long n)
{
	return middle(n + 1);
}

static void hostile_pointers(void)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = pages + page, *volatile freed = malloc(1 << 20);

	memset(pages, 'x', page);
	mprotect(end, page, PROT_NONE);
	munmap(end + page, page);
	free(freed);

	const char *bad[] = { (char *)1,  (char *)-1, (char *)0xdeadbeefdeadbeef, end - 3, end,
		              end + page, freed };
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
		text(bad[i]);
		pointee((const struct point *)bad[i]);
	}
	end[-1] = '\0';
	text(end - 3);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "hostile") == 0) {
		hostile_pointers();
		return 0;
	}
	for (int i = 1; i < argc; i++) {
		text(argv[i]);
		real(atof(argv[i]));
	}
	number(-0x12345f9f);
	eight(1, 2, 3, 4, 5, 6, 7, 8);
	mix(1, 2.5f, 3.25, 4.125L);
	wide(1.5L);
	paint(BLUE, O_WRONLY | O_APPEND);
	callback(number);
	flip((struct point){ 1, 2 });
	faster((struct speed){ 0.5, 1.5 });
	same((struct triple){ 1, 2, 3 });
	text(NULL);
	outermost(0);
	return 0;
}
