/*
 * The first instructions of a function, its head, are copied to a trampoline that calls the hook
 * before them, and are replaced with a jump there. Everything else that led into the head must
 * then lead into the copy, or the function is left alone:
 *
 *   - a long branch is given the new distance;
 *   - a short one goes to an island: five bytes that never run, now a long jump. A head that is
 *     longer than the jump it needs has room for islands itself;
 *   - a jump table, a landing pad or a return address cannot be changed, so the head must end
 *     before it. If that leaves under five bytes, the function starts with a short jump to an
 * island.
 */
#include "prologue.h"

enum {
	LONGEST_SYSCALL_SETUP = 12
};

struct head {
	const struct patch_request *request;
	uint32_t entry, end;
	struct instruction moved[LONGEST_HEAD];
	uint32_t copies[LONGEST_HEAD]; /* where each is in the annex */
	uint32_t copy_ends[LONGEST_HEAD];
	uint32_t islands[LONGEST_HEAD]; /* the one that leads to each copy, or 0 */
	size_t count;
	instruction_list branches; /* to the moved instructions, from anywhere */
};

static bool is_in_head(const struct head *head, uint32_t address)
{
	return address >= head->entry && address < head->end;
}

/* Returns head->count if no moved instruction starts there. */
static size_t position_of(const struct head *head, uint32_t address)
{
	size_t position = 0;

	while (position < head->count && head->moved[position].address != address)
		position++;
	return position;
}

static enum patch_result add_branches_to(struct patcher *patcher, struct head *head,
                                         uint32_t target)
{
	const struct extent *function = head->request->function;
	size_t kept = head->branches.count;

	if (!code_map_branches_to(patcher->map, target, &head->branches))
		return PATCH_UNKNOWN_CODE;
	for (size_t i = kept; i < head->branches.count; i++) {
		const struct instruction *branch = &head->branches.items[i];
		const struct extent *source = code_map_function_at(patcher->map, branch->address);

		if (source != function && target == function->start)
			continue;
		/* Another function's branch may be moved with that function's head. */
		if (is_call(branch) || (source != function && !source->is_fragment))
			return PATCH_ENTERED_INSIDE;
		head->branches.items[kept++] = *branch;
	}
	head->branches.count = kept;
	return PATCH_DONE;
}

static enum patch_result grow(struct patcher *patcher, struct head *head)
{
	const struct patch_request *request = head->request;
	struct instruction *next = &head->moved[head->count];

	if (head->end >= request->function->end ||
	    head->end - request->function->start >= LONGEST_HEAD)
		return PATCH_TOO_SHORT;
	if (head->count && (is_call(next - 1) || head->end == request->first_pad ||
	                    code_map_is_pinned(patcher->map, head->end)))
		return PATCH_ENTERED_INSIDE;
	if (!decode(patcher->map->disassembler, &patcher->map->code, head->end, next) ||
	    end_of(next) > request->function->end)
		return PATCH_UNKNOWN_CODE;
	/* A thread may be cancelled while it waits in a system call, and needs unwind rules there.
	 */
	if (!can_move(next) || next->flow == FLOW_SYSCALL)
		return PATCH_UNMOVABLE;

	enum patch_result result = add_branches_to(patcher, head, head->end);
	if (result == PATCH_DONE) {
		head->end = end_of(next);
		head->count++;
	}
	return result;
}

static bool needs_island(const struct head *head, const struct instruction *branch)
{
	return branch->relative_size == 1 && is_in_head(head, branch->target) &&
	       !is_in_head(head, branch->address);
}

/* Gives out islands from `*room` up to the end of the head, and after that from the neighbourhood.
 */
static bool find_islands(struct patcher *patcher, struct head *head, uint32_t *room,
                         bool may_borrow)
{
	memset(head->islands, 0, sizeof(head->islands));
	FOR_EACH(branch, &head->branches) {
		if (!needs_island(head, branch))
			continue;

		uint32_t *island = &head->islands[position_of(head, branch->target)];
		if (!*island && *room + LONG_JUMP <= head->end) {
			*island = *room;
			*room += LONG_JUMP;
		}
		if (!*island && may_borrow)
			*island = islands_take(&patcher->islands, head->request->function,
			                       end_of(branch));
		if (!*island || !is_within_short_reach(end_of(branch), *island))
			return false;
	}
	return true;
}

/* Old code jumps over a lock prefix, into the middle of an instruction. */
static bool jumps_between_instructions(const struct head *head)
{
	for (const struct instruction *moved = head->moved; moved < head->moved + head->count;
	     moved++)
		if (is_direct(moved) && is_in_head(head, moved->target) &&
		    position_of(head, moved->target) == head->count)
			return true;
	return false;
}

static uint32_t build_trampoline(struct edit *edit, struct head *head)
{
	uint32_t trampoline = begin_trampoline(edit);

	put_trampoline_start(edit, head->entry, head->request->plan_function);
	for (size_t i = 0; i < head->count; i++) {
		head->copies[i] = (uint32_t)edit->annex.size;
		put_moved(edit, &head->moved[i]);
		head->copy_ends[i] = (uint32_t)edit->annex.size;
	}
	put_jump_back(edit, &head->moved[head->count - 1]);
	return trampoline;
}

static void redirect_branches(struct patcher *patcher, const struct head *head)
{
	struct edit *edit = patcher->edit;

	for (size_t i = 0; i < head->count; i++)
		if (head->islands[i])
			patch_jump_to_annex(edit, &patcher->map->code, head->islands[i],
			                    head->copies[i]);
	FOR_EACH(branch, &head->branches) {
		size_t target = position_of(head, branch->target),
		       source = position_of(head, branch->address);

		if (target == head->count)
			continue;
		if (source < head->count)
			redirect_within_annex(edit, head->copy_ends[source], head->copies[target]);
		else if (branch->relative_size == 1)
			patch_short_branch(edit, branch, head->islands[target]);
		else
			patch_branch_to_annex(edit, branch, head->copies[target]);
	}
}

/* `island` is 0 if the function can start with the long jump itself. */
static void commit(struct patcher *patcher, struct head *head, uint32_t island, uint32_t room)
{
	const struct code *code = &patcher->map->code;
	uint32_t trampoline = build_trampoline(patcher->edit, head);

	patch_jump_to_annex(patcher->edit, code, island ? island : head->entry, trampoline);
	if (island)
		patch_short_jump(patcher->edit, code, head->entry, island);
	redirect_branches(patcher, head);
	if (room < head->end)
		islands_donate(&patcher->islands, head->request->function, room, head->end);
}

static uint32_t writable_size(struct patcher *patcher, const struct head *head)
{
	const struct extent *function = head->request->function;
	bool is_whole_and_short = head->end == function->end && head->end - head->entry < LONG_JUMP;

	return (is_whole_and_short ? islands_room_of(&patcher->islands, function) : head->end) -
	       head->entry;
}

static void shorten(struct head *head, size_t count)
{
	head->count = count;
	head->end = end_of(&head->moved[count - 1]);
}

static enum patch_result move_head(struct patcher *patcher, struct head *head)
{
	enum patch_result limit;
	uint32_t room;

	/* First choice: the shortest head that holds the long jump and all its own islands. */
	while ((limit = grow(patcher, head)) == PATCH_DONE) {
		room = head->entry + LONG_JUMP;
		if (writable_size(patcher, head) >= LONG_JUMP &&
		    !jumps_between_instructions(head) &&
		    find_islands(patcher, head, &room, false) &&
		    (!head->request->frees_island || room + LONG_JUMP <= head->end)) {
			commit(patcher, head, 0, room);
			return PATCH_DONE;
		}
	}
	for (size_t count = head->count; count > 0; count--) {
		shorten(head, count);

		uint32_t size = writable_size(patcher, head), island = 0;
		if (size < SHORT_JUMP || jumps_between_instructions(head))
			continue;
		limit = PATCH_NO_ISLAND;
		room = head->entry + MIN(size, LONG_JUMP);
		if (find_islands(patcher, head, &room, true) &&
		    (size >= LONG_JUMP ||
		     (island = islands_take(&patcher->islands, head->request->function,
		                            head->entry + SHORT_JUMP)))) {
			commit(patcher, head, island, room);
			return PATCH_DONE;
		}
	}
	return limit;
}

/* Room that the compiler has left: no-ops, or XRay's jump over them. Returns its end, or 0. */
static uint32_t sled_end(struct patcher *patcher, uint32_t entry)
{
	struct code_map *map = patcher->map;
	struct instruction instruction;
	instruction_list branches = { 0 };
	uint32_t at = entry;
	bool is_unused = true;

	if (map->code.end - entry > 2 && memcmp(code_at(&map->code, entry), "\xeb\x09", 2) == 0 &&
	    decode(map->disassembler, &map->code, entry + 2, &instruction) &&
	    instruction.flow == FLOW_NOTHING && instruction.size == 9)
		at = end_of(&instruction);
	while (at < entry + LONG_JUMP &&
	       (*code_at(&map->code, at) == 0x90 || *code_at(&map->code, at) == 0x66 ||
	        *code_at(&map->code, at) == 0x0f) &&
	       decode(map->disassembler, &map->code, at, &instruction) &&
	       instruction.flow == FLOW_NOTHING)
		at = end_of(&instruction);
	if (at < entry + LONG_JUMP)
		return 0;
	for (uint32_t target = entry; is_unused && target < at; target++)
		is_unused = code_map_branches_to(map, target, &branches) &&
		            !code_map_is_pinned(map, target);
	is_unused &= branches.count == 0;
	free(branches.items);
	return is_unused ? at : 0;
}

enum patch_result patch_function(struct patcher *patcher, const struct patch_request *request,
                                 uint32_t *moved_end)
{
	const struct extent *function = request->function;
	uint32_t entry = skip_landing_mark(&patcher->map->code, function->start);
	struct head head;

	*moved_end = function->end - entry >= LONG_JUMP ? sled_end(patcher, entry) : 0;
	if (*moved_end) {
		patch_sled(patcher->edit, &patcher->map->code, entry, *moved_end);
		return PATCH_DONE;
	}
	head.request = request;
	head.entry = head.end = entry;
	head.count = 0;
	head.branches = (instruction_list){ 0 };

	enum patch_result result = move_head(patcher, &head);
	free(head.branches.items);
	*moved_end = head.end;
	return result;
}

/* Only the one instruction at `at` is overwritten, so nothing can jump into the middle of the
 * patch. */
bool patch_syscall_with_number(struct patcher *patcher, uint32_t at)
{
	struct code_map *map = patcher->map;
	struct instruction setup[LONGEST_SYSCALL_SETUP], first;
	size_t count = 0;

	for (uint32_t next = at;; next = end_of(&setup[count++])) {
		if (count == LONGEST_SYSCALL_SETUP ||
		    !decode(map->disassembler, &map->code, next, &setup[count]))
			return false;
		if (setup[count].flow == FLOW_SYSCALL)
			break;
		if (setup[count].flow != FLOW_NEXT)
			return false;
	}
	if (!code_map_instruction_at(map, at, &first) || first.address != at)
		return false;
	patch_jump_to_annex(patcher->edit, &map->code, at, begin_trampoline(patcher->edit));
	for (size_t i = 0; i < count; i++)
		put_moved(patcher->edit, &setup[i]);
	put_watched_syscall(patcher->edit, setup[count].address);
	return true;
}

bool patch_syscall_function(struct patcher *patcher, const struct extent *function)
{
	struct instruction instruction;

	for (uint32_t at = function->start;
	     at < function->end && code_map_instruction_at(patcher->map, at, &instruction);
	     at = end_of(&instruction))
		if (instruction.size >= LONG_JUMP && instruction.flow == FLOW_NEXT)
			return patch_syscall_with_number(patcher, at);
	return false;
}

void patch_libc_hook(struct patcher *patcher, const struct extent *function, enum hook hook)
{
	uint32_t entry = skip_landing_mark(&patcher->map->code, function->start);

	if (islands_room_of(&patcher->islands, function) >= entry + LONG_JUMP)
		patch_jump_to_hook(patcher->edit, &patcher->map->code, entry, hook);
}
