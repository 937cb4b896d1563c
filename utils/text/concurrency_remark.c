#include "text/concurrency_remark.h"

#include "analysis/concurrency.h"

/* Beyond this many threads, each range of counts ends at twice the one before. */
#define LISTED_SINGLY 4

static void put_shares(struct buffer *out, const struct concurrency *concurrency, double whole)
{
	const char *separator = ": ";

	for (size_t low = 0, high = 0; low < concurrency->times.count; low = high + 1) {
		double time = 0;

		high = MIN(low <= LISTED_SINGLY ? low : 2 * (low - 1),
		           concurrency->times.count - 1);
		for (size_t count = low; count <= high; count++)
			time += (double)concurrency->times.items[count];
		if (time < whole / 200)
			continue;
		buffer_printf(out, low < high ? "%s%zu to %zu" : "%s%zu", separator, low, high);
		buffer_printf(out, " for %.0f%%%s", 100 * time / whole,
		              *separator == ':' ? " of the time" : "");
		separator = ", ";
	}
}

void remark_on_concurrency(struct buffer *remarks, struct view *view)
{
	struct concurrency concurrency;
	double whole = 0, work = 0;

	if (trace_tasks(view_trace(view))->count < 2)
		return;
	if (measure_concurrency(view, &concurrency, &(struct error){ "" }) == 0 &&
	    concurrency.most_alive > 1) {
		for (size_t count = 0; count < concurrency.times.count; count++) {
			whole += (double)concurrency.times.items[count];
			work += (double)concurrency.times.items[count] * (double)count;
		}
		buffer_printf(remarks, "of %zu threads, %.1f were at work at once on average",
		              concurrency.most_alive, work / whole);
		put_shares(remarks, &concurrency, whole);
		buffer_put_byte(remarks, '\n');
	}
	free(concurrency.times.items);
}
