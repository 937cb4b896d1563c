/* What a view knows of the code inside functions: its samples by instruction, and the counts. */
#pragma once

#include "analysis/line_counts.h"

struct sampled_time {
	uint64_t time, samples;
};

static inline void add_sampled_time(struct sampled_time *sum, struct sampled_time more)
{
	sum->time += more.time;
	sum->samples += more.samples;
}

/* An instruction that has samples. */
struct spot {
	uint32_t module, offset;
	const struct position *position;
	struct sampled_time spent;
};

struct line_profile {
	struct view *view;
	struct line_map *map;
	ARRAY(struct spot) spots;     /* by module and offset */
	struct sampled_time all;      /* in the view, and outside the hooks */
	struct sampled_time unplaced; /* the part of that which lies in no module */
	struct sampled_time in_hooks;
	struct line_counts counts;
};

/* `directory` is that of --source-dir, or NULL. Free the profile even after a failure. */
int line_profile_read(struct line_profile *profile, struct view *view, const char *directory,
                      struct error *error);
void line_profile_free(struct line_profile *profile);

/* The samples of the instructions in an extent. */
struct sampled_time time_within(const struct line_profile *profile, struct extent extent);
