/* Numbers in columns, alone or as the difference of two traces. */
#pragma once

#include "read/view.h"
#include "text/printer.h"

#define NOISE_MARK "~"
#define NOISE_LEGEND NOISE_MARK " marks a difference that may be noise"

enum column_unit {
	UNIT_TIME,
	UNIT_COUNT,
	UNIT_HUNDREDTHS, /* of a percent */
	UNIT_TIMESTAMP,
	UNIT_CPU_MASK, /* these two are text; their number is how many CPUs there are */
	UNIT_CPU_LIST,
};

struct diff_policy {
	bool sorts_by_signed_difference;
	bool shows_percentages;
	bool shows_both_sides;
	bool shows_noise; /* as a column of CSV; the other formats always do */
};

/* A time is in nanoseconds. */
void put_number(struct buffer *out, enum column_unit unit, uint64_t value);

/* NAN if one side is 0. */
double percentage_of(uint64_t base, uint64_t other);

/* The other less the base, with its sign and no padding. `is_raw` leaves times in nanoseconds. */
void put_difference(struct buffer *out, const struct diff_policy *policy, enum column_unit unit,
                    const uint64_t values[2], bool is_raw);

/* As a cell of text: the difference, after both sides if the policy says so. */
void print_difference(struct printer *printer, const struct diff_policy *policy,
                      enum column_unit unit, int width, const uint64_t values[2]);

/* Of that cell, where one side alone has `width`. */
int difference_cell_width(const struct diff_policy *policy, enum column_unit unit, int width);

/* The lines that name the two traces. */
void print_diff_title(struct printer *printer, struct view *const views[2], bool has_noise);
