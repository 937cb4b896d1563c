/*
 * Running before every other constructor. The loader honours -z initfirst only for the last module
 * that has it, and before glibc 2.34 libpthread has it too.
 */
#pragma once

#include <link.h>

typedef void (*constructor)(int argc, char **argv, char **environment);

/* While the modules are being relocated: has that last module call `start` before its own. */
void come_before_rival(const struct link_map *modules, constructor start);
