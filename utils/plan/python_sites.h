/* Tells the runtime where the API of a Python interpreter is. */
#pragma once

#include "plan/draft.h"

void draft_python_sites(struct draft *draft);
