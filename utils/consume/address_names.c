#include "consume/address_names.h"

#include "plan/values/call_site.h"

enum {
	MAX_KNOWN = 1 << 14
};

void address_names_free(struct address_names *names)
{
	for (size_t kind = 0; kind < ADDRESS_KINDS; kind++)
		map_free(&names->known[kind]);
}

static const char *ask_module(const struct address_names *names, const struct loaded_module *load,
                              enum address_kind kind, uint64_t address)
{
	HOLD(names->modules_lock);
	const char *name = kind == ADDRESS_OF_CALL_SITE
	                           ? call_site_text(load->module->file, address - load->bias)
	                           : image_symbol_at(names->image, address);

	if (!name && kind == ADDRESS_OF_MUTEX)
		name = member_name_at(names->image, address);
	return name ? name : "";
}

static void note_gap_around(struct address_names *names, uint64_t address)
{
	uint64_t start = 0, end = UINT64_MAX;

	FOR_EACH(load, &names->image->loads) {
		const struct elf_file *elf = load->module->file->elf;

		if (load->bias + elf->lowest_address > address)
			end = MIN(end, load->bias + elf->lowest_address);
		else
			start = MAX(start, load->bias + elf->highest_address);
	}
	if (start <= address)
		names->gaps[names->gap_count++ % KNOWN_GAPS] =
			(struct address_gap){ start, end - start };
}

const char *address_name(struct address_names *names, enum address_kind kind, uint64_t address)
{
	struct map *known = &names->known[kind];
	/* A call lies before the address that it returns to. */
	uint64_t place = address - (kind == ADDRESS_OF_CALL_SITE);

	if (are_gaps_current(names) && is_in_a_gap(names, place))
		return "";
	/* Another module may have been loaded at the same address. */
	if (!are_gaps_current(names) || known->count == MAX_KNOWN) {
		address_names_free(names);
		memset(names->gaps, 0, sizeof(names->gaps));
		names->load_count = names->image->load_count;
	}

	const char *name = (const char *)map_get(known, address);
	if (name)
		return name;

	const struct loaded_module *load = image_module_at(names->image, place);
	if (!load) {
		note_gap_around(names, place);
		return "";
	}
	name = ask_module(names, load, kind, address);
	map_set(known, address, (uintptr_t)name);
	return name;
}
