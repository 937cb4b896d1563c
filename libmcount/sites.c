#include "sites.h"

uint32_t site_index[INDEX_SLOTS];
struct site sites[MAX_SITES];
static uint32_t sites_used;

struct site *site_remember(struct site *site)
{
	uint32_t probe = (uint32_t)site->address;
	uint32_t stale = index_find(site_index, sites, site->address, &probe) / sizeof(*site);
	uint32_t number = stale ? stale : index_reserve(&sites_used, MAX_SITES);
	struct site *kept = &sites[number];

	if (!number)
		return site;
	kept->address = site->address;
	kept->tag = site->tag;
	kept->target = site->target;
	kept->function = site->function;
	kept->stub_index = site->stub_index;
	STORE(kept->mode, site->mode);
	if (!stale)
		index_publish(site_index, site->address, number * sizeof(*site));
	return kept;
}

void sites_forget(uintptr_t start, uintptr_t end)
{
	for (uint32_t number = 1; number <= LOAD(sites_used) && number < MAX_SITES; number++)
		if (sites[number].address > start && sites[number].address <= end)
			STORE(sites[number].mode, SITE_STALE);
}
