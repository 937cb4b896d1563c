/* The keys of a trace's info that say what was hooked, and what was not. */
#pragma once

#define HOOKED_FACT "patched"

/* Followed by the name of a library function. The value names modules without hooks. */
#define UNTRACED_CALLERS_FACT "untraced callers of "

#define HOOK_EVERYTHING "-P '.@*'"
