/* Amounts of what a trace is weighed by: see trace_weight(). */
#pragma once

#include "base/units.h"
#include "read/trace.h"
#include "text/printer.h"

/* For a sentence or a label. With a weight of NULL, the amount is a time. */
static inline void put_weight(struct buffer *out, const struct weight *weight, uint64_t amount)
{
	enum {
		MOST_EXACT_BYTES = 99999
	};

	if (!weight) {
		put_short_duration(out, amount);
	} else if (weight->is_bytes && amount > MOST_EXACT_BYTES) {
		put_size(out, amount);
	} else {
		put_grouped(out, amount);
		buffer_put_text(out, weight->is_bytes ? " B" : "");
	}
}

/* These fill a cell of a table. The second has the other amount less the base. */
void print_weight(struct printer *printer, const struct weight *weight, int width, uint64_t amount);
void print_weight_difference(struct printer *printer, const struct weight *weight, int width,
                             const uint64_t amounts[2]);
