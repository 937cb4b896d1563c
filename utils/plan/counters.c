/* Which functions get a counter: see protocol/counting.h. */
#include "code/arch.h"
#include "plan/draft.h"
#include "protocol/hook_state.h"

void draft_counters(struct draft *draft)
{
	if (!draft->planner->settings.counts_calls || draft->edit.failed)
		return;

	uint32_t *ids = calloc(draft->functions.count + 1, sizeof(*ids));
	draft->rewriter.counted_ids = ids;
	draft->failed |= !ids;
	FOR_EACH(site, &draft->edit.sites) {
		if (!ids || site->kind != SITE_ENTRY || (site->flags & SITE_KEEPS_FLAGS))
			continue;

		const struct plan_function *function = &draft->functions.items[site->function];
		if (!function->role && function->id < MAX_COUNTERS)
			ids[site->function] = function->id;
	}
}

void start_counted(struct draft *draft)
{
	struct edit *edit = &draft->edit;
	struct map doors = { 0 };

	FOR_EACH(door, &edit->doors) {
		struct plan_function *function = &draft->functions.items[door->function];

		if (!may_move_down(&draft->planner->functions.items[function->id]))
			continue;
		function->descent = DOWN_TO_COUNTED;
		function->flags |= FUNCTION_SUSPENDED;
		function->may_be_ordered = false;
		draft->failed |=
			!map_set(&doors, door->offset, door->area_offsets[DOWN_TO_COUNTED]);
	}
	FOR_EACH(function, &draft->functions)
		if (function->id && (function->flags & FUNCTION_MAKES_TAIL_CALLS)) {
			function->flags |= FUNCTION_ENDS_AT_CALLER;
			function->may_be_ordered = false;
		}
	FOR_EACH(patch, &edit->patches)
		if (map_get(&doors, patch->offset))
			aim_patch(patch, (uint32_t)map_get(&doors, patch->offset));
	map_free(&doors);
}

void finish_counters(struct draft *draft)
{
	struct edit *edit = &draft->edit;
	uint32_t count = (uint32_t)draft->functions.count;
	uint32_t permit = (uint32_t)permits_offset((uint32_t)edit->sites.count, count) +
	                  count * (uint32_t)sizeof(uint64_t);

	FOR_EACH(position, &edit->counter_permits)
		aim_at_permit(edit, *position, (int32_t)permit);
	FOR_EACH(door, &edit->doors)
		draft->planner->functions.items[draft->functions.items[door->function].id]
			.has_counter = true;
	draft->counter_count = edit->counter_permits.count;
}
