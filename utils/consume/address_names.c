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

const char *address_name(struct address_names *names, enum address_kind kind, uint64_t address)
{
	struct map *known = &names->known[kind];

	/* Another module may have been loaded at the same address. */
	if (names->load_count != names->image->load_count || known->count == MAX_KNOWN) {
		address_names_free(names);
		names->load_count = names->image->load_count;
	}

	const char *name = (const char *)map_get(known, address);
	if (name)
		return name;

	/* A call lies before the address that it returns to. */
	const struct loaded_module *load =
		image_module_at(names->image, address - (kind == ADDRESS_OF_CALL_SITE));
	if (!load)
		return "";
	name = ask_module(names, load, kind, address);
	map_set(known, address, (uintptr_t)name);
	return name;
}
