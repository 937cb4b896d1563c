/*
 * Which programs of a recording are patched when no option says what to hook. The first one that
 * is more than a wrapper, such as env, decides for those that follow.
 */
#pragma once

#include "base/common.h"

enum patched_programs {
	PATCH_NO_PROGRAM,     /* an option has chosen, or the first program has compiler hooks */
	PATCH_FIRST_PROGRAM,  /* it is yet to come */
	PATCH_BUILT_PROGRAMS, /* under a shell, a script or make: those that are not installed */
	PATCH_ALL_PROGRAMS,   /* but for launchers */
};

/* The next program to start is the interpreter of a script. */
void note_script(enum patched_programs *patched);

/* Whether to patch the program that starts now. */
bool is_program_patched(enum patched_programs *patched, const char *path, bool has_compiler_hooks);
