// Each form of new and delete, and the containers of the standard library.
#include <cstdint>
#include <map>
#include <new>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

struct alignas(128) Wide {
	char bytes[256];
};

template <typename T> static T *use(T *block)
{
	asm volatile("" : "+r"(block) : : "memory");
	return block;
}

static volatile std::size_t too_much = SIZE_MAX / 4;

APART void of_each_kind()
{
	delete use(new int);
	delete[] use(new char[10]);
	delete use(new (std::nothrow) long);
	delete[] use(new (std::nothrow) char[20]);
	delete use(new Wide);
	delete[] use(new Wide[2]);
}

APART void leaky()
{
	use(new std::vector<int>(250));
}

APART void filling()
{
	std::map<int, std::string> names;

	for (int i = 0; i < 100; i++)
		names[i] = std::string(100, 'x');
	use(&names);
}

APART void throwing()
{
	try {
		use(new char[too_much]);
	} catch (const std::bad_alloc &) {
	}
}

int main(int argc, char **)
{
	if (argc > 1)
		throwing();
	of_each_kind();
	leaky();
	filling();
}
