/* All that a page has for one measure, such as time: its frames, profiles, lines and warnings. */
#pragma once

#include "export/dump.h"
#include "export/page/frames.h"

struct measure {
	struct view *views[SIDES];   /* the second is NULL unless it is a comparison */
	struct view *const *origins; /* the views that those are weighed from, or else the same */
	struct buffer *remarks;      /* lines to warn of. More may be added */
	size_t most_paths; /* of the whole. The members share as many again, and so do the threads
	                    */
};

/* Writes it as members of a JSON object, each followed by a comma. */
int put_page_measure(struct output *output, const struct measure *measure,
                     const struct dump_settings *settings, struct error *error);
