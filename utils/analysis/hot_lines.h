/* The lines of the whole program, ranked by their time. */
#pragma once

#include "analysis/line_profile.h"

/* Where lines are not known, a row stands for all such code of one function. */
struct hot_line {
	struct source_file *file; /* or NULL */
	uint32_t line;
	const struct source_function *function; /* that has the line */
	const struct source_function *host; /* that it was compiled into; the first of several */
	uint32_t traced_host;               /* the id of that one in the trace, or 0 */
	bool has_several_hosts;

	struct sampled_time spent;
	bool is_counted; /* in all the hosts that have samples of it */
	uint64_t count;
};

typedef ARRAY(struct hot_line) hot_line_list;

enum line_hosts {
	HOSTS_TOGETHER,
	HOSTS_APART, /* an inlined line has a row for each function that it was inlined into */
};

/*
 * Lists the lines that have samples, or were counted and have run. The hottest come first. False
 * when memory runs out; free the list even then.
 */
bool rank_lines(const struct line_profile *profile, enum line_hosts hosts, hot_line_list *lines);
