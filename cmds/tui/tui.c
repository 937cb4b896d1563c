#include "../commands.h"

#ifdef HAVE_NCURSESW

#include "../reading.h"
#include "browser.h"

int run_tui(const struct options *options, struct error *error)
{
	struct reading reading;
	int status = reading_open(&reading, trace_directory(options), options, FOR_READING, error);

	if (status == 0)
		status = browse(reading.view, options, error);
	reading_close(&reading);
	return status;
}

#else

int run_tui(const struct options *options, struct error *error)
{
	(void)options;
	return fail(error, "this tracery was built without ncursesw, which tui needs; install "
	                   "pkg-config and libncurses-dev, then run ./configure and make again");
}

#endif
