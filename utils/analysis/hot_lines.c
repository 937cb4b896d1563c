#include "analysis/hot_lines.h"

static int by_line(const struct hot_line *left, const struct hot_line *right)
{
	if (left->file && right->file)
		return left->file != right->file ? COMPARE(left->file->id, right->file->id)
		                                 : COMPARE(left->line, right->line);
	return left->file != right->file ? COMPARE(!left->file, !right->file)
	                                 : COMPARE(left->function->id, right->function->id);
}

static int by_line_and_host(const void *left_line, const void *right_line)
{
	const struct hot_line *left = left_line, *right = right_line;
	int order = by_line(left, right);

	return order                       ? order
	       : left->host != right->host ? COMPARE(left->host->id, right->host->id)
	                                   : COMPARE(right->spent.time, left->spent.time);
}

static int hottest_first(const void *left_line, const void *right_line)
{
	const struct hot_line *left = left_line, *right = right_line;

	return left->spent.time != right->spent.time ? COMPARE(right->spent.time, left->spent.time)
	       : left->count != right->count         ? COMPARE(right->count, left->count)
	                                             : by_line_and_host(left, right);
}

static bool add_rows(const struct line_profile *profile, hot_line_list *lines)
{
	FOR_EACH(spot, &profile->spots) {
		const struct position *at = spot->position;
		struct hot_line line = { at->file,
			                 at->line,
			                 at->function,
			                 outermost(at)->function,
			                 traced_function_at(profile->map, spot->module,
			                                    spot->offset),
			                 .spent = spot->spent };

		if (!ARRAY_PUSH(lines, line))
			return false;
	}
	FOR_EACH(count, &profile->counts.lines) {
		struct hot_line line = { count->file,
			                 count->line,
			                 count->position->function,
			                 outermost(count->position)->function,
			                 count->host,
			                 .is_counted = true,
			                 .count = count->count };

		if (count->count && !ARRAY_PUSH(lines, line))
			return false;
	}
	return true;
}

static void merge_rows(hot_line_list *lines, enum line_hosts hosts)
{
	size_t kept = 0;

	FOR_EACH(line, lines) {
		struct hot_line *last = kept ? &lines->items[kept - 1] : NULL;

		if (!last || by_line(last, line) ||
		    (hosts == HOSTS_APART && last->host != line->host)) {
			lines->items[kept++] = *line;
			continue;
		}
		add_sampled_time(&last->spent, line->spent);
		last->count += line->count;
		last->has_several_hosts |= last->host != line->host;
		last->is_counted = hosts == HOSTS_APART ? last->is_counted || line->is_counted
		                                        : last->is_counted && line->is_counted;
	}
	lines->count = kept;
}

bool rank_lines(const struct line_profile *profile, enum line_hosts hosts, hot_line_list *lines)
{
	if (!add_rows(profile, lines))
		return false;
	ARRAY_SORT(lines, by_line_and_host);
	merge_rows(lines, HOSTS_APART);
	merge_rows(lines, hosts);
	ARRAY_SORT(lines, hottest_first);
	return true;
}
