/* The libraries that make up the C and C++ runtimes. */
#pragma once

#include "base/common.h"

/* By its name: the loader, glibc's parts and plugins, the C++ libraries, or a sanitizer's. */
bool is_runtime_library(const char *path);
