#include "analysis/line_profile.h"

#include "analysis/sample_calls.h"

static int by_address(const void *left_spot, const void *right_spot)
{
	const struct spot *left = left_spot, *right = right_spot;

	return left->module != right->module ? COMPARE(left->module, right->module)
	                                     : COMPARE(left->offset, right->offset);
}

/* `known` has the position of each spot plus 1, by module and offset. */
static bool add_sample(struct line_profile *profile, struct map *known,
                       const struct trace_sample *sample)
{
	struct sampled_time spent = { sample->period, 1 };
	struct spot spot = { sample->place - SAMPLE_IN_MODULE, sample->offset, NULL, spent };
	uint64_t key = (uint64_t)spot.module << 32 | spot.offset, position = map_get(known, key);

	if (sample->place == SAMPLE_IN_HOOKS) {
		add_sampled_time(&profile->in_hooks, spent);
		return true;
	}
	add_sampled_time(&profile->all, spent);
	if (spot.module >= trace_modules(view_trace(profile->view))->count)
		add_sampled_time(&profile->unplaced, spent);
	else if (position)
		add_sampled_time(&profile->spots.items[position - 1].spent, spent);
	else
		return ARRAY_PUSH(&profile->spots, spot) &&
		       map_set(known, key, profile->spots.count);
	return true;
}

static bool add_spots(struct line_profile *profile, const sample_list *samples)
{
	struct map known = { 0 };
	bool is_fine = true;

	FOR_EACH(sample, samples)
		is_fine = is_fine && add_sample(profile, &known, sample);
	map_free(&known);
	ARRAY_SORT(&profile->spots, by_address);
	FOR_EACH(spot, &profile->spots)
		is_fine = is_fine &&
		          (spot->position = position_at(profile->map, spot->module, spot->offset));
	return is_fine;
}

int line_profile_read(struct line_profile *profile, struct view *view, const char *directory,
                      struct error *error)
{
	sample_list samples = { 0 };

	*profile = (struct line_profile){ view, .map = line_map_create(view, directory) };

	int status = profile->map ? read_shown_samples(view, profile->map, &samples, NULL, error)
	                          : fail_memory(error);
	if (status == 0 && (!add_spots(profile, &samples) ||
	                    !count_lines(view_trace(view), profile->map, &profile->counts)))
		status = fail_memory(error);
	free(samples.items);
	return status;
}

void line_profile_free(struct line_profile *profile)
{
	line_counts_free(&profile->counts);
	free(profile->spots.items);
	line_map_free(profile->map);
}

struct sampled_time time_within(const struct line_profile *profile, struct extent extent)
{
	const struct spot key = { extent.module, .offset = (uint32_t)extent.start };
	const struct spot *spots = profile->spots.items;
	struct sampled_time sum = { 0 };

	for (size_t i = PARTITION_POINT(spot, &profile->spots, by_address(spot, &key) < 0);
	     i < profile->spots.count && spots[i].module == extent.module &&
	     spots[i].offset < extent.end;
	     i++)
		add_sampled_time(&sum, spots[i].spent);
	return sum;
}
