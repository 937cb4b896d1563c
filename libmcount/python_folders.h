/* Which Python files are the program's own, and which are a library's. */
#pragma once

#include "python_api.h"

/* Takes note of sys.path[0], unless that has been done. The program may change it later. */
void python_note_start(void);

/* The file is that of a __main__ module. */
void python_note_script(const struct text *path);

/* `root` becomes the length of the own folder that the path starts with, or 0. */
bool python_is_own_file(const struct text *path, size_t *root);
