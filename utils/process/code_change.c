#include "process/code_change.h"

#include "code/arch.h"
#include "cpu.h"
#include "edit.h"

enum {
	MAX_PLAN_SIZE = 1 << 30,
	PAGE = 4096
};

static const struct plan *plan_of(const struct code_change *change)
{
	return (const struct plan *)change->plan.data;
}

static struct plan_function *functions_of(const struct code_change *change)
{
	return PLAN_TABLE(plan_of(change), functions, struct plan_function);
}

static bool table_fits(const struct code_change *change, struct plan_table table, size_t item_size)
{
	return table.offset % sizeof(uint64_t) == 0 &&
	       table.offset + table.count * item_size <= change->plan.size;
}

static bool patches_are_sound(const struct code_change *change)
{
	const struct plan *plan = plan_of(change);

	if (!table_fits(change, plan->patches, sizeof(struct plan_patch)))
		return false;

	const struct plan_patch *patches = PLAN_TABLE(plan, patches, struct plan_patch);
	for (const struct plan_patch *patch = patches; patch < patches + plan->patches.count;
	     patch++)
		if (patch->group >= plan->group_count || patch->offset >= plan->module_size)
			return false;
	return true;
}

static const struct plan_patch *patch_of(const struct plan *plan, const struct plan_door *door)
{
	return PLAN_FIND_LAST(plan, patches, struct plan_patch, door->offset);
}

static bool doors_are_sound(const struct code_change *change)
{
	const struct plan *plan = plan_of(change);

	if (!table_fits(change, plan->doors, sizeof(struct plan_door)))
		return false;

	const struct plan_door *doors = PLAN_TABLE(plan, doors, struct plan_door);
	for (const struct plan_door *door = doors; door < doors + plan->doors.count; door++)
		if (door->function >= plan->functions.count ||
		    functions_of(change)[door->function].descent >= DESCENT_COUNT ||
		    (door == doors && !patch_of(plan, door)) ||
		    (door > doors && door[-1].offset > door->offset))
			return false;
	return true;
}

/* The plan is validated, since the program may have overwritten it. */
static bool read_plan(struct code_change *change, pid_t tid)
{
	struct plan header;

	/* The buffer must not move when the origins are added. */
	if (change->place.plan_size > MAX_PLAN_SIZE ||
	    !read_memory(tid, change->place.plan, &header, sizeof(header)) ||
	    header.origins.offset < sizeof(header) ||
	    header.origins.offset > change->place.plan_size ||
	    !buffer_reserve(&change->plan, change->place.plan_size) ||
	    !append_memory(&change->plan, tid, change->place.plan, header.origins.offset))
		return false;

	const struct plan *plan = plan_of(change);
	return table_fits(change, plan->functions, sizeof(struct plan_function)) &&
	       plan->local_functions <= plan->functions.count &&
	       table_fits(change, plan->windows, sizeof(struct plan_window)) &&
	       table_fits(change, plan->needs, sizeof(struct plan_need)) &&
	       plan->group_count <= change->plan.size &&
	       table_fits(change, plan->data_sites, sizeof(struct plan_data_site)) &&
	       table_fits(change, plan->bypasses, sizeof(struct plan_bypass)) &&
	       patches_are_sound(change) && doors_are_sound(change);
}

/* Only a thread in a window whose patches go in needs them, and they are much of a plan. */
static bool read_origins(struct code_change *change, pid_t tid)
{
	const struct plan *plan = plan_of(change);
	size_t size = plan->origins.count * sizeof(struct plan_origin);

	if (!memchr(change->is_going_in, true, plan->group_count))
		return true;
	return size <= change->place.plan_size - change->plan.size &&
	       append_memory(&change->plan, tid, change->place.plan + change->plan.size, size) &&
	       table_fits(change, plan_of(change)->origins, sizeof(struct plan_origin));
}

static bool is_active(const struct plan_function *function)
{
	return function->id && !(function->flags & FUNCTION_SUSPENDED);
}

/*
 * Returns a flag for each group of patches, which says whether it must be installed. The runtime
 * ignores any idle hooks in an installed group.
 */
static bool *find_needed(const struct code_change *change)
{
	const struct plan *plan = plan_of(change);
	const struct plan_function *functions = functions_of(change);
	const struct plan_need *needs = PLAN_TABLE(plan, needs, struct plan_need);
	bool *is_needed = calloc(plan->group_count + 1, sizeof(bool)), is_any_active = false;

	if (!is_needed)
		return NULL;
	is_needed[0] = true;
	for (uint32_t i = 0; i < plan->functions.count; i++)
		is_any_active |= is_active(&functions[i]);
	for (const struct plan_need *need = needs; need < needs + plan->needs.count; need++) {
		const struct plan_function *function = &functions[need->function];

		if (need->group < plan->group_count && need->function < plan->functions.count)
			is_needed[need->group] |=
				function->role || (function->flags & FUNCTION_IS_PROBE) ||
				(function->id ? is_active(function) : is_any_active);
	}

	const struct plan_door *doors = PLAN_TABLE(plan, doors, struct plan_door);
	for (const struct plan_door *door = doors; door < doors + plan->doors.count; door++)
		if (functions[door->function].descent == DOWN_TO_COUNTED)
			is_needed[patch_of(plan, door)->group] = true;
	return is_needed;
}

static bool revise_functions(struct code_change *change, const struct change_request *request)
{
	struct plan_function *functions = functions_of(change);

	change->revised_from = SIZE_MAX;
	change->has_descended = calloc(plan_of(change)->functions.count + 1, sizeof(bool));
	if (!change->has_descended)
		return false;
	for (size_t i = 0; request->revise && i < plan_of(change)->functions.count; i++) {
		uint8_t before[sizeof(*functions)], descent = functions[i].descent;
		bool could_be_ordered = functions[i].may_be_ordered;

		memcpy(before, &functions[i], sizeof(before));
		if (functions[i].id)
			request->revise(request->context, &functions[i]);
		if (memcmp(before, (const uint8_t *)&functions[i], sizeof(before)) != 0) {
			change->revised_from = MIN(change->revised_from, i);
			change->revised_to = i + 1;
		}
		change->has_descended[i] =
			functions[i].descent != (plan_of(change)->starts_counted ? 0 : descent);
		if (could_be_ordered && !functions[i].may_be_ordered && functions[i].permit &&
		    !ARRAY_PUSH(&change->withdrawn_permits, (uintptr_t)functions[i].permit))
			return false;
	}
	return true;
}

static const struct plan_door *door_of(const struct plan *plan, const struct plan_patch *patch)
{
	const struct plan_door *door = PLAN_FIND_LAST(plan, doors, struct plan_door, patch->offset);

	return door && door->offset == patch->offset ? door : NULL;
}

/* The steps come in the order of the patches, which is that of their offsets. */
static bool add_steps(struct code_change *change, enum change_kind kind, const bool *was_needed,
                      const bool *is_needed)
{
	const struct plan *plan = plan_of(change);
	const struct plan_patch *patches = PLAN_TABLE(plan, patches, struct plan_patch);
	const struct plan_door *door = PLAN_TABLE(plan, doors, struct plan_door);
	const struct plan_door *doors_end = door + plan->doors.count;

	for (const struct plan_patch *patch = patches; patch < patches + plan->patches.count;
	     patch++) {
		bool was_in = was_needed[patch->group], is_in = is_needed[patch->group];
		bool is_wanted = kind == CHANGE_REMOVE || plan->starts_counted ||
		                 is_in != (kind == CHANGE_REVISE && was_in);

		for (; door < doors_end && door->offset <= patch->offset; door++)
			is_wanted |= change->has_descended[door->function];

		if (is_wanted &&
		    !ARRAY_PUSH(&change->steps,
		                (struct patch_step){ patch, is_in && kind != CHANGE_REMOVE }))
			return false;
	}
	return true;
}

static bool choose_steps(struct code_change *change, const struct change_request *request)
{
	const struct plan *plan = plan_of(change);
	AUTO_FREE bool *was_needed = find_needed(change);

	if (!revise_functions(change, request))
		return false;
	change->disconnects_data_sites = request->disconnects_data_sites && plan->data_sites.count;

	AUTO_FREE bool *is_needed = find_needed(change);
	change->is_going_in = calloc(plan->group_count + 1, sizeof(bool));
	return was_needed && is_needed && change->is_going_in &&
	       add_steps(change, request->kind, was_needed, is_needed);
}

/* Returns where these bytes are in the last run, which grows to hold them. */
static uint8_t *extend_runs(struct code_change *change, pid_t tid, uint64_t address, size_t size)
{
	struct code_run *run = change->runs.count ? &ARRAY_LAST(&change->runs) : NULL;
	uint64_t page = address & -(uint64_t)PAGE;

	if (!run || page < run->address || page > run->address + run->before.size) {
		if (!ARRAY_PUSH(&change->runs, (struct code_run){ .address = page }))
			return NULL;
		run = &ARRAY_LAST(&change->runs);
	}
	while (run->address + run->before.size < address + size) {
		if (!append_memory(&run->before, tid, run->address + run->before.size, PAGE))
			return NULL;
		buffer_put(&run->after, run->before.data + run->before.size - PAGE, PAGE);
	}
	return run->after.failed ? NULL : run->after.data + (address - run->address);
}

struct placed_patch {
	_Alignas(uint64_t) uint8_t bytes[MAX_PATCH_SIZE + sizeof(uint64_t)];
};

/* `door` is the patch's, or NULL. */
static struct placed_patch place_patch(const struct code_change *change, struct plan_patch patch,
                                       const struct plan_door *door, enum descent descent)
{
	struct placed_patch placed = { 0 };

	if (door)
		aim_patch(&patch, door->area_offsets[descent]);
	memcpy(placed.bytes, patch.bytes, sizeof(patch.bytes));
	if (patch.fixup_at)
		apply_fixup(placed.bytes + patch.fixup_at,
		            (intptr_t)(change->place.trampoline_area - change->place.start));
	return placed;
}

static bool is_as_planned(const struct code_change *change, const struct plan_patch *patch,
                          const struct plan_door *door, const uint8_t *place)
{
	for (enum descent descent = 0; descent < (door ? DESCENT_COUNT : 1); descent++)
		if (memcmp(place, place_patch(change, *patch, door, descent).bytes, patch->size) ==
		    0)
			return true;
	return memcmp(place, patch->original, patch->size) == 0 ||
	       memcmp(place, patch->idle, patch->size) == 0;
}

/* Keeps only the steps that change something. */
static bool draft_code(struct code_change *change, pid_t tid, enum change_kind kind)
{
	size_t kept = 0;

	FOR_EACH(step, &change->steps) {
		const struct plan_patch *patch = step->patch;
		uint8_t *place =
			extend_runs(change, tid, change->place.start + patch->offset, patch->size);
		const struct plan_door *door = door_of(plan_of(change), patch);
		struct placed_patch patched =
			place_patch(change, *patch, door,
		                    door ? functions_of(change)[door->function].descent : 0);
		const uint8_t *out = kind == CHANGE_REMOVE ? patch->original : patch->idle;

		if (!place || !is_as_planned(change, patch, door, place))
			return false;
		if (memcmp(place, step->applies ? patched.bytes : out, patch->size) == 0)
			continue;
		/* A door that is only aimed anew is in already. */
		change->is_going_in[patch->group] |=
			step->applies &&
			(!door || memcmp(place, patch->original, patch->size) == 0 ||
		         memcmp(place, patch->idle, patch->size) == 0);
		memcpy(place, step->applies ? patched.bytes : out, patch->size);
		change->steps.items[kept++] = *step;
	}
	change->steps.count = kept;
	return true;
}

static bool draft_bypasses(struct code_change *change, pid_t tid)
{
	const struct plan *plan = plan_of(change);
	const struct plan_bypass *all = PLAN_TABLE(plan, bypasses, struct plan_bypass);

	for (const struct plan_bypass *bypass = all; bypass < all + plan->bypasses.count;
	     bypass++) {
		if (bypass->function >= plan->functions.count ||
		    !change->has_descended[bypass->function])
			continue;

		uint8_t *place = extend_runs(
			change, tid, change->place.trampoline_area + bypass->start, LONG_JUMP);
		if (!place)
			return false;
		make_bypass(bypass, place);
	}
	return true;
}

bool code_change_prepare(struct code_change *change, pid_t tid,
                         const struct change_request *request)
{
	return read_plan(change, tid) && choose_steps(change, request) &&
	       draft_code(change, tid, request->kind) && draft_bypasses(change, tid) &&
	       read_origins(change, tid);
}

void code_change_free(struct code_change *change)
{
	FOR_EACH(run, &change->runs) {
		buffer_free(&run->before);
		buffer_free(&run->after);
	}
	free(change->runs.items);
	free(change->steps.items);
	free(change->has_descended);
	free(change->withdrawn_permits.items);
	free(change->is_going_in);
	buffer_free(&change->plan);
}

static int by_covering(const void *key, const void *item)
{
	const struct plan_patch *patch = ((const struct patch_step *)item)->patch;
	uint64_t offset = *(const uint64_t *)key;

	return offset < patch->offset ? -1 : offset >= (uint64_t)patch->offset + patch->size;
}

static const struct patch_step *step_at(const struct code_change *change, uint64_t offset)
{
	return change->steps.count ? bsearch(&offset, change->steps.items, change->steps.count,
	                                     sizeof(struct patch_step), by_covering)
	                           : NULL;
}

static uint64_t copy_of(const struct code_change *change, const struct plan_window *window,
                        uint64_t offset)
{
	const struct plan *plan = plan_of(change);
	const struct plan_origin *origins = PLAN_TABLE(plan, origins, struct plan_origin),
				 *best = NULL;
	bool is_last =
		window + 1 == PLAN_TABLE(plan, windows, struct plan_window) + plan->windows.count;
	uint32_t end = is_last ? plan->origins.count
	                       : MIN(window[1].first_origin + 1, plan->origins.count);

	for (uint32_t i = window->first_origin; i < end; i++)
		if (origins[i].is_copy && origins[i].offset <= offset &&
		    (!best || origins[i].offset > best->offset))
			best = &origins[i];
	return best ? change->place.trampoline_area + best->area_offset + (offset - best->offset)
	            : NO_SAFE_ADDRESS;
}

uint64_t code_change_redirect(const struct code_change *change, uint64_t address)
{
	const struct plan *plan = plan_of(change);
	uint64_t offset = address - change->place.start;
	const struct plan_window *window = plan_window_at(plan, offset);
	const struct patch_step *step = step_at(change, offset);
	const struct plan_patch *patch = step && step->patch->offset == offset ? step->patch : NULL;

	if (patch && patch->is_island && !step->applies)
		return NO_SAFE_ADDRESS;
	if (!window || window->group >= plan->group_count || !change->is_going_in[window->group])
		return address;

	bool is_at_door = patch && !patch->is_island && offset == window->start;
	return is_at_door ? address : copy_of(change, window, offset);
}

bool code_change_is_current(const struct code_change *change, pid_t tid)
{
	AUTO_BUFFER struct buffer now = { 0 };

	FOR_EACH(run, &change->runs) {
		now.size = 0;
		if (!append_memory(&now, tid, run->address, run->before.size) ||
		    memcmp(now.data, run->before.data, now.size) != 0)
			return false;
	}
	return true;
}

static bool write_at(int memory, uint64_t address, const void *data, size_t size)
{
	return pwrite(memory, data, size, (off_t)address) == (ssize_t)size;
}

/* The sites are then removed from the plan, so that no semaphore is lowered twice. */
static void disconnect_data_sites(const struct code_change *change, int memory)
{
	const struct plan_data_site *data_sites =
		PLAN_TABLE(plan_of(change), data_sites, struct plan_data_site);

	for (const struct plan_data_site *data_site = data_sites;
	     data_site < data_sites + plan_of(change)->data_sites.count; data_site++) {
		uint64_t address = change->place.start + data_site->offset;
		uint16_t count = 0;

		if (data_site->kind == DATA_SITE_MARK_HOOK ||
		    data_site->kind == DATA_SITE_TOGGLE_HOOK)
			write_at(memory, address, &(uint64_t){ 0 }, sizeof(uint64_t));
		else if (data_site->kind == DATA_SITE_SEMAPHORE &&
		         pread(memory, &count, sizeof(count), (off_t)address) > 0 && count--)
			write_at(memory, address, &count, sizeof(count));
	}
	write_at(memory, change->place.plan + offsetof(struct plan, data_sites.count),
	         &(uint32_t){ 0 }, sizeof(uint32_t));
}

bool code_change_apply(const struct code_change *change, int memory)
{
	FOR_EACH(run, &change->runs) {
		if (memcmp(run->before.data, run->after.data, run->after.size) == 0 ||
		    write_at(memory, run->address, run->after.data, run->after.size))
			continue;
		/*
		 * Undo what was written: half a change would send threads into the middle of
		 * instructions.
		 */
		for (const struct code_run *done = change->runs.items; done <= run; done++)
			write_at(memory, done->address, done->before.data, done->before.size);
		return false;
	}
	FOR_EACH(permit, &change->withdrawn_permits)
		write_at(memory, *permit, &(uint64_t){ 0 }, sizeof(uint64_t));
	if (change->disconnects_data_sites)
		disconnect_data_sites(change, memory);
	if (change->revised_from >= change->revised_to)
		return true;

	const uint8_t *revised = (const uint8_t *)&functions_of(change)[change->revised_from];
	return write_at(memory, change->place.plan + (uint64_t)(revised - change->plan.data),
	                revised,
	                (change->revised_to - change->revised_from) * sizeof(struct plan_function));
}
