// Exceptions cross traced frames, are rethrown, and are replaced by another type on the way up.
// calls: descend=600 relay=100 translate=100 leaf=200
#include "case.h"
#include <stdexcept>

TRACED void descend(int depth, int id)
{
	if (depth == 0)
		throw id;
	if (depth > 0)
		descend(depth - 1, id);
	BARRIER();
}

TRACED void relay(int id)
{
	try {
		descend(5, id);
	} catch (...) {
		leaf(id);
		throw;
	}
}

TRACED void translate(int id)
{
	try {
		relay(id);
	} catch (int thrown) {
		throw std::runtime_error(thrown % 2 ? "odd" : "even");
	}
}

int main()
{
	unsigned sum = 0;
	for (int i = 0; i < 100; i++) {
		try {
			translate(i);
		} catch (const std::exception &error) {
			sum += leaf(strlen(error.what()));
		}
	}
	printf("%u\n", sum);
}
