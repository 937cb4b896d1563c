/* Debug files from the servers that DEBUGINFOD_URLS names, by way of libdebuginfod's cache. */
#pragma once

#include "base/progress.h"

bool has_debuginfod(void);

/* Whether a server is configured but the network may not be used. */
bool debuginfod_is_held_back(void);

/*
 * Until this is called, only files in the cache are found. tell() gets a message before each wait,
 * and `progress`, which may be NULL, follows each download.
 */
void debuginfod_allow_network(void (*tell)(const char *sentence), struct progress *progress);

/* The path of the debug file, which the caller frees, or NULL. `module` is its name in messages. */
char *debuginfod_find(const char *build_id, const char *module);
