/* The keys of a trace's info that say what was hooked, and what was not. */
#pragma once

#define HOOKED_FACT "patched"

/* Followed by the name of a library function. The value names modules without hooks. */
#define UNTRACED_CALLERS_FACT "untraced callers of "

/* It is there if the calls that Python's libraries make are left out. */
#define PYTHON_LIBRARIES_FACT "python library calls"

#define HOOK_EVERYTHING "-P '.@*'"
