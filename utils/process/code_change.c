#include "process/code_change.h"

#include "code/arch.h"
#include "cpu.h"
#include "edit.h"

enum {
	MAX_PLAN_SIZE = 1 << 30,
	MAX_GAP =
		1024 /* between the patches of a run: copying more costs as much as a system call */
};

static struct plan_function *functions_of(const struct code_change *change)
{
	return (struct plan_function *)change->functions.data;
}

static bool table_fits(const struct code_change *change, struct plan_table table, size_t item_size)
{
	return table.offset % sizeof(uint64_t) == 0 &&
	       table.offset + table.count * item_size <= change->plan_copy.size;
}

static bool patches_are_sound(const struct code_change *change)
{
	const struct plan *plan = change->plan;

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
	const struct plan *plan = change->plan;

	if (!table_fits(change, plan->doors, sizeof(struct plan_door)))
		return false;

	const struct plan_door *doors = PLAN_TABLE(plan, doors, struct plan_door);
	for (const struct plan_door *door = doors; door < doors + plan->doors.count; door++)
		if (door->function >= plan->functions.count ||
		    (door == doors && !patch_of(plan, door)) ||
		    (door > doors && door[-1].offset > door->offset))
			return false;
	return true;
}

/* The copy is validated, since the program may have overwritten the plan. */
static bool copy_plan(struct code_change *change, pid_t tid, const struct plan *header)
{
	/* The buffer must not move when the origins are added. */
	if (change->place.plan_size > MAX_PLAN_SIZE || header->origins.offset < sizeof(*header) ||
	    header->origins.offset > change->place.plan_size ||
	    !buffer_reserve(&change->plan_copy, change->place.plan_size) ||
	    !append_memory(&change->plan_copy, tid, change->place.plan, header->origins.offset))
		return false;

	const struct plan *plan = change->plan = (const struct plan *)change->plan_copy.data;
	return table_fits(change, plan->functions, sizeof(struct plan_function)) &&
	       plan->local_functions <= plan->functions.count &&
	       table_fits(change, plan->windows, sizeof(struct plan_window)) &&
	       table_fits(change, plan->needs, sizeof(struct plan_need)) &&
	       plan->group_count <= change->plan_copy.size &&
	       table_fits(change, plan->data_sites, sizeof(struct plan_data_site)) &&
	       table_fits(change, plan->bypasses, sizeof(struct plan_bypass)) &&
	       table_fits(change, plan->escapes, sizeof(struct plan_bypass)) &&
	       patches_are_sound(change) && doors_are_sound(change);
}

/* Only the functions of a plan change in the process, so the caller's plan serves for the rest. */
static bool read_plan(struct code_change *change, pid_t tid, const struct change_request *request)
{
	struct plan header;

	if (!read_memory(tid, change->place.plan, &header, sizeof(header)))
		return false;
	if (request->find_plan)
		change->plan = request->find_plan(request->context, change->place.start);
	if ((!change->plan || memcmp((const uint8_t *)change->plan, (const uint8_t *)&header,
	                             sizeof(header)) != 0) &&
	    !copy_plan(change, tid, &header))
		return false;

	struct plan_table table = change->plan->functions;
	if (!append_memory(&change->functions, tid, change->place.plan + table.offset,
	                   table.count * sizeof(struct plan_function)))
		return false;
	for (uint32_t i = 0; i < table.count; i++)
		if (functions_of(change)[i].descent >= DESCENT_COUNT)
			return false;
	return true;
}

/* Only a thread in a window whose patches go in needs them, and they are much of a plan. */
static bool read_origins(struct code_change *change, pid_t tid)
{
	const struct plan *plan = change->plan;
	size_t size = plan->origins.count * sizeof(struct plan_origin);

	if (!change->plan_copy.size || !memchr(change->is_going_in, true, plan->group_count))
		return true;
	return size <= change->place.plan_size - change->plan_copy.size &&
	       append_memory(&change->plan_copy, tid, change->place.plan + change->plan_copy.size,
	                     size) &&
	       table_fits(change, change->plan->origins, sizeof(struct plan_origin));
}

static bool is_active(const struct plan_function *function)
{
	return function->id && !(function->flags & FUNCTION_SUSPENDED);
}

enum demand {
	NEEDS_NOTHING,
	NEEDS_DOORS, /* they lead to its counter */
	NEEDS_ALL,
};

/* Returns an enum demand for each function. Unlike the functions, those fit in the CPU's cache. */
static uint8_t *find_demands(const struct code_change *change)
{
	const struct plan_function *functions = functions_of(change);
	uint32_t count = change->plan->functions.count;
	uint8_t *demands = malloc(count + 1);
	bool is_any_active = false;

	for (uint32_t i = 0; i < count && !is_any_active; i++)
		is_any_active = is_active(&functions[i]);
	for (uint32_t i = 0; demands && i < count; i++) {
		const struct plan_function *function = &functions[i];

		if (function->role || (function->flags & FUNCTION_IS_PROBE) ||
		    (function->id ? is_active(function) : is_any_active))
			demands[i] = NEEDS_ALL;
		else
			demands[i] =
				function->descent == DOWN_TO_COUNTED ? NEEDS_DOORS : NEEDS_NOTHING;
	}
	return demands;
}

/*
 * Returns a flag for each group of patches, which says whether it must be installed. The runtime
 * ignores any idle hooks in an installed group.
 */
static bool *find_needed(const struct code_change *change)
{
	const struct plan *plan = change->plan;
	const struct plan_need *needs = PLAN_TABLE(plan, needs, struct plan_need);
	const struct plan_door *doors = PLAN_TABLE(plan, doors, struct plan_door);
	AUTO_FREE uint8_t *demands = find_demands(change);
	bool *is_needed = demands ? calloc(plan->group_count + 1, sizeof(bool)) : NULL;

	if (!is_needed)
		return NULL;
	is_needed[0] = true;
	for (const struct plan_need *need = needs; need < needs + plan->needs.count; need++)
		if (need->group < plan->group_count && need->function < plan->functions.count)
			is_needed[need->group] |= demands[need->function] == NEEDS_ALL;
	for (const struct plan_door *door = doors; door < doors + plan->doors.count; door++)
		if (demands[door->function] == NEEDS_DOORS)
			is_needed[patch_of(plan, door)->group] = true;
	return is_needed;
}

static bool revise_functions(struct code_change *change, const struct change_request *request)
{
	struct plan_function *functions = functions_of(change);

	change->revised_from = SIZE_MAX;
	change->has_descended = calloc(change->plan->functions.count + 1, sizeof(bool));
	if (!change->has_descended)
		return false;
	for (size_t i = 0; request->revise && i < change->plan->functions.count; i++) {
		uint8_t before[sizeof(*functions)], descent = functions[i].descent;
		bool could_be_ordered = functions[i].may_be_ordered;

		memcpy(before, &functions[i], sizeof(before));
		if (functions[i].id)
			request->revise(request->context, &functions[i]);
		else if (i + 1 == change->plan->edge_function && request->disconnects_data_sites)
			functions[i].flags = 0; /* the recording has ended */
		if (memcmp(before, (const uint8_t *)&functions[i], sizeof(before)) != 0) {
			change->revised_from = MIN(change->revised_from, i);
			change->revised_to = i + 1;
		}
		change->has_descended[i] =
			functions[i].descent != (change->plan->starts_counted ? 0 : descent);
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
	const struct plan *plan = change->plan;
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
		                (struct patch_step){ patch, is_in && kind != CHANGE_REMOVE, 0 }))
			return false;
	}
	return true;
}

static bool choose_steps(struct code_change *change, const struct change_request *request)
{
	const struct plan *plan = change->plan;
	AUTO_FREE bool *was_needed = find_needed(change);

	if (!revise_functions(change, request))
		return false;
	change->disconnects_data_sites = request->disconnects_data_sites && plan->data_sites.count;

	AUTO_FREE bool *is_needed = find_needed(change);
	change->is_going_in = calloc(plan->group_count + 1, sizeof(bool));
	return was_needed && is_needed && change->is_going_in &&
	       add_steps(change, request->kind, was_needed, is_needed);
}

/* Sets `at` to where read_runs() will put these bytes. */
static bool add_to_runs(struct code_change *change, uint64_t address, size_t size, size_t *at)
{
	struct code_run last =
		change->runs.count ? ARRAY_LAST(&change->runs) : (struct code_run){ 0 };

	if ((last.at + last.size == change->before.size || address < last.address ||
	     address > last.address + last.size + MAX_GAP) &&
	    !ARRAY_PUSH(&change->runs, (struct code_run){ address, last.at + last.size, 0 }))
		return false;

	struct code_run *run = &ARRAY_LAST(&change->runs);
	run->size = MAX(run->size, address + size - run->address);
	*at = run->at + (address - run->address);
	return true;
}

/* Reads the runs from this one on. */
static bool read_runs(struct code_change *change, pid_t tid, size_t first)
{
	for (size_t i = first; i < change->runs.count; i++) {
		const struct code_run *run = &change->runs.items[i];

		if (!append_memory(&change->before, tid, run->address, run->size))
			return false;
		buffer_put(&change->after, change->before.data + run->at, run->size);
	}
	return !change->after.failed;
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

	FOR_EACH(step, &change->steps)
		if (!add_to_runs(change, change->place.start + step->patch->offset,
		                 step->patch->size, &step->at))
			return false;
	if (!read_runs(change, tid, 0))
		return false;
	FOR_EACH(step, &change->steps) {
		const struct plan_patch *patch = step->patch;
		uint8_t *place = change->after.data + step->at;
		const struct plan_door *door = door_of(change->plan, patch);
		struct placed_patch patched =
			place_patch(change, *patch, door,
		                    door ? functions_of(change)[door->function].descent : 0);
		const uint8_t *out = kind == CHANGE_REMOVE ? patch->original : patch->idle;

		if (!is_as_planned(change, patch, door, place))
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

static bool draft_bypass(struct code_change *change, pid_t tid, const struct plan_bypass *bypass)
{
	size_t first = change->runs.count, at;

	if (!add_to_runs(change, change->place.trampoline_area + bypass->start, LONG_JUMP, &at) ||
	    !read_runs(change, tid, first))
		return false;
	make_bypass(bypass, change->after.data + at);
	return true;
}

static bool draft_bypasses(struct code_change *change, pid_t tid, enum change_kind kind)
{
	const struct plan *plan = change->plan;
	const struct plan_bypass *all = PLAN_TABLE(plan, bypasses, struct plan_bypass);

	for (const struct plan_bypass *bypass = all; bypass < all + plan->bypasses.count; bypass++)
		if (bypass->function < plan->functions.count &&
		    change->has_descended[bypass->function] && !draft_bypass(change, tid, bypass))
			return false;
	for (uint32_t i = 0; kind == CHANGE_REMOVE && i < plan->escapes.count; i++) {
		struct plan_bypass escape = PLAN_TABLE(plan, escapes, struct plan_bypass)[i];

		escape.end += (uint32_t)(change->place.start - change->place.trampoline_area);
		if (!draft_bypass(change, tid, &escape))
			return false;
	}
	return true;
}

bool code_change_prepare(struct code_change *change, pid_t tid,
                         const struct change_request *request)
{
	return read_plan(change, tid, request) && choose_steps(change, request) &&
	       draft_code(change, tid, request->kind) &&
	       draft_bypasses(change, tid, request->kind) && read_origins(change, tid);
}

void code_change_free(struct code_change *change)
{
	buffer_free(&change->before);
	buffer_free(&change->after);
	free(change->runs.items);
	free(change->steps.items);
	free(change->has_descended);
	free(change->withdrawn_permits.items);
	free(change->is_going_in);
	buffer_free(&change->functions);
	buffer_free(&change->plan_copy);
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
	const struct plan *plan = change->plan;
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
	const struct plan *plan = change->plan;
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
		if (!append_memory(&now, tid, run->address, run->size) ||
		    memcmp(now.data, change->before.data + run->at, now.size) != 0)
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
		PLAN_TABLE(change->plan, data_sites, struct plan_data_site);

	for (const struct plan_data_site *data_site = data_sites;
	     data_site < data_sites + change->plan->data_sites.count; data_site++) {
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
		const uint8_t *after = change->after.data + run->at;

		if (memcmp(change->before.data + run->at, after, run->size) == 0 ||
		    write_at(memory, run->address, after, run->size))
			continue;
		/*
		 * Undo what was written: half a change would send threads into the middle of
		 * instructions.
		 */
		for (const struct code_run *done = change->runs.items; done <= run; done++)
			write_at(memory, done->address, change->before.data + done->at, done->size);
		return false;
	}
	FOR_EACH(permit, &change->withdrawn_permits)
		write_at(memory, *permit, &(uint64_t){ 0 }, sizeof(uint64_t));
	if (change->disconnects_data_sites)
		disconnect_data_sites(change, memory);
	if (change->revised_from >= change->revised_to)
		return true;

	size_t start = change->revised_from * sizeof(struct plan_function);
	return write_at(memory, change->place.plan + change->plan->functions.offset + start,
	                change->functions.data + start,
	                (change->revised_to - change->revised_from) * sizeof(struct plan_function));
}
