/* The code of a site whose function may be ordered: see protocol/ordering.h. */
#pragma once

#include "code/changes.h"

/* In the place of the call of the site's hook, which finish_ordered_sites() puts out of the way. */
void put_ordered_site(struct edit *edit, const struct hook_call *call);
