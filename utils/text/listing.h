/* What the tables of `report` have in common. */
#pragma once

#include "text/printer.h"

enum listing_format {
	LISTING_TEXT,
	LISTING_CSV,
	LISTING_JSON,
};

/* Prints a time of 0 too, since a blank would shift the columns for a script. */
static inline void print_time_cell(struct printer *printer, uint64_t time)
{
	if (time)
		print_duration(printer, time);
	else
		buffer_put_text(&printer->output.text, "  0.000 us");
}

/* Prints the gap between two columns, and then the time. */
static inline void print_next_time(struct printer *printer, uint64_t time)
{
	buffer_put_text(&printer->output.text, "  ");
	print_time_cell(printer, time);
}
