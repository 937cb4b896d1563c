// What the kept traces were recorded from: a little of everything that the format can hold.
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tracery.h"

enum Color {
	RED,
	GREEN,
	BLUE
};

struct Point {
	short x, y;
	unsigned is_visible : 1;
	char label[3];
};

static ucontext_t home, fiber;
static char fiber_stack[1 << 16];

int add(int left, int right)
{
	return left + right;
}

double scale(double value, float factor)
{
	return value * factor;
}

const char *paint(const char *text, Color color, bool is_bold, char mark)
{
	return text + color + is_bold + (mark == '!');
}

Point shift(Point point, const Point *by, int (*combine)(int, int))
{
	point.x = combine(point.x, by->x);
	return point;
}

int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

namespace deep
{
void fail(int levels)
{
	if (!levels)
		throw levels;
	fail(levels - 1);
}
} // namespace deep

int survive()
{
	try {
		deep::fail(2);
	} catch (int) {
		return add(-1, -2);
	}
	return 0;
}

void yield()
{
	swapcontext(&fiber, &home);
}

void generate()
{
	for (int i = 0; i < 3; i++) {
		add(i, 100);
		yield();
	}
}

void resume()
{
	swapcontext(&home, &fiber);
}

void run_fiber()
{
	getcontext(&fiber);
	fiber.uc_stack = { fiber_stack, 0, sizeof(fiber_stack) };
	makecontext(&fiber, generate, 0);
	resume();
	resume();
}

void *worker(void *)
{
	fib(6);
	return nullptr;
}

void run_thread()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, worker, nullptr);
	pthread_join(thread, nullptr);
}

void run_child()
{
	if (fork() == 0)
		_exit(add(0, 0));
	wait(nullptr);
}

void leave_marks()
{
	TRACERY_ZONE("nap");
	tracery_counter("sheep", 3);
	usleep(1000);
	tracery_mark("awake");
}

int stock = 3;

void sell(const char *item, int count, double price)
{
	STAP_PROBE3(shop, sale, item, count, price);
	stock -= count;
	prctl(PR_SET_NAME, "seller");
}

int main(int argc, char **)
{
	const Point step = { 3, 4, 0, "by" };

	if (argc > 1)
		fib(9); // the first calls of a thread are always timed
	scale(1.5, 4);
	paint("one \"two\"\n", BLUE, true, '!');
	shift({ 1, -2, 1, "at" }, &step, add);
	survive();
	run_thread();
	run_child();
	leave_marks();
	run_fiber();
	sell("tea", -20, 2.5);
	return 0;
}
