#include "text/histogram.h"

#include <inttypes.h>

#include "base/units.h"
#include "text/json.h"
#include "text/timing.h"

enum {
	BAR_WIDTH = 28,
	EDGE_WIDTH = 7,
};

/* Appends a time such as "1.5 ms". The edge of a bin never has more than three digits. */
static void put_short_time(struct buffer *out, uint64_t time, int width)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double scaled = (double)time;
	size_t unit = 0, start = out->size;

	for (; scaled >= 1000 && unit + 1 < COUNT_OF(units); unit++)
		scaled /= 1000;
	buffer_printf(out, scaled < 999.5 ? "%.3g %2s" : "%.0f %2s", scaled, units[unit]);
	pad_left(out, start, (size_t)width);
}

static void put_count_of(struct buffer *out, uint64_t count, const char *timing)
{
	if (!count)
		return;
	buffer_put_text(out, "; ");
	put_grouped(out, count);
	buffer_printf(out, " of the times %s %s", count == 1 ? "is" : "are", timing);
}

static void print_summary(struct printer *printer, const char *name, const struct distribution *all)
{
	struct buffer *out = &printer->output.text;

	buffer_put_text(out, "# ");
	print_text(printer, name);
	buffer_put_text(out, ": ");
	put_grouped(out, all->calls);
	buffer_put_text(out, all->calls == 1 ? " call" : " calls");
	if (all->calls) {
		buffer_put_text(out, ", shortest ");
		put_short_time(out, all->shortest, 0);
		buffer_put_text(out, ", average ");
		put_short_time(out, all->time / all->calls, 0);
		buffer_put_text(out, ", longest ");
		put_short_time(out, all->longest, 0);
	}
	put_count_of(out, all->untimed_calls, timing_name(TIMING_ESTIMATED));
	put_count_of(out, all->adjusted_calls, timing_name(TIMING_ADJUSTED));
	buffer_put_byte(out, '\n');
}

static void print_bars(struct printer *printer, const struct distribution *all)
{
	struct buffer *out = &printer->output.text;
	uint64_t tallest = 0, so_far = 0;
	char bar[BAR_WIDTH];

	memset(bar, '#', sizeof(bar));
	FOR_EACH(bin, all)
		tallest = MAX(tallest, bin->calls);
	buffer_put_text(out, "     From    Below       Calls  So far    Time\n"
	                     "  =======  =======  ==========  ======  ======\n");
	FOR_EACH(bin, all) {
		size_t length = (size_t)((double)bin->calls / (double)tallest * BAR_WIDTH);

		so_far += bin->calls;
		put_short_time(out, bin->from, 2 + EDGE_WIDTH);
		put_short_time(out, bin->to, 2 + EDGE_WIDTH);
		buffer_printf(out, "  %10" PRIu64, bin->calls);
		if (bin->calls) {
			/* Rounded down, so that only the last row says 100%. */
			uint64_t thousandths =
				(uint64_t)((unsigned __int128)so_far * 1000 / all->calls);

			buffer_printf(out, "  %5.1f%%  %5.1f%%  ", (double)thousandths / 10,
			              (double)bin->time * 100 / (double)MAX(all->time, 1));
			print_colored(printer, COLOR_CYAN, length ? bar : ".", MAX(length, 1));
		}
		buffer_put_byte(out, '\n');
	}
}

static void put_as_json(struct buffer *out, const char *name, const struct distribution *all)
{
	buffer_put_text(out, "{\"function\": ");
	put_json_text(out, name);
	if (all->untimed_calls || all->adjusted_calls)
		buffer_printf(out, ", \"estimated\": %" PRIu64 ", \"adjusted\": %" PRIu64,
		              all->untimed_calls, all->adjusted_calls);
	buffer_printf(out,
	              ", \"calls\": %" PRIu64 ", \"total_ns\": %" PRIu64 ", \"min_ns\": %" PRIu64
	              ", \"max_ns\": %" PRIu64 ", \"bins\": [",
	              all->calls, all->time, all->shortest, all->longest);
	FOR_EACH(bin, all)
		buffer_printf(out,
		              "%s\n{\"from_ns\": %" PRIu64 ", \"below_ns\": %" PRIu64
		              ", \"calls\": %" PRIu64 ", \"total_ns\": %" PRIu64 "}",
		              bin == all->items ? "" : ",", bin->from, bin->to, bin->calls,
		              bin->time);
	buffer_put_text(out, "\n]}\n");
}

void print_histogram(struct printer *printer, const char *name,
                     const struct distribution *distribution, enum listing_format format)
{
	struct buffer *out = &printer->output.text;

	if (format == LISTING_JSON) {
		put_as_json(out, name, distribution);
	} else if (format == LISTING_CSV) {
		buffer_put_text(out, "from_ns,below_ns,calls,total_ns\n");
		FOR_EACH(bin, distribution)
			buffer_printf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n",
			              bin->from, bin->to, bin->calls, bin->time);
	} else {
		print_summary(printer, name, distribution);
		if (distribution->count)
			print_bars(printer, distribution);
	}
}
