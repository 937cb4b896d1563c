/*
 * Writing the copies of the windows, and the patches that lead to them. A copy is right whether or
 * not its patches are in. Windows whose patches rely on each other are joined into one group.
 */
#include "base/map.h"
#include "code/sorting.h"
#include "edit.h"
#include "patch/edge_counters.h"

/* A moved instruction that is reached other than from the one before. */
struct label {
	uint32_t at;
	uint32_t door,
		copy; /* in the trampoline area: before and after a hook at an entry or a return */
	uint32_t window;
	const struct hook_call *arrival;
	uint32_t counter, bare_copy; /* of an entry that has a counter: before and after that */
	uint32_t inner;              /* past the counters of edges, for the function's own jumps */
	uint32_t landing, lander;    /* before a counter of WAY_LANDING, and its branch */
	bool has_door;
};

/* The taken way of a branch, whose counter comes after the run. */
struct side_way {
	uint32_t position;
	const struct edge_counter *counter;
	uint32_t target, window;
};

/* A jump in the trampoline area to an instruction that has moved too. */
struct open_jump {
	uint32_t position;
	uint32_t source, target;
	uint32_t window;
	uint32_t end; /* in the trampoline area */
};

struct writer {
	struct rewriter *rewriter;
	struct code_map *map;
	struct edit *edit;
	const struct hook_call *hook; /* these three step through their sorted arrays */
	const struct detour *detour;
	const struct reroute *reroute;
	uint32_t window; /* whose copy is being written */
	ARRAY(struct label) labels;
	ARRAY(struct open_jump) open_jumps;
	ARRAY(struct side_way) side_ways;
	struct counter_writer counters;
};

static int by_place_and_time(const void *left_item, const void *right_item)
{
	const struct hook_call *left = left_item, *right = right_item;

	return left->at != right->at ? COMPARE(left->at, right->at)
	                             : COMPARE(left->time, right->time);
}

static bool is_moved(const struct writer *writer, uint32_t at)
{
	return code_map_marks_at(writer->map, at) & MARK_MOVED;
}

/* Until the end, a window's `group` is another window of its group, or itself. */
static uint32_t leader_of(const struct writer *writer, uint32_t window)
{
	struct plan_window *windows = writer->edit->windows.items;

	while (windows[window].group != window)
		window = windows[window].group = windows[windows[window].group].group;
	return window;
}

static void join(const struct writer *writer, uint32_t one, uint32_t other)
{
	writer->edit->windows.items[leader_of(writer, one)].group = leader_of(writer, other);
}

static uint32_t window_at(const struct writer *writer, uint32_t at)
{
	return (uint32_t)PARTITION_POINT(window, &writer->edit->windows, window->end <= at);
}

static uint32_t this_window(const struct writer *writer)
{
	return writer->window;
}

static const struct label *label_at(const struct writer *writer, uint32_t at)
{
	return &writer->labels.items[PARTITION_POINT(label, &writer->labels, label->at < at)];
}

static bool has_door_at(struct writer *writer, uint32_t at)
{
	const struct rewriter *rewriter = writer->rewriter;
	const struct detour *end = rewriter->detours.items + rewriter->detours.count;

	while (writer->detour < end &&
	       (writer->detour->at < at || writer->detour->target != writer->detour->at))
		writer->detour++;
	return writer->detour < end && writer->detour->at == at;
}

static const struct hook_call *take_hook(struct writer *writer, uint32_t at, enum hook_time latest)
{
	const struct rewriter *rewriter = writer->rewriter;
	const struct hook_call *hook = writer->hook;

	if (hook == rewriter->hooks.items + rewriter->hooks.count || hook->at != at ||
	    hook->time > latest)
		return NULL;
	add_need(writer->edit, this_window(writer), writer->edit->sites.items[hook->site].function);
	return writer->hook++;
}

static const struct reroute *take_reroute(struct writer *writer, const struct instruction *moved)
{
	const struct rewriter *rewriter = writer->rewriter;
	const struct reroute *end = rewriter->reroutes.items + rewriter->reroutes.count;

	while (writer->reroute < end && writer->reroute->reference.end < end_of(moved))
		writer->reroute++;
	/* References are found without decoding, so one may be bytes that only look like it. */
	if (writer->reroute == end || writer->reroute->reference.end != end_of(moved) ||
	    writer->reroute->reference.at < moved->address ||
	    (writer->reroute->reference.kind == REFERENCE_SLOT_LOAD) != (moved->flow == FLOW_NEXT))
		return NULL;
	add_need(writer->edit, this_window(writer), writer->reroute->function);
	return writer->reroute;
}

static void aim(struct writer *writer, uint32_t position, const struct instruction *branch)
{
	if (is_moved(writer, branch->target))
		writer->edit->failed |= !ARRAY_PUSH(
			&writer->open_jumps,
			(struct open_jump){ position, branch->address, branch->target,
		                            this_window(writer), area_size(writer->edit) });
	else
		aim_at_module(writer->edit, position, branch->target);
}

/* A landing mark before the entry may have work to do, such as signing the return address. */
static void write_way_past_entry(struct writer *writer, const struct instruction *moved,
                                 uint32_t entry)
{
	struct instruction mark;

	if (is_call(moved))
		put_call_setup(writer->edit, moved);
	if (moved->target != entry && code_map_decode(writer->map, moved->target, &mark)) {
		note_copy(writer->edit, mark.address);
		put_moved(writer->edit, &mark);
	}
	aim(writer, put_jump(writer->edit),
	    &(struct instruction){ .address = moved->address, .target = entry });
}

static void count_edge(struct writer *writer, uint32_t at, enum way way)
{
	write_edge_counter(&writer->counters, edge_counter_at(&writer->counters, at, way));
}

static void write_side_ways(struct writer *writer)
{
	struct edit *edit = writer->edit;

	FOR_EACH(way, &writer->side_ways) {
		writer->window = way->window;
		aim_at_trampoline(edit, way->position, area_size(edit));
		write_edge_counter(&writer->counters, way->counter);
		aim(writer, put_jump(edit),
		    &(struct instruction){ .address = way->counter->at, .target = way->target });
	}
	writer->side_ways.count = 0;
}

static void write_copy(struct writer *writer, const struct instruction *moved)
{
	uint32_t entry = (uint32_t)map_get(&writer->rewriter->skipped_entries, moved->address);
	const struct edge_counter *taken =
		moved->flow == FLOW_BRANCH
			? edge_counter_at(&writer->counters, moved->address, WAY_TAKEN)
			: NULL;

	if (entry)
		write_way_past_entry(writer, moved, entry);
	else if (taken)
		writer->edit->failed |=
			!ARRAY_PUSH(&writer->side_ways,
		                    (struct side_way){ put_branch(writer->edit, moved), taken,
		                                       moved->target, this_window(writer) });
	else if (moved->flow == FLOW_JUMP || moved->flow == FLOW_BRANCH)
		aim(writer, put_branch(writer->edit, moved), moved);
	else
		put_moved(writer->edit, moved);
}

static uint32_t function_of(const struct writer *writer, const struct hook_call *hook)
{
	return writer->edit->sites.items[hook->site].function;
}

static uint32_t counted_id(const struct writer *writer, uint32_t function)
{
	return writer->rewriter->counted_ids ? writer->rewriter->counted_ids[function] : 0;
}

static void write_hook(struct writer *writer, const struct hook_call *hook,
                       const struct instruction *moved)
{
	struct edit *edit = writer->edit;
	struct plan_bypass bypass = { area_size(edit), .function = function_of(writer, hook) };
	bool has_bypass = hook->time != HOOK_AT_ENTRY && counted_id(writer, bypass.function);

	if (has_bypass) {
		put_bypass_room(edit);
		note_origin(edit, moved->address, 0);
	}
	put_hook_call(edit, hook, moved);
	bypass.end = area_size(edit);
	edit->failed |= has_bypass && !ARRAY_PUSH(&edit->bypasses, bypass);
}

/* A jump that is yet to be aimed, over what other ways into this instruction pass. */
static uint32_t put_jump_over(struct edit *edit, uint32_t at)
{
	note_origin(edit, at, 0);
	return put_jump(edit);
}

/* `runs_in` says that the copy before is of the same function, and runs on into this one. */
static void write_arrival(struct writer *writer, const struct instruction *moved, bool has_door,
                          bool runs_in)
{
	struct edit *edit = writer->edit;
	uint32_t at = moved->address;
	const struct edge_counter *door = edge_counter_at(&writer->counters, at, WAY_DOOR),
				  *landing = edge_counter_at(&writer->counters, at, WAY_LANDING);
	uint32_t from_before = runs_in && (door || landing) ? put_jump_over(edit, at) : 0;
	struct label label = { at, area_size(edit), .window = this_window(writer),
		               .has_door = has_door };

	label.arrival = take_hook(writer, at, HOOK_AT_RETURN);
	if (label.arrival) {
		note_origin(edit, at, 0);
		write_hook(writer, label.arrival, moved);
	}
	label.copy = area_size(edit);
	label.landing = landing ? label.copy : 0;
	label.lander = landing ? landing->code.origin : 0;
	write_edge_counter(&writer->counters, door ? door : landing);
	label.inner = area_size(edit);
	if (from_before)
		aim_at_trampoline(edit, from_before, label.inner);
	if (has_door || (code_map_marks_at(writer->map, at) & MARK_TARGET))
		edit->failed |= !ARRAY_PUSH(&writer->labels, label);
}

static void write_instruction(struct writer *writer, const struct instruction *moved)
{
	struct edit *edit = writer->edit;
	const struct hook_call *hook = take_hook(writer, moved->address, HOOK_AT_PROBE);
	const struct reroute *reroute = take_reroute(writer, moved);

	if (moved->flow == FLOW_JUMP)
		count_edge(writer, moved->address, WAY_TAKEN);
	note_copy(edit, moved->address);
	if (moved->operand_use != OPERAND_CONSTANT && moved->target < MAX_MODULE_SIZE)
		edit->farthest_operand = MAX(edit->farthest_operand, moved->target);
	if (hook && moved->flow == FLOW_BRANCH) {
		uint32_t not_taken = put_unless_taken(edit, moved);

		note_origin(edit, moved->address, 0);
		count_edge(writer, moved->address, WAY_TAKEN);
		write_hook(writer, hook, moved);
		aim(writer, put_jump(edit), moved);
		aim_at_trampoline(edit, not_taken, area_size(edit));
		return;
	}
	for (; hook; hook = take_hook(writer, moved->address, HOOK_AT_PROBE))
		write_hook(writer, hook, moved);
	if (reroute && moved->flow != FLOW_JUMP && moved->flow != FLOW_BRANCH)
		put_rerouted(edit, moved, reroute->thunk);
	else
		write_copy(writer, moved);
}

static bool begin_window(struct writer *writer, uint32_t at)
{
	struct edit *edit = writer->edit;

	writer->window = (uint32_t)edit->windows.count;
	if (writer->rewriter->edge_function && code_map_function_at(writer->map, at)->is_counted)
		add_need(edit, writer->window, writer->rewriter->edge_function - 1);
	/* The last origin so far may yet be replaced, or be found to cover this window too. */
	edit->failed |=
		!ARRAY_PUSH(&edit->windows,
	                    (struct plan_window){ at, at, (uint32_t)MAX(edit->origins.count, 1) - 1,
	                                          (uint32_t)edit->windows.count });
	return !edit->failed;
}

/* Writes the moved instructions that follow each other from `at` on, and returns their end. */
static uint32_t write_run(struct writer *writer, uint32_t at)
{
	struct edit *edit = writer->edit;
	struct instruction moved = { .flow = FLOW_TRAP };

	begin_trampoline(edit);
	for (uint32_t start = at; is_moved(writer, at); at = end_of(&moved)) {
		bool has_door = has_door_at(writer, at);
		bool runs_in = writer->rewriter->edge_function && falls_through(&moved) &&
		               !is_call(&moved) &&
		               code_map_function_at(writer->map, at)->start != at;

		if ((at == start || has_door) && !begin_window(writer, at))
			return writer->map->end;
		code_map_decode(writer->map, at, &moved);
		write_arrival(writer, &moved, has_door, runs_in);
		write_instruction(writer, &moved);
		if (moved.flow == FLOW_BRANCH)
			count_edge(writer, at, WAY_NOT_TAKEN);
		ARRAY_LAST(&edit->windows).end = end_of(&moved);
	}
	if (falls_through(&moved) && !is_call(&moved)) {
		const struct hook_call *hook = take_hook(writer, at, HOOK_BEFORE_FIXED);

		note_copy(edit, at);
		if (hook) {
			put_hook_call(edit, hook, &moved);
			note_copy(edit, at);
		}
		aim_at_module(edit, put_jump(edit), at);
	}
	write_side_ways(writer);
	return at;
}

static void write_runs(struct writer *writer)
{
	const uint64_t any_moved = 0x0101010101010101U * MARK_MOVED;
	uint32_t at = 0;

	FOR_EACH(function, &writer->map->functions) {
		for (at = MAX(at, function->start); function->is_swept && at < function->end;) {
			uint64_t marks;

			memcpy(&marks, code_map_mark(writer->map, at), sizeof(marks));
			if (!(marks & any_moved))
				at += sizeof(marks);
			else
				at = is_moved(writer, at) ? write_run(writer, at) : at + 1;
		}
	}
}

/* Whether all that happens in the entry's window may go when its function is only counted. */
static bool can_copy_bare(const struct writer *writer, const struct label *entry)
{
	const struct rewriter *rewriter = writer->rewriter;
	uint32_t end = writer->edit->windows.items[entry->window].end;
	size_t next =
		PARTITION_POINT(reroute, &rewriter->reroutes, reroute->reference.end <= entry->at);

	if (code_map_function_at(writer->map, entry->at)->is_counted)
		return false;
	for (const struct hook_call *hook = entry->arrival;
	     hook < rewriter->hooks.items + rewriter->hooks.count &&
	     hook->at < end + (hook->time == HOOK_BEFORE_FIXED);
	     hook++)
		if (function_of(writer, hook) != function_of(writer, entry->arrival))
			return false;
	return next == rewriter->reroutes.count ||
	       rewriter->reroutes.items[next].reference.end > end;
}

/* A second copy of the entry's window, without hooks. */
static void write_bare_copy(struct writer *writer, const struct label *entry)
{
	struct edit *edit = writer->edit;
	uint32_t end = edit->windows.items[entry->window].end;
	struct instruction moved;

	writer->window = entry->window;
	for (uint32_t at = entry->at; at < end; at = end_of(&moved)) {
		code_map_decode(writer->map, at, &moved);
		note_copy(edit, at);
		write_copy(writer, &moved);
		if (!falls_through(&moved) || is_call(&moved))
			return;
	}
	note_copy(edit, end);
	aim_at_module(edit, put_jump(edit), end);
}

/* They lie together, apart from the hooks that counted functions no longer run. */
static void write_counters(struct writer *writer)
{
	struct edit *edit = writer->edit;

	FOR_EACH(label, &writer->labels) {
		uint32_t id =
			label->has_door && label->arrival && label->arrival->time == HOOK_AT_ENTRY
				? counted_id(writer, function_of(writer, label->arrival))
				: 0;

		if (!id)
			continue;
		label->counter = put_counter(edit, id, label->at, label->door);
		label->bare_copy = area_size(edit);
		if (can_copy_bare(writer, label))
			write_bare_copy(writer, label);
		else
			aim_at_trampoline(edit, put_jump(edit), label->copy);
	}
}

static void add_door(struct edit *edit, struct plan_door door)
{
	edit->failed |= !ARRAY_PUSH(&edit->doors, door);
}

/* A jump to a function's start from elsewhere is a call, and so goes through its door. */
static bool passes_entry(const struct writer *writer, const struct open_jump *jump,
                         const struct label *label)
{
	return label->arrival && label->arrival->time == HOOK_AT_ENTRY &&
	       !map_get(&writer->rewriter->skipped_entries, jump->source) &&
	       (label->arrival->counts_loops ||
	        code_map_function_at(writer->map, jump->source) !=
	                code_map_function_at(writer->map, label->at));
}

/* A jump back may close a loop, in which a thread would stay after the recorder has detached. */
static void close_inner_jump(struct writer *writer, const struct open_jump *jump,
                             const struct label *label)
{
	struct edit *edit = writer->edit;
	bool lands = label->landing && label->lander == jump->source;

	aim_at_trampoline(edit, jump->position, lands ? label->landing : label->inner);
	join(writer, jump->window, label->window);
	if (jump->target <= jump->source)
		edit->failed |= !ARRAY_PUSH(
			&edit->escapes,
			(struct plan_bypass){ lands ? label->landing : jump->end - LONG_JUMP,
		                              .end = jump->target });
}

static void close_jump(struct writer *writer, const struct open_jump *jump)
{
	const struct label *label = label_at(writer, jump->target);

	if (is_inner_jump(writer->map, jump->source, jump->target) &&
	    !map_get(&writer->rewriter->skipped_entries, jump->source)) {
		close_inner_jump(writer, jump, label);
		return;
	}
	if (passes_entry(writer, jump, label) || (label->has_door && !label->arrival)) {
		aim_at_module(writer->edit, jump->position, jump->target);
		return;
	}
	aim_at_trampoline(writer->edit, jump->position, label->copy);
	join(writer, jump->window, label->window);
}

static void join_windows_under(struct writer *writer, uint32_t window, uint32_t start,
                               uint32_t size)
{
	const struct plan_window *own = &writer->edit->windows.items[window];

	for (uint32_t at = start; at < start + size; at++)
		if ((at < own->start || at >= own->end) && is_moved(writer, at))
			join(writer, window, window_at(writer, at));
}

/* For now, the group of its patches is a window too. */
static void patch_detour(struct writer *writer, const struct detour *detour)
{
	const struct label *label = label_at(writer, detour->target);
	bool is_door = detour->at == detour->target, has_island = detour->island;
	uint32_t destination = is_door ? label->door : label->copy;
	struct edit *edit = writer->edit;
	struct instruction branch;

	edit->group = label->window;
	if (has_island && !detour->shares_island) {
		patch_jump_to_trampoline(edit, detour->island, destination);
		if (!edit->failed)
			ARRAY_LAST(&edit->patches).is_island = true;
		join_windows_under(writer, label->window, detour->island, LONG_JUMP);
	}
	if (is_door && label->counter)
		add_door(edit,
		         (struct plan_door){ has_island ? detour->island : detour->at,
		                             function_of(writer, label->arrival),
		                             { label->door, label->counter, label->bare_copy } });
	if (is_door) {
		if (has_island)
			patch_short_jump(edit, detour->at, detour->island);
		else
			patch_jump_to_trampoline(edit, detour->at, destination);
		join_windows_under(writer, label->window, detour->at,
		                   has_island ? SHORT_JUMP : LONG_JUMP);
	} else if (!is_moved(writer, detour->at) &&
	           code_map_decode(writer->map, detour->at, &branch)) {
		if (has_island)
			patch_short_branch(edit, &branch, detour->island);
		else
			patch_branch_to_trampoline(edit, &branch, destination);
	}
}

static void number_groups(struct writer *writer, size_t first_patch)
{
	struct edit *edit = writer->edit;

	for (size_t i = first_patch; i < edit->patches.count; i++)
		edit->patches.items[i].group = 1 + leader_of(writer, edit->patches.items[i].group);
	FOR_EACH(need, &edit->needs)
		need->group = 1 + leader_of(writer, need->group);
	FOR_EACH(window, &edit->windows)
		window->group = leader_of(writer, window->group);
	FOR_EACH(window, &edit->windows)
		window->group++;
	edit->last_group = (uint32_t)edit->windows.count;
}

/* `counters` has the last thunk with a counter that each import has got. */
static void add_library_door(const struct writer *writer, const struct reroute *reroute,
                             struct map *counters)
{
	struct edit *edit = writer->edit;
	uint32_t id = counted_id(writer, reroute->function);
	uint32_t counter = (uint32_t)map_get(counters, reroute->function);

	if (!id)
		return;
	if (!counter || !THUNKS_SUIT_ANY_REFERENCE) {
		counter = put_counting_thunk(
			edit, code_map_segment_at(writer->map, reroute->reference.at),
			&reroute->reference, id, reroute->thunk);
		edit->failed |= !map_set(counters, reroute->function, counter);
	}
	add_door(edit, (struct plan_door){ reroute->reference.at,
	                                   reroute->function,
	                                   { reroute->thunk, counter, reroute->thunk } });
}

static void patch_reroutes_in_place(const struct writer *writer)
{
	struct edit *edit = writer->edit;
	struct map counters = { 0 };

	FOR_EACH(reroute, &writer->rewriter->reroutes) {
		uint32_t at = reroute->reference.at;

		while (at < reroute->reference.end &&
		       !(code_map_marks_at(writer->map, at) & (MARK_MOVED | MARK_FREE)))
			at++;
		if (at < reroute->reference.end)
			continue;
		edit->group = ++edit->last_group;
		add_need(edit, edit->group, reroute->function);
		patch_rerouted(edit, code_map_segment_at(writer->map, reroute->reference.at),
		               &reroute->reference, reroute->thunk);
		add_library_door(writer, reroute, &counters);
	}
	map_free(&counters);
}

void rewriter_finish(struct rewriter *rewriter)
{
	struct edit *edit = rewriter->edit;
	size_t first_patch = edit->patches.count;

	SORT_BY_OFFSET(&rewriter->hooks, by_place_and_time);
	SORT_BY_OFFSET(&rewriter->detours, by_offset);
	SORT_BY_OFFSET(&rewriter->edge_counters, by_offset);

	struct writer writer = { rewriter,
		                 rewriter->map,
		                 edit,
		                 rewriter->hooks.items,
		                 rewriter->detours.items,
		                 .reroute = rewriter->reroutes.items,
		                 .counters.rewriter = rewriter };
	if (!edit->failed)
		write_runs(&writer);
	if (!edit->failed)
		write_counters(&writer);
	finish_edge_counters(&writer.counters);
	if (!edit->failed && !edit->trampoline_area.failed) {
		FOR_EACH(jump, &writer.open_jumps)
			close_jump(&writer, jump);
		FOR_EACH(detour, &rewriter->detours)
			patch_detour(&writer, detour);
		number_groups(&writer, first_patch);
		patch_reroutes_in_place(&writer);
	}
	edit->group = 0;
	free(writer.labels.items);
	free(writer.open_jumps.items);
	free(writer.side_ways.items);
}
