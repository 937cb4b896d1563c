// What test_scripts.py shows to its scripts.
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <unistd.h>

enum color {
	RED,
	GREEN = 5
};
struct box {
	int width, height;
};

namespace shop
{
int twice(int number)
{
	return 2 * number;
}
} // namespace shop

int integers(int small, unsigned large, long wide, unsigned long all, char letter, bool yes)
{
	return -shop::twice(1);
}

double floats(float half, double quarter, long double three)
{
	return 1.5;
}

const char *texts(const char *text, const char *none, void *address, color shade)
{
	return "\xff!";
}

void objects(box both, std::string name)
{
}

void nap()
{
	usleep(20000);
}

void *leak(size_t size)
{
	free(malloc(size));
	return realloc(calloc(size, 2), 3 * size);
}

int main(int argc, char **argv)
{
	integers(-1, 4000000000U, -5, -1UL, 'x', true);
	floats(0.5F, 2.25, 3);
	texts("h\xc3\xa9\n", nullptr, (void *)16, GREEN);
	objects({ 1, 2 }, "name");
	nap();
	leak(1000);
	close(open("/dev/null", O_RDONLY));
	return fopen("absent", "r") ? 1 : argc - 1;
}
