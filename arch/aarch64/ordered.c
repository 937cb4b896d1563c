/* The sites of protocol/ordering.h. */
#include "ordered.h"

#include "protocol/event.h"
#include "put.h"

bool can_order_calls(void)
{
	return true;
}

void put_ordered_site(struct edit *edit, const struct hook_call *call)
{
	struct plan_site planned = edit->sites.items[call->site];
	bool awaits = call->at == ORIGIN_CALLED || (planned.flags & SITE_IF_AWAITED);
	unsigned index =
		(planned.kind == SITE_ENTRY ? 0 : ORDERED_IS_EXIT) | (awaits ? ORDERED_AWAITS : 0);
	struct ordered_site site = { call->site, .permit = put_room(edit, 2) };
	uint32_t has_no_permit = put_room(edit, 1);

	if (planned.kind == SITE_ENTRY)
		put_low_half(edit, call->id << TAG_ID_SHIFT | TAG_UNTIMED);
	put_call_of_short_hook(edit, index);

	uint32_t is_done = put_room(edit, 1);
	set_branch(edit, has_no_permit, BRANCH_IF_ZERO, SCRATCH, area_size(edit));
	put_site_call(edit, call->at, 0, call->site, ZERO_REGISTER);
	set_branch(edit, is_done, BRANCH_IF_ZERO, SCRATCH, area_size(edit));
	edit->failed |= !ARRAY_PUSH(&edit->ordered_sites, site);
}

void finish_ordered_sites(struct edit *edit, uint32_t function_count)
{
	for (size_t i = 0; !edit->failed && i < edit->ordered_sites.count; i++) {
		const struct ordered_site *site = &edit->ordered_sites.items[i];

		set_load(edit, site->permit, SCRATCH,
		         permit_offset(edit, site->site, function_count));
	}
}
