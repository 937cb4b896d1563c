/* The line on stderr that says how far the reading of a trace has come. */
#pragma once

#include "base/progress.h"

/*
 * Returns a progress that is drawn once a second has passed, or NULL unless stderr is a terminal.
 */
struct progress *progress_on_terminal(void);

/* Takes the line off the terminal until the progress next advances. */
void progress_erase(void);

/* Removes the line for good, if output to this descriptor may reach the terminal too. */
void progress_make_way_for(int descriptor);
