/* Options that are read from a file. Their words are kept in the pool. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/pool.h"

typedef ARRAY(char *) word_list;

int read_option_file(const char *path, word_list *words, struct pool *pool, struct error *error);

/* Reads the options in a script's option comments. */
int read_script_options(const char *path, word_list *words, struct pool *pool, struct error *error);
