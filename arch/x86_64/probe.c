/*
 * A probe is a no-op of one byte, and a jump needs five. So a window of instructions around it
 * moves to the annex, where put_moved() makes a hook of the no-op. Nothing may lead into the middle
 * of a window. One with room only for a short jump needs an island: padding, or the second half of
 * another window that is moved just for this. If not even that fits, the window takes in the next
 * instruction, and the branches to that are led to its copy.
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

struct job {
	struct patcher *patcher;
	const struct probe_request *request;
	struct extent *moved;
	size_t moved_count;
	uint32_t join, joins_copy; /* the instruction inside the window that `branches` lead to */
	instruction_list branches;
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

	code_map_watch(map, near.start, near.end);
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

static struct extent extent_of(struct window window)
{
	return (struct extent){ .start = start_of(window),
		                .end = start_of(window) + size_of(window) };
}

/* Returns where the copy is. That of the instruction at `job->join` is noted too. */
static uint32_t copy_window(struct job *job, struct window window)
{
	struct edit *edit = job->patcher->edit;
	uint32_t copy = begin_trampoline(edit);

	for (const struct step *step = window.first; step < window.end; step++) {
		if (step->instruction.address == job->join)
			job->joins_copy = annex_size(edit);
		put_moved(edit, &step->instruction);
	}
	put_jump_back(edit, &window.end[-1].instruction);
	return copy;
}

static bool is_reserved(const struct job *job, struct extent room)
{
	for (size_t i = 0; i < job->moved_count; i++)
		if (room.start < job->moved[i].end && job->moved[i].start < room.end)
			return true;
	FOR_EACH(branch, &job->branches)
		if (branch->address >= room.start && branch->address < room.end)
			return true;
	return false;
}

/* Five bytes that a short jump which ends at `from` can reach, or 0. Other code may move for it. */
static uint32_t find_island(struct job *job, uint32_t from)
{
	const struct probe_request *request = job->request;
	struct patcher *patcher = job->patcher;
	uint32_t padding = islands_take(&patcher->islands, request->function, from);
	struct surroundings around;

	for (const struct extent *function = request->first_near;
	     !padding && function < request->end_near; function++) {
		survey(patcher->map, request, function, &around);
		for (const struct step *step = around.steps; step < around.steps + around.count;
		     step++) {
			struct window donor = widen(&around, step, 2 * LONG_JUMP);
			struct extent room = extent_of(donor);

			if (size_of(donor) < 2 * LONG_JUMP || is_reserved(job, room) ||
			    !is_within_short_reach(from, room.start + LONG_JUMP))
				continue;
			patch_jump_to_annex(patcher->edit, &patcher->map->code, room.start,
			                    copy_window(job, donor));
			job->moved[job->moved_count++] = room;
			return room.start + LONG_JUMP;
		}
	}
	return padding;
}

/* Lets a window take in this instruction, if all that leads there can be redirected. */
static void open_join(struct job *job, struct surroundings *around, struct step *join)
{
	const struct probe_request *request = job->request;
	uint32_t address = join->instruction.address;

	if (code_map_is_pinned(job->patcher->map, address) ||
	    !code_map_branches_to(job->patcher->map, address, &job->branches))
		return;
	FOR_EACH(branch, &job->branches) {
		if (is_call(branch) ||
		    request->is_taken(request->context, branch->address, end_of(branch)))
			return;
		for (struct step *step = around->steps; step < around->steps + around->count;
		     step++)
			step->is_free &= step->instruction.address != branch->address;
	}
	join->is_entered = false;
	job->join = address;
}

/* The short ones share an island. */
static bool find_branches_island(struct job *job, uint32_t *island)
{
	FOR_EACH(branch, &job->branches) {
		if (branch->relative_size != 1)
			continue;
		*island = *island ? *island : find_island(job, end_of(branch));
		if (!*island || !is_within_short_reach(end_of(branch), *island))
			return false;
	}
	return true;
}

static void redirect_branches(const struct job *job, uint32_t island)
{
	struct edit *edit = job->patcher->edit;

	if (island)
		patch_jump_to_annex(edit, &job->patcher->map->code, island, job->joins_copy);
	FOR_EACH(branch, &job->branches) {
		if (branch->relative_size == 1)
			patch_short_branch(edit, branch, island);
		else
			patch_branch_to_annex(edit, branch, job->joins_copy);
	}
}

/* At the end of a function, the jump may reach into the padding. */
static bool take_padding(struct patcher *patcher, const struct probe_request *request,
                         struct extent window)
{
	uint32_t end = window.start + LONG_JUMP;

	return window.end == request->function->end &&
	       !request->is_taken(request->context, window.end, end) &&
	       islands_claim_padding(&patcher->islands, request->function, end);
}

static enum patch_result move_probe(struct job *job, struct surroundings *around,
                                    struct step *probe)
{
	struct patcher *patcher = job->patcher;
	struct window window = widen(around, probe, LONG_JUMP);
	uint32_t island = 0;

	if (size_of(window) == 1 && !job->request->is_single &&
	    probe + 1 < around->steps + around->count) {
		open_join(job, around, probe + 1);
		window = widen(around, probe, LONG_JUMP);
	}
	job->moved[job->moved_count++] = extent_of(window);

	uint32_t jump = start_of(window);
	if (size_of(window) < SHORT_JUMP)
		return PATCH_ENTERED_INSIDE;
	if (size_of(window) < LONG_JUMP && !take_padding(patcher, job->request, job->moved[0]) &&
	    (job->request->is_single || !(jump = find_island(job, jump + SHORT_JUMP))))
		return PATCH_NO_ISLAND;
	if (!find_branches_island(job, &island))
		return PATCH_NO_ISLAND;
	if (jump != start_of(window))
		patch_short_jump(patcher->edit, &patcher->map->code, start_of(window), jump);
	patch_jump_to_annex(patcher->edit, &patcher->map->code, jump, copy_window(job, window));
	redirect_branches(job, island);
	return PATCH_DONE;
}

enum patch_result patch_probe(struct patcher *patcher, const struct probe_request *request,
                              struct extent moved[MOST_PROBE_WINDOWS])
{
	struct job job = { patcher, request, .moved = moved };
	enum patch_result result = PATCH_UNKNOWN_CODE;
	struct surroundings around;

	survey(patcher->map, request, request->function, &around);
	for (struct step *step = around.steps; step < around.steps + around.count; step++)
		if (step->instruction.address == request->address &&
		    step->instruction.flow == FLOW_NOTHING)
			result = move_probe(&job, &around, step);
	if (result != PATCH_DONE)
		moved[0] = (struct extent){ 0 };
	free(job.branches.items);
	return result;
}
