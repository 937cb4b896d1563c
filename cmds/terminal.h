/* Where output and messages go. */
#pragma once

#include "options/options.h"

int open_log(const char *path, struct error *error);

/* One line on stderr, or in the log. It may hold text from a traced program. */
void tell(const char *sentence);
void tell_formatted(const char *format, ...) PRINTF_LIKE(1);

/* Prints each line with tell(). This modifies the buffer. */
void tell_each_line(struct buffer *lines);

struct screen {
	struct printer printer;
	pid_t pager;
};

/* On a terminal, output has colours and goes through a pager, unless the options say otherwise. */
void screen_open(struct screen *screen, const struct options *options);

/*
 * Waits for the pager. Returns `status`, or -1 if the output could not be written. A reader that
 * has closed the pipe is not a failure.
 */
int screen_close(struct screen *screen, int status, struct error *error);
