// Destructors call traced code during unwinding, and that code throws and catches in its turn.
// calls: hold=200 release=200 fail=250 leaf=200
#include "case.h"
#include <exception>

static unsigned sum;

TRACED void fail(int code)
{
	BARRIER();
	throw code;
}

TRACED void release(int id)
{
	try {
		fail(id);
	} catch (int code) {
		sum = leaf(sum + code + std::uncaught_exceptions());
	}
}

struct Lease {
	int id;
	~Lease()
	{
		release(id);
	}
};

TRACED void hold(int depth)
{
	Lease lease{ depth };
	if (depth > 1)
		hold(depth - 1);
	else if (depth == 1)
		fail(-1);
}

int main()
{
	for (int i = 0; i < 50; i++) {
		try {
			hold(4);
		} catch (int code) {
			sum += code;
		}
	}
	printf("%u\n", sum);
}
