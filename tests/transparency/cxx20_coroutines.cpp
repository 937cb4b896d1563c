// Two C++20 generators, one feeding the other: the compiler splits each into a ramp and a resumer.
// calls: advance=202 leaf=200
#include "case.h"
#include <coroutine>

struct Generator {
	struct promise_type {
		unsigned value;
		Generator get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(unsigned next)
		{
			return value = next, std::suspend_always{};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			abort();
		}
	};
	std::coroutine_handle<promise_type> handle;
};

TRACED bool advance(Generator generator)
{
	generator.handle.resume();
	return !generator.handle.done();
}

Generator numbers(unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		co_yield leaf(i);
}

Generator scrambled(Generator source)
{
	while (advance(source))
		co_yield leaf(source.handle.promise().value);
	source.handle.destroy();
}

int main()
{
	unsigned sum = 0;
	Generator generator = scrambled(numbers(100));
	while (advance(generator))
		sum += generator.handle.promise().value;
	generator.handle.destroy();
	printf("%u\n", sum);
}
