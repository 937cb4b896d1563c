// An exception is captured on one thread and raised again on another, with no throw expression.
// flags: -pthread
// calls: fail=20 produce=20 consume=20 leaf=220
#include "case.h"
#include <exception>
#include <thread>

TRACED void fail(unsigned code)
{
	BARRIER();
	throw code;
}

TRACED void produce(std::exception_ptr *slot, unsigned id)
{
	try {
		fail(churn(10) + id);
	} catch (...) {
		*slot = std::current_exception();
	}
}

TRACED void consume(const std::exception_ptr &error)
{
	if (error)
		std::rethrow_exception(error);
	puts("not reached");
}

int main()
{
	unsigned sum = 0;
	for (unsigned i = 0; i < 20; i++) {
		std::exception_ptr error;
		std::thread(produce, &error, i).join();
		try {
			consume(error);
		} catch (unsigned code) {
			sum += leaf(code);
		}
	}
	printf("%u\n", sum);
}
