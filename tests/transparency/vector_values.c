// 256-bit vectors fill all eight argument registers and come back as results, often enough that the
// tracer must take its slow paths with their upper halves live.
// flags: -mavx
// calls: blend=200000
#include "case.h"

typedef float Vector __attribute__((vector_size(32)));

TRACED Vector blend(Vector a, Vector b, Vector c, Vector d, Vector e, Vector f, Vector g, Vector h)
{
	BARRIER();
	return a + b - c + d - e + f - g + h;
}

int main(void)
{
	Vector total = { 0 }, unit = { 1, 2, 3, 4, 5, 6, 7, 8 };
	for (int i = 0; i < 200000; i++)
		total = blend(total, unit * 2, unit * 3, unit * 5, unit * 7, unit * 11, unit * 13,
		              unit * 6);
	for (int lane = 0; lane < 8; lane++)
		printf("%.0f\n", total[lane]);
}
