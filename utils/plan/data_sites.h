/* The words of a module that the runtime sets or looks at: see struct plan_data_site. */
#pragma once

#include "plan/draft.h"

/* Whether the module uses tracery.h; and in that, tracery_on() or tracery_off(). */
bool has_marks(const struct module_file *file);
bool has_toggles(const struct module_file *file);

/* False if the address is not in memory of the right kind. */
bool draft_data_site(struct draft *draft, uint64_t address, struct plan_data_site data_site);

/* Those of tracery.h and of -W var:. */
void draft_data_sites(struct draft *draft);
