/* The hottest lines of each trace, with their text only if the user has asked for it. */
#pragma once

#include "export/dump.h"
#include "export/page/frames.h"

/* Writes the member "lines" of the page's data. It may add frames. */
int put_page_lines(struct output *output, struct frames *frames,
                   const struct dump_settings *settings, struct error *error);
