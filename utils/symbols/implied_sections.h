/* Section headers for a file that has none, worked out from what the loader goes by. */
#pragma once

#include "base/buffer.h"
#include "symbols/elf_file.h"

/* Puts a copy of the file with such headers. False if the file has some, or implies none. */
bool put_with_implied_sections(struct buffer *out, const struct elf_file *file);
