// Variadic calls carry the number of vector registers in al, and overflow onto the stack.
// calls: weigh=40000 format=20000
#include "case.h"
#include <stdarg.h>

TRACED double weigh(int count, ...)
{
	double total = 0;
	va_list arguments;
	va_start(arguments, count);
	for (int i = 1; i <= count; i++)
		total += i * va_arg(arguments, double);
	va_end(arguments);
	return total;
}

TRACED void format(char *text, size_t size, const char *pattern, ...)
{
	va_list arguments;
	va_start(arguments, pattern);
	vsnprintf(text, size, pattern, arguments);
	va_end(arguments);
}

int main(void)
{
	double total = 0;
	for (int i = 0; i < 20000; i++) {
		char text[64];
		double many = weigh(10, 0.5 * i, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5);
		format(text, sizeof text, "%d%.2f", i % 7, many + weigh(1, 0.25));
		total += strtod(text, NULL);
	}
	printf("%.2f %.1f %.1f\n", total, 1.5, 2.5);
}
