/* Where the blocks of a recording go. */
#pragma once

#include "base/common.h"

struct store_settings {
	const char *directory;
};
