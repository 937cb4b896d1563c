/* Warnings for a script that runs without an error, and yet is not called as its author meant. */
#pragma once

#include "script/translator.h"

/* `definitions` has the names of the script's functions, each with its terminator. */
void tell_of_missing_callbacks(const struct script_settings *settings,
                               const bool has[CALLBACK_COUNT], const struct buffer *definitions);

/* A list may have names from several programs, so this warns only if no entry matches. */
void tell_of_unmatched_list(const struct script_settings *settings, struct translator *translator,
                            struct view *view);
