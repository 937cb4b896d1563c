#include "text/difference.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"

enum {
	DIFFERENCE_WIDTH = 11,
	PERCENTAGE_WIDTH = 9
};

void put_number(struct buffer *out, enum column_unit unit, uint64_t value)
{
	if (unit == UNIT_HUNDREDTHS)
		buffer_printf(out, "%" PRIu64 ".%02" PRIu64 "%%", value / 100, value % 100);
	else
		(unit == UNIT_TIMESTAMP ? put_timestamp : put_decimal)(out, value);
}

double percentage_of(uint64_t base, uint64_t other)
{
	return base && other ? ((double)other - (double)base) * 100 / (double)base : NAN;
}

static bool shows_percentage(const struct diff_policy *policy, enum column_unit unit)
{
	return policy->shows_percentages && unit == UNIT_TIME;
}

void put_difference(struct buffer *out, const struct diff_policy *policy, enum column_unit unit,
                    const uint64_t values[2], bool is_raw)
{
	uint64_t base = values[0], other = values[1];
	uint64_t magnitude = MAX(base, other) - MIN(base, other);
	double percentage = percentage_of(base, other);

	if (shows_percentage(policy, unit)) {
		/* Large percentages lose their decimals, to fit the column. */
		buffer_printf(out, isnan(percentage) ? "N/A" : "%+.*f%%", percentage < 9999 ? 2 : 0,
		              percentage);
	} else if (unit != UNIT_TIME || is_raw) {
		buffer_put_byte(out, other < base ? '-' : '+');
		put_number(out, unit, magnitude);
	} else if (magnitude) {
		buffer_put_byte(out, other < base ? '-' : '+');
		put_short_duration(out, magnitude);
	} else {
		buffer_put_text(out, "0 us");
	}
}

static int difference_width(const struct diff_policy *policy, enum column_unit unit, int width)
{
	if (!policy->shows_both_sides)
		return MAX(width + 1, DIFFERENCE_WIDTH);
	if (shows_percentage(policy, unit))
		return PERCENTAGE_WIDTH;
	return unit == UNIT_TIME ? DIFFERENCE_WIDTH : width;
}

/* The gap after the base's value (side 0) or the other's (side 1). */
static size_t gap_after(const struct diff_policy *policy, enum column_unit unit, size_t side)
{
	return unit == UNIT_TIME && (!side || !policy->shows_percentages) ? 2 : 1;
}

int difference_cell_width(const struct diff_policy *policy, enum column_unit unit, int width)
{
	int sides = 2 * width + (int)(gap_after(policy, unit, 0) + gap_after(policy, unit, 1));

	return difference_width(policy, unit, width) + (policy->shows_both_sides ? sides : 0);
}

void print_difference(struct printer *printer, const struct diff_policy *policy,
                      enum column_unit unit, int width, const uint64_t values[2])
{
	struct buffer *out = &printer->output.text;
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t side = 0; side < 2 && policy->shows_both_sides; side++) {
		size_t start = out->size;

		if (unit != UNIT_TIME)
			put_number(out, unit, values[side]);
		else if (values[side])
			print_duration(printer, values[side]);
		else
			buffer_put_byte(out, '-');
		pad_left(out, start, (size_t)width);
		buffer_fill(out, ' ', gap_after(policy, unit, side));
	}
	put_difference(&text, policy, unit, values, false);
	pad_left(&text, 0, (size_t)difference_width(policy, unit, width));
	print_colored(printer,
	              values[0] == values[1]  ? COLOR_NONE
	              : values[1] > values[0] ? COLOR_RED
	                                      : COLOR_BLUE,
	              text.data, text.size);
}

void print_diff_title(struct printer *printer, struct view *const views[2], bool has_noise)
{
	struct buffer *out = &printer->output.text;

	buffer_put_text(out, "#\n# tracery diff\n");
	for (size_t side = 0; side < 2; side++) {
		const struct trace *trace = view_trace(views[side]);

		buffer_put_text(out, side ? "#  [1] diff: " : "#  [0] base: ");
		print_untrusted(printer, trace_path(trace), 0);
		buffer_put_text(out, "\t(from ");
		print_untrusted(printer, trace_info(trace, "cmdline"), 0);
		buffer_put_text(out, ")\n");
	}
	buffer_put_text(out, has_noise ? "#  " NOISE_LEGEND "\n" : "#\n");
}
