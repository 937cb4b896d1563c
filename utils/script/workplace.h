/* A script has a working directory of its own, so that its chdir moves none of our paths. */
#pragma once

struct workplace {
	int ours, scripts; /* descriptors, or -1 */
};

/* Both start as the current directory. */
struct workplace workplace_open(void);

/* Before and after the script runs. */
void workplace_enter(const struct workplace *workplace);
void workplace_leave(struct workplace *workplace);

void workplace_close(struct workplace *workplace);
