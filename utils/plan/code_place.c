#include "plan/code_place.h"

static const struct plan *plan_of(const struct loaded_module *load)
{
	return (const struct plan *)load->plan.next;
}

static uint32_t function_at(const struct loaded_module *load, uint32_t offset)
{
	const struct module *module = load->module;
	const struct plan_function *function = plan_function_at(plan_of(load), offset);

	if (!function || !module->first_function)
		return 0;

	uint32_t index =
		(uint32_t)(function - PLAN_TABLE(plan_of(load), functions, struct plan_function));
	uint32_t owner = module->choices[index].owner;
	return module->first_function + (owner ? owner - 1 : index);
}

static bool is_jump_to_trampoline(const struct plan *plan, uint32_t offset)
{
	const struct plan_patch *patch = PLAN_FIND_LAST(plan, patches, struct plan_patch, offset);

	return patch && patch->offset == offset &&
	       (patch->is_island || plan_window_at(plan, offset));
}

static struct code_place place_in_module(const struct loaded_module *load,
                                         const struct planner *planner, uint64_t address)
{
	struct code_place place = { .module = load->module,
		                    .offset = module_offset(load->module->file,
		                                            address - load->bias) };

	if (!load->trampoline_area)
		return place;
	place.function = function_at(load, place.offset);
	place.is_in_hooks = is_jump_to_trampoline(plan_of(load), place.offset) &&
	                    !(place.function && planner->functions.items[place.function].descent);
	return place;
}

static struct code_place place_in_trampoline(const struct loaded_module *load, uint32_t area_offset)
{
	const struct plan *plan = plan_of(load);
	const struct plan_origin *origin =
		PLAN_FIND_LAST(plan, origins, struct plan_origin, area_offset);

	if (!origin || origin->offset == ORIGIN_CALLED)
		return (struct code_place){ true, load->module, 0, 0 };

	/* The jump back stands for the instruction after the window. */
	uint32_t offset = origin_offset(origin, area_offset);
	return (struct code_place){ !origin->is_copy || !plan_window_at(plan, offset), load->module,
		                    offset, function_at(load, offset) };
}

static bool has_trampoline_at(const struct loaded_module *load, uint64_t address)
{
	return load->trampoline_area &&
	       address - load->trampoline_area < plan_of(load)->trampoline_area.count;
}

/* Modules that were unloaded are still listed, so the latest at an address is the right one. */
struct code_place code_place_at(const struct image *image, const struct planner *planner,
                                uint64_t address)
{
	const struct loaded_module *latest = image_module_at(image, address);

	FOR_EACH(load, &image->loads)
		if (has_trampoline_at(load, address) && (!latest || load->serial > latest->serial))
			latest = load;
	if (!latest)
		return (struct code_place){ 0 };
	return has_trampoline_at(latest, address)
	               ? place_in_trampoline(latest, (uint32_t)(address - latest->trampoline_area))
	               : place_in_module(latest, planner, address);
}

void place_trampoline_area(struct image *image, struct trampoline_place place)
{
	struct loaded_module *load = place.handle - 1 < image->loads.count
	                                     ? &image->loads.items[place.handle - 1]
	                                     : NULL;

	if (load && load->plan.next)
		load->trampoline_area = place.address;
}
