/* Choosing what moves. Each attempt works on the map's marks, and is undone if it fails. */
#include "edit.h"
#include "patch/rewriter.h"

enum {
	MAX_WINDOW = 48,
	DEEPEST = 3, /* branches that move for the sake of others that do */
	UNCHANGEABLE = MARK_PINNED | MARK_AFTER_CALL,
};

/* What an attempt may do. */
enum means {
	SHORT_DOOR = 1 << 0,
	DIVERTING = 1 << 1,    /* branches, so that their target can be inside the window */
	MOVING_CALLS = 1 << 2, /* whose return the CPU then mispredicts */
	DONORS = 1 << 3,       /* more code moves, only to make room for an island */
	STRANDING =
		1 << 4, /* a return site just before the window, which gets no room for a door */
};

/* From the one that slows the program least. */
static const unsigned efforts[] = {
	0,
	SHORT_DOOR,
	DIVERTING,
	DIVERTING | SHORT_DOOR,
	DIVERTING | MOVING_CALLS,
	DIVERTING | SHORT_DOOR | DONORS,
	DIVERTING | MOVING_CALLS | DONORS,
	DIVERTING | MOVING_CALLS | SHORT_DOOR | DONORS,
	DIVERTING | MOVING_CALLS | STRANDING,
	DIVERTING | SHORT_DOOR | DONORS | STRANDING,
};

struct attempt {
	struct rewriter *rewriter;
	unsigned means;
	unsigned depth;
};

struct savepoint {
	size_t undo_count, detour_count;
};

static bool move(struct attempt attempt, uint32_t at, uint32_t spare);

static unsigned marks_at(const struct rewriter *rewriter, uint32_t at)
{
	return code_map_marks_at(rewriter->map, at);
}

static void change_marks(struct rewriter *rewriter, uint32_t start, uint32_t size, unsigned set,
                         unsigned cleared)
{
	for (uint32_t at = start; at < start + size; at++) {
		uint8_t *mark = code_map_mark(rewriter->map, at);

		rewriter->edit->failed |=
			!ARRAY_PUSH(&rewriter->undo, (struct changed_mark){ at, *mark });
		*mark = (uint8_t)((*mark | set) & ~cleared);
	}
}

static struct savepoint save(const struct rewriter *rewriter)
{
	return (struct savepoint){ rewriter->undo.count, rewriter->detours.count };
}

/* Returns false. */
static bool roll_back(struct rewriter *rewriter, struct savepoint point)
{
	for (; rewriter->undo.count > point.undo_count; rewriter->undo.count--)
		*code_map_mark(rewriter->map, ARRAY_LAST(&rewriter->undo).at) =
			ARRAY_LAST(&rewriter->undo).before;
	rewriter->detours.count = point.detour_count;
	return false;
}

static void add_detour(struct rewriter *rewriter, struct detour detour)
{
	rewriter->edit->failed |= !ARRAY_PUSH(&rewriter->detours, detour);
}

static bool can_take(const struct rewriter *rewriter, uint32_t at)
{
	return (marks_at(rewriter, at) & (MARK_START | MARK_FIXED | MARK_MOVED)) == MARK_START;
}

static void take(struct rewriter *rewriter, const struct instruction *instruction)
{
	change_marks(rewriter, instruction->address, instruction->size, MARK_MOVED | MARK_FREE, 0);
}

/* How many bytes from here on may be overwritten, as far as it matters. */
static uint32_t room_at(const struct rewriter *rewriter, uint32_t at, uint32_t wanted)
{
	uint32_t size = 0;

	while (size < wanted && (marks_at(rewriter, at + size) & MARK_FREE))
		size++;
	return size;
}

/* Takes the last bytes of a free stretch, since a door may yet need the first. Returns 0 if none.
 */
static uint32_t take_free_island(struct rewriter *rewriter, uint32_t from)
{
	const struct extent *home = code_map_function_at(rewriter->map, from - SHORT_JUMP);
	uint32_t found = 0, free_bytes = 0;

	for (uint32_t at = from + INT8_MAX + LONG_JUMP;
	     at-- > 0 && (int32_t)(at - from) >= INT8_MIN;) {
		free_bytes = marks_at(rewriter, at) & MARK_FREE ? free_bytes + 1 : 0;
		if (free_bytes != LONG_JUMP)
			continue;
		/* One in another function ties the patches of both together. */
		bool is_foreign = (marks_at(rewriter, at) & MARK_MOVED) &&
		                  code_map_function_at(rewriter->map, at) != home;
		if (!found || !is_foreign)
			found = at;
		if (!is_foreign)
			break;
	}
	if (found)
		change_marks(rewriter, found, LONG_JUMP, 0, MARK_FREE);
	return found;
}

static bool needs_door(const struct rewriter *rewriter, uint32_t at)
{
	unsigned marks = marks_at(rewriter, at);

	return (marks & UNCHANGEABLE) ||
	       ((marks & MARK_RUN_INTO) && !(marks_at(rewriter, at - 1) & MARK_MOVED));
}

/* A window that only grows costs the program no further jump, so those are tried first. */
static uint32_t take_donated_island(struct attempt attempt, uint32_t from)
{
	struct rewriter *rewriter = attempt.rewriter;
	struct savepoint point = save(rewriter);
	struct instruction donor;

	attempt.means = 0;
	for (int has_door = false; has_door <= true; has_door++) {
		for (uint32_t at = from + INT8_MIN; at != from + INT8_MAX; at++) {
			if (!can_take(rewriter, at) || needs_door(rewriter, at) != has_door ||
			    !code_map_decode(rewriter->map, at, &donor) || is_call(&donor) ||
			    !move(attempt, at, LONG_JUMP))
				continue;

			uint32_t island = take_free_island(rewriter, from);
			if (island)
				return island;
			roll_back(rewriter, point);
		}
	}
	return 0;
}

/* Room for a long jump that a short one, which ends at `from`, can reach. 0 if there is none. */
static uint32_t take_island(struct attempt attempt, uint32_t from)
{
	uint32_t island = take_free_island(attempt.rewriter, from);

	return island || !(attempt.means & DONORS) ? island : take_donated_island(attempt, from);
}

static bool divert_branch(struct attempt attempt, const struct instruction *branch,
                          uint32_t *island)
{
	struct rewriter *rewriter = attempt.rewriter;
	struct detour detour = { .at = branch->address, .target = branch->target };

	if (can_reach_trampoline(branch)) {
		add_detour(rewriter, detour);
		return true;
	}
	if (SHORT_JUMP) {
		detour.shares_island = *island && is_within_short_reach(end_of(branch), *island);
		detour.island =
			detour.shares_island ? *island : take_island(attempt, end_of(branch));
	}
	if (detour.island) {
		*island = detour.island;
		add_detour(rewriter, detour);
		return true;
	}
	attempt.depth++;
	if (attempt.depth > DEEPEST)
		return false;
	if (move(attempt, branch->address, 0))
		return true;
	attempt.means |= SHORT_DOOR;
	return move(attempt, branch->address, 0);
}

/* Has the branches to `target` lead to its copy: all, or those in `only`. The caller rolls back. */
static bool divert(struct attempt attempt, uint32_t target, const struct extent *only)
{
	struct rewriter *rewriter = attempt.rewriter;
	struct instruction instruction;
	uint32_t island = 0;

	if (!(marks_at(rewriter, target) & MARK_TARGET))
		return true;
	FOR_EACH_BRANCH_NEAR(branch, rewriter->map, target)
	{
		if (branch->target != target || (marks_at(rewriter, branch->source) & MARK_MOVED) ||
		    (only && (branch->source < only->start || branch->source >= only->end)))
			continue;
		if (!can_take(rewriter, branch->source) ||
		    !code_map_decode(rewriter->map, branch->source, &instruction) ||
		    !divert_branch(attempt, &instruction, &island))
			return false;
	}
	return true;
}

/* Whether the instruction here can be inside a window, and so do without a door. */
static bool can_be_inside(struct attempt attempt, uint32_t at)
{
	unsigned marks = marks_at(attempt.rewriter, at);

	return !(marks & UNCHANGEABLE) && (!(marks & MARK_TARGET) || (attempt.means & DIVERTING));
}

static bool grow_backwards(struct attempt attempt, uint32_t *start)
{
	struct rewriter *rewriter = attempt.rewriter;
	struct instruction before;

	if (!can_be_inside(attempt, *start) || !(marks_at(rewriter, *start) & MARK_RUN_INTO) ||
	    !code_map_decode_before(rewriter->map, *start, &before) ||
	    !can_take(rewriter, before.address))
		return false;
	take(rewriter, &before);
	*start = before.address;
	return true;
}

/* `end` moves past any free bytes first. */
static bool grow_forwards(struct attempt attempt, uint32_t *end)
{
	struct rewriter *rewriter = attempt.rewriter;
	uint32_t at = *end;
	struct instruction next;

	while ((marks_at(rewriter, at) & (MARK_FREE | MARK_MOVED)) == MARK_FREE)
		at++;
	if (!can_be_inside(attempt, at) || !can_take(rewriter, at) ||
	    !code_map_decode(rewriter->map, at, &next) ||
	    (is_call(&next) && !(attempt.means & MOVING_CALLS)))
		return false;
	take(rewriter, &next);
	*end = end_of(&next);
	return true;
}

/* The room that a window from `start` on leaves to a return site, up to that of a long jump. */
static int room_of_return_before(const struct rewriter *rewriter, uint32_t start)
{
	if ((marks_at(rewriter, start) & (MARK_RUN_INTO | UNCHANGEABLE)) != MARK_RUN_INTO)
		return LONG_JUMP;
	for (int room = 1; room < LONG_JUMP; room++) {
		unsigned marks = marks_at(rewriter, start - (uint32_t)room);

		if (marks & (MARK_MOVED | MARK_FIXED))
			break;
		if (marks & MARK_AFTER_CALL)
			return room;
	}
	return LONG_JUMP;
}

static bool make_door(struct attempt attempt, uint32_t at, uint32_t size)
{
	struct detour door = { .at = at, .target = at };

	change_marks(attempt.rewriter, at, size, 0, MARK_FREE);
	if (size < LONG_JUMP && !(door.island = take_island(attempt, at + size)))
		return false;
	add_detour(attempt.rewriter, door);
	return true;
}

/* Moves the instruction at `at` with enough of its neighbours to leave `spare` bytes free. */
static bool move(struct attempt attempt, uint32_t at, uint32_t spare)
{
	struct rewriter *rewriter = attempt.rewriter;
	struct savepoint point = save(rewriter);
	uint32_t door_size =
			 (attempt.means & SHORT_DOOR) && SHORT_JUMP != 0 ? SHORT_JUMP : LONG_JUMP,
		 door;
	struct instruction first;

	if (marks_at(rewriter, at) & MARK_MOVED)
		return true;
	if (!can_take(rewriter, at) || !code_map_decode(rewriter->map, at, &first))
		return false;
	take(rewriter, &first);

	uint32_t start = at, end = end_of(&first);
	for (;;) {
		/* A return site may be hooked later, and can then share this window's door. */
		int room_before = room_of_return_before(rewriter, start);
		if (room_before < LONG_JUMP && !(attempt.means & STRANDING)) {
			if (grow_backwards(attempt, &start))
				continue;
			if (room_before < SHORT_JUMP)
				return roll_back(rewriter, point);
		}

		bool is_target = marks_at(rewriter, start) & MARK_TARGET;
		bool has_room = room_at(rewriter, start, door_size + spare) == door_size + spare;

		door = needs_door(rewriter, start) ||
		                       (is_target && (has_room || !(attempt.means & DIVERTING)))
		               ? door_size
		               : 0;
		if (door ? has_room : room_at(rewriter, start, spare) == spare)
			break;
		if (end - start > MAX_WINDOW ||
		    !(grow_backwards(attempt, &start) || grow_forwards(attempt, &end)))
			return roll_back(rewriter, point);
	}
	if (door && !spare && room_at(rewriter, start, LONG_JUMP) == LONG_JUMP)
		door = LONG_JUMP;
	if (door && !make_door(attempt, start, door))
		return roll_back(rewriter, point);
	for (uint32_t inside = start + (door != 0); inside < end; inside++)
		if ((marks_at(rewriter, inside) & MARK_START) && !divert(attempt, inside, NULL))
			return roll_back(rewriter, point);
	return true;
}

/* With `diverts`, no branch of `only`, or none at all, passes the door. */
static bool move_somehow(struct rewriter *rewriter, uint32_t at, bool diverts,
                         const struct extent *only)
{
	rewriter->undo.count = 0;

	struct savepoint point = save(rewriter);
	for (size_t i = 0; i < COUNT_OF(efforts); i++) {
		struct attempt attempt = { rewriter, efforts[i], 0 };

		if (move(attempt, at, 0) && (!diverts || divert(attempt, at, only)))
			return true;
		roll_back(rewriter, point);
	}
	return false;
}

bool rewriter_move(struct rewriter *rewriter, uint32_t at)
{
	return move_somehow(rewriter, at, false, NULL);
}

bool rewriter_move_entry(struct rewriter *rewriter, uint32_t at, const struct extent *loops)
{
	return move_somehow(rewriter, at, loops != NULL, loops);
}

bool rewriter_move_return(struct rewriter *rewriter, uint32_t at, bool *is_exclusive)
{
	*is_exclusive =
		!(marks_at(rewriter, at) & MARK_PINNED) && move_somehow(rewriter, at, true, NULL);
	return *is_exclusive || ((marks_at(rewriter, at) & (MARK_PINNED | MARK_TARGET)) &&
	                         rewriter_move(rewriter, at));
}

bool rewriter_lead_past_entry(struct rewriter *rewriter, uint32_t at, uint32_t entry)
{
	if (!rewriter_move(rewriter, at))
		return false;
	rewriter->edit->failed |= !map_set(&rewriter->skipped_entries, at, entry);
	return true;
}

/* The CPU predicts the return of a call that stays, so a call moves only for the sake of a door. */
static bool must_move(const struct rewriter *rewriter, const struct instruction *instruction)
{
	uint32_t at = instruction->address;

	if (is_call(instruction))
		return needs_door(rewriter, at);
	return !(marks_at(rewriter, at) & MARK_PINNED) ||
	       skip_landing_mark(code_map_segment_at(rewriter->map, at), at) == at;
}

static bool take_call_at(struct rewriter *rewriter, const struct extent *function, uint32_t at)
{
	struct instruction call;

	if (at < function->start || at >= function->end || !can_take(rewriter, at) ||
	    !code_map_decode(rewriter->map, at, &call) || !is_call(&call))
		return false;
	take(rewriter, &call);
	return true;
}

/*
 * These may stay without a door: a return or a no-op after a call, if that never returns; and the
 * no-op that gcc puts before a handler at the start of a .cold part.
 */
static bool may_do_without_door(const struct rewriter *rewriter, const struct extent *function,
                                uint32_t at)
{
	unsigned marks = marks_at(rewriter, at);
	struct instruction first;

	if (!code_map_decode(rewriter->map, at, &first))
		return false;
	if (first.flow == FLOW_RETURN)
		return !(marks & MARK_PINNED);
	return first.flow == FLOW_NOTHING && !(marks & MARK_TARGET) &&
	       (!(marks & MARK_PINNED) || (function->is_fragment && at == function->start));
}

/* A short door gets its own place as its island, until all doors have their room. */
static bool reserve_door(struct rewriter *rewriter, const struct extent *function, uint32_t at)
{
	uint32_t room = room_at(rewriter, at, LONG_JUMP),
		 least = SHORT_JUMP != 0 ? SHORT_JUMP : LONG_JUMP;

	if (room < least && take_call_at(rewriter, function, at + room))
		room = room_at(rewriter, at, LONG_JUMP);
	if (room < least) {
		change_marks(rewriter, at, room, 0, MARK_MOVED | MARK_FREE);
		return may_do_without_door(rewriter, function, at);
	}
	change_marks(rewriter, at, room < LONG_JUMP ? least : LONG_JUMP, 0, MARK_FREE);
	add_detour(rewriter, (struct detour){ at, at, .island = room < LONG_JUMP ? at : 0 });
	return true;
}

static bool find_island(struct rewriter *rewriter, const struct extent *function,
                        struct detour *door)
{
	uint32_t from = door->at + SHORT_JUMP;
	const uint32_t lacking = LONG_JUMP - SHORT_JUMP;

	door->island = take_free_island(rewriter, from);
	/* With the call that follows it, the door has room to be a long one. */
	if (!door->island &&
	    take_call_at(rewriter, function, from + room_at(rewriter, from, lacking)) &&
	    room_at(rewriter, from, lacking) == lacking) {
		change_marks(rewriter, from, lacking, 0, MARK_FREE);
		return true;
	}
	for (uint32_t at = from + INT8_MIN; !door->island && at != from + INT8_MAX; at++)
		if (take_call_at(rewriter, function, at))
			door->island = take_free_island(rewriter, from);
	return door->island;
}

bool rewriter_move_whole(struct rewriter *rewriter, const struct extent *function)
{
	size_t first_door = rewriter->detours.count;

	rewriter->undo.count = 0;
	FOR_EACH_INSTRUCTION(next, rewriter->map, function)
		if (can_take(rewriter, next.address) && must_move(rewriter, &next))
			take(rewriter, &next);
	/* Backwards, so that each door leaves the next one its room. */
	for (uint32_t at = function->end; at-- > function->start;)
		if ((marks_at(rewriter, at) & (MARK_START | MARK_MOVED)) ==
		            (MARK_START | MARK_MOVED) &&
		    needs_door(rewriter, at) && !reserve_door(rewriter, function, at))
			return false;
	for (size_t i = first_door; i < rewriter->detours.count; i++)
		if (rewriter->detours.items[i].island &&
		    !find_island(rewriter, function, &rewriter->detours.items[i]))
			return false;
	return true;
}

void rewriter_take_back(struct rewriter *rewriter, size_t detour_count)
{
	roll_back(rewriter, (struct savepoint){ 0, detour_count });
}

void rewriter_add_hook(struct rewriter *rewriter, struct hook_call hook)
{
	rewriter->edit->failed |= !ARRAY_PUSH(&rewriter->hooks, hook);
}

void rewriter_free(struct rewriter *rewriter)
{
	free(rewriter->hooks.items);
	free(rewriter->detours.items);
	free(rewriter->reroutes.items);
	free(rewriter->counted_ids);
	free(rewriter->edge_counters.items);
	map_free(&rewriter->skipped_entries);
	free(rewriter->undo.items);
}
