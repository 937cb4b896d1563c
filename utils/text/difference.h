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
	/* The CPU units are shown as text; their numeric value is the count of CPUs. */
	UNIT_CPU_MASK,
	UNIT_CPU_LIST,
	UNIT_TRACE, /* the label of a member of a merged trace; its numeric value is its time */
};

struct diff_policy {
	bool sorts_by_signed_difference;
	bool shows_percentages;
	bool shows_both_sides;
	bool shows_noise; /* adds a column for noise to a report's text and CSV */
};

/* A time is in nanoseconds. */
void put_number(struct buffer *out, enum column_unit unit, uint64_t value);

/* NAN if one side is 0. */
double percentage_of(uint64_t base, uint64_t other);

/*
 * Appends the other value minus the base, with its sign and no padding. `is_raw` leaves times in
 * nanoseconds.
 */
void put_difference(struct buffer *out, const struct diff_policy *policy, enum column_unit unit,
                    const uint64_t values[2], bool is_raw);

/* Prints a cell of a text table: the difference, preceded by both values if the policy says so. */
void print_difference(struct printer *printer, const struct diff_policy *policy,
                      enum column_unit unit, int width, const uint64_t values[2]);

/* The width of a cell of print_difference(), if one value alone takes `width`. */
int difference_cell_width(const struct diff_policy *policy, enum column_unit unit, int width);

/* The lines that name the two traces. */
void print_diff_title(struct printer *printer, struct view *const views[2], bool has_noise);
