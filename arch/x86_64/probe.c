/*
 * A probe is a no-op of one byte, and a jump needs five. So a window of instructions around it
 * moves to the annex, where put_moved() makes a hook of the no-op. Nothing may lead into the middle
 * of a window. One with room only for a short jump needs an island: padding, or the second half of
 * another window that is moved just for this.
 */
#include "probe.h"

enum {
	LOCK = 0xf0
};

struct step {
	struct instruction instruction;
	bool is_free;    /* to be moved */
	bool is_entered; /* other than from the instruction before */
};

struct surroundings {
	struct step steps[2 * PROBE_REACH];
	size_t count;
};

struct window {
	const struct step *first, *end;
};

/* The part of a function that is within reach. */
static struct extent near_probe(const struct extent *function, uint32_t address)
{
	return (struct extent){ .start = MAX(function->start, address - MIN(address, PROBE_REACH)),
		                .end = MIN(function->end, address + PROBE_REACH) };
}

void watch_probe(struct code_map *map, const struct extent *function, uint32_t address)
{
	struct extent near = near_probe(function, address);

	for (uint32_t bit = near.start - map->code.start; bit < near.end - map->code.start; bit++)
		map->head_bits[bit / 8] |= (uint8_t)(1 << bit % 8);
}

static bool is_branched_to(struct code_map *map, uint32_t address)
{
	instruction_list branches = { 0 };
	bool is_target = code_map_is_pinned(map, address) ||
	                 !code_map_branches_to(map, address, &branches) || branches.count;

	free(branches.items);
	return is_target;
}

static void survey(struct code_map *map, const struct probe_request *request,
                   const struct extent *function, struct surroundings *around)
{
	struct extent near = near_probe(function, request->address);
	struct instruction next;
	bool is_run_into = false;

	around->count = 0;
	for (uint32_t at = function->start;
	     at < near.end && decode(map->disassembler, &map->code, at, &next) &&
	     end_of(&next) <= near.end;
	     at = end_of(&next)) {
		if (at < near.start)
			continue;

		/* A thread that waits in a system call needs the unwind rules of its place. Old
		 * code jumps over a lock prefix, into the middle of an instruction. */
		bool is_movable = can_move(&next) && next.flow != FLOW_SYSCALL &&
		                  *next.bytes != LOCK && skip_landing_mark(&map->code, at) == at;
		around->steps[around->count++] = (struct step){
			next, is_movable && !request->is_taken(request->context, at, end_of(&next)),
			!is_run_into || is_branched_to(map, at)
		};
		is_run_into = falls_through(&next) && !is_call(&next);
	}
}

static uint32_t start_of(struct window window)
{
	return window.first->instruction.address;
}

static uint32_t size_of(struct window window)
{
	return window.end > window.first ? end_of(&window.end[-1].instruction) - start_of(window)
	                                 : 0;
}

/* Grows it forwards, and then backwards, until it has this size or can grow no more. */
static struct window widen(const struct surroundings *around, const struct step *step,
                           uint32_t size)
{
	struct window window = { step, step + step->is_free };

	while (step->is_free && size_of(window) < size) {
		if (window.end < around->steps + around->count && window.end->is_free &&
		    !window.end->is_entered)
			window.end++;
		else if (window.first > around->steps && window.first[-1].is_free &&
		         !window.first->is_entered)
			window.first--;
		else
			break;
	}
	return window;
}

/* Returns where the copy is. */
static uint32_t copy_window(struct edit *edit, struct window window)
{
	const struct instruction *last = &window.end[-1].instruction;
	uint32_t copy = begin_trampoline(edit);

	for (const struct step *step = window.first; step < window.end; step++)
		put_moved(edit, &step->instruction);
	if (falls_through(last) && !is_call(last)) {
		note_origin(edit, end_of(last), 0);
		put_jump_to_module(edit, end_of(last));
	}
	return copy;
}

static struct extent extent_of(struct window window)
{
	return (struct extent){ .start = start_of(window),
		                .end = start_of(window) + size_of(window) };
}

/* Moves other code to free five bytes that a short jump at the start of `moved[0]` can reach. */
static uint32_t make_island(struct patcher *patcher, const struct probe_request *request,
                            struct extent moved[2])
{
	struct surroundings around;

	for (const struct extent *function = request->first_near; function < request->end_near;
	     function++) {
		survey(patcher->map, request, function, &around);
		for (const struct step *step = around.steps; step < around.steps + around.count;
		     step++) {
			struct window donor = widen(&around, step, 2 * LONG_JUMP);
			struct extent room = extent_of(donor);

			if (size_of(donor) < 2 * LONG_JUMP ||
			    (room.start < moved[0].end && moved[0].start < room.end) ||
			    !is_within_short_reach(moved[0].start + SHORT_JUMP,
			                           room.start + LONG_JUMP))
				continue;
			patch_jump_to_annex(patcher->edit, &patcher->map->code, room.start,
			                    copy_window(patcher->edit, donor));
			moved[1] = room;
			return room.start + LONG_JUMP;
		}
	}
	return 0;
}

/* At the end of a function, the jump may reach into the padding. */
static bool take_padding(struct patcher *patcher, const struct probe_request *request,
                         struct extent window)
{
	const struct extent *function = request->function;
	struct island *padding = &patcher->islands.after[function - patcher->map->functions.items];
	uint32_t room = islands_room_of(&patcher->islands, function),
		 end = window.start + LONG_JUMP;

	if (window.end != function->end || padding->end < end ||
	    request->is_taken(request->context, window.end, end))
		return false;
	padding->start = MAX(room, end);
	return true;
}

enum patch_result patch_probe(struct patcher *patcher, const struct probe_request *request,
                              struct extent moved[2])
{
	const struct code *code = &patcher->map->code;
	struct surroundings around;
	const struct step *probe = around.steps;

	survey(patcher->map, request, request->function, &around);
	while (probe < around.steps + around.count &&
	       probe->instruction.address != request->address)
		probe++;
	if (probe == around.steps + around.count || probe->instruction.flow != FLOW_NOTHING)
		return PATCH_UNKNOWN_CODE;

	struct window window = widen(&around, probe, LONG_JUMP);
	uint32_t jump = start_of(window);
	moved[0] = extent_of(window);
	moved[1] = (struct extent){ 0 };
	if (size_of(window) < LONG_JUMP && !take_padding(patcher, request, moved[0])) {
		if (size_of(window) < SHORT_JUMP || request->is_single)
			return PATCH_ENTERED_INSIDE;
		jump = islands_take(&patcher->islands, request->function, jump + SHORT_JUMP);
		jump = jump ? jump : make_island(patcher, request, moved);
		if (!jump)
			return PATCH_NO_ISLAND;
		patch_short_jump(patcher->edit, code, start_of(window), jump);
	}
	patch_jump_to_annex(patcher->edit, code, jump, copy_window(patcher->edit, window));
	return PATCH_DONE;
}
