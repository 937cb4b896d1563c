/* What the other commands and the option parser need of scripts. */
#pragma once

#include "options.h"

/* Like record_into(), with the script of -S, if there is one, running in the recorder. */
int record_with_script(const struct options *options, const char *directory, bool *has_trace,
                       struct error *error);

/* The words of the script's option comments. In option_file.c. */
int read_script_options(const char *path, word_list *words, struct pool *pool, struct error *error);
