/*
 * A script has a working directory of its own, so that its chdir does not affect our relative
 * paths.
 */
#pragma once

struct script_cwd {
	int ours, scripts; /* descriptors, or -1 */
};

/* Both start as the current directory. */
struct script_cwd script_cwd_open(void);

/* Call these before and after the script runs. */
void script_cwd_enter(const struct script_cwd *script_cwd);
void script_cwd_leave(struct script_cwd *script_cwd);

void script_cwd_close(struct script_cwd *script_cwd);
