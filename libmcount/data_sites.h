/* The words of a module that tracery.h, SDT probes and -W var: have the runtime look after. */
#pragma once

#include "modules.h"

void data_sites_connect(const struct module *module);
