#include "sites.h"

/* In one piece, so that the assembly can reach both from one address. */
struct {
	uint32_t index[INDEX_SLOTS];
	struct shortcut records[MAX_SHORTCUTS];
} shortcut_table;

static struct shortcut *const shortcuts = shortcut_table.records;
static uint32_t shortcuts_used;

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
	kept->is_inlined = site->is_inlined;
	kept->target = site->target;
	kept->function = site->function;
	STORE(kept->is_stale, false);
	if (!stale)
		index_publish(site_index, site->address, number * sizeof(*site));
	return kept;
}

void shortcut_add(const struct shortcut *shortcut)
{
	uint32_t hash = (uint32_t)(shortcut->site + shortcut->caller), probe = hash, known;

	do
		known = index_find(shortcut_table.index, shortcuts, shortcut->site, &probe) /
		        sizeof(*shortcut);
	while (known && shortcuts[known].caller != shortcut->caller);

	uint32_t number = known ? known : index_reserve(&shortcuts_used, MAX_SHORTCUTS);
	struct shortcut *kept = &shortcuts[number];
	if (!number || (known && kept->mode != MODE_STALE))
		return;
	kept->site = shortcut->site;
	kept->caller = shortcut->caller;
	/* A thread that was stopped in a hook has seen the old mode, and has yet to read the rest.
	 */
	if (shortcut->tag) {
		kept->stub = shortcut->stub;
		kept->tag = shortcut->tag;
	}
	if (shortcut->tag || shortcut->target)
		kept->target = shortcut->target;
	STORE(kept->mode, shortcut->mode);
	if (!known)
		index_publish(shortcut_table.index, hash, number * sizeof(*shortcut));
}

void sites_forget(uintptr_t start, uintptr_t end)
{
	for (uint32_t number = 1; number <= LOAD(sites_used) && number < MAX_SITES; number++)
		if (sites[number].address > start && sites[number].address <= end)
			STORE(sites[number].is_stale, true);
	for (uint32_t number = 1; number <= LOAD(shortcuts_used) && number < MAX_SHORTCUTS;
	     number++)
		if (shortcuts[number].site > start && shortcuts[number].site <= end)
			STORE(shortcuts[number].mode, MODE_STALE);
}

void sites_describe(struct resident_header *header)
{
	header->shortcuts = (uintptr_t)shortcuts;
	header->shortcut_count = (uintptr_t)&shortcuts_used;
}
