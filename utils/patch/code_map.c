/* The sweep, which decodes each function from its start. doubts.c then draws the conclusions. */
#include "patch/code_map.h"

#include "base/parallel.h"
#include "patch/doubts.h"
#include "scan.h"

enum {
	FUNCTION_STRETCH_BITS = 8,
	BRANCH_STRETCH_BITS = 5,
	MIN_SHARE = 1 << 20, /* of code, that is worth a thread */
};

bool code_map_begin(struct code_map *map)
{
	map->start = map->segments.items[0].start;
	map->end = ARRAY_LAST(&map->segments).end;

	size_t size = map->end - map->start, stretches = (size >> FUNCTION_STRETCH_BITS) + 1;
	map->marks = calloc(size + sizeof(uint64_t), 1);
	map->first_functions = calloc(stretches, sizeof(uint32_t));
	map->first_branches = calloc((size >> BRANCH_STRETCH_BITS) + 1, sizeof(uint32_t));
	if (!map->marks || !map->first_functions || !map->first_branches)
		return false;

	uint32_t index = 0;
	for (size_t stretch = 0; stretch < stretches; stretch++) {
		while (index < map->functions.count &&
		       map->functions.items[index].end <=
		               map->start + (stretch << FUNCTION_STRETCH_BITS))
			index++;
		map->first_functions[stretch] = index;
	}
	FOR_EACH(function, &map->functions)
		code_map_pin(map, function->start);
	return true;
}

void code_map_free(struct code_map *map)
{
	free(map->segments.items);
	free(map->functions.items);
	free(map->marks);
	free(map->first_functions);
	free(map->first_branches);
	free(map->transfers.items);
	free(map->branches.items);
	free(map->mentions.items);
	free(map->block_ends.items);
}

const struct code *code_map_segment_at(const struct code_map *map, uint32_t address)
{
	static const struct code none;

	FOR_EACH(segment, &map->segments)
		if (address >= segment->start && address < segment->end)
			return segment;
	return &none;
}

struct extent *code_map_function_at(const struct code_map *map, uint32_t address)
{
	if (!code_map_holds(map, address))
		return NULL;
	for (size_t i = map->first_functions[(address - map->start) >> FUNCTION_STRETCH_BITS];
	     i < map->functions.count && map->functions.items[i].start <= address; i++)
		if (address < map->functions.items[i].end)
			return &map->functions.items[i];
	return NULL;
}

bool code_map_decode(const struct code_map *map, uint32_t address, struct instruction *instruction)
{
	return (code_map_marks_at(map, address) & MARK_START) &&
	       decode(code_map_segment_at(map, address), address, instruction);
}

uint32_t code_map_start_around(const struct code_map *map, uint32_t address)
{
	for (uint32_t back = 0; back < MAX_INSTRUCTION_SIZE; back++)
		if (code_map_marks_at(map, address - back) & MARK_START)
			return address - back;
	return address;
}

bool code_map_decode_before(const struct code_map *map, uint32_t address,
                            struct instruction *instruction)
{
	for (uint32_t size = 1; size <= MAX_INSTRUCTION_SIZE; size++)
		if (code_map_decode(map, address - size, instruction))
			return instruction->size == size;
	return false;
}

struct instruction code_map_next(const struct code_map *map, const struct extent *function,
                                 uint32_t at)
{
	struct instruction next;

	for (; at < function->end; at++)
		if (code_map_decode(map, at, &next))
			return next;
	return (struct instruction){ 0 };
}

bool is_inner_jump(const struct code_map *map, uint32_t source, uint32_t target)
{
	const struct extent *function = code_map_function_at(map, target);

	return function && function->is_counted && source >= function->start &&
	       source < function->end &&
	       !(function->loops_are_calls &&
	         target <= skip_landing_mark(code_map_segment_at(map, target), function->start));
}

uint32_t code_map_skip_padding(const struct code_map *map, uint32_t at, uint32_t limit)
{
	const struct code *segment = code_map_segment_at(map, at);
	struct instruction next;

	while (at < limit && !(code_map_marks_at(map, at) & (MARK_PINNED | MARK_TARGET)) &&
	       decode(segment, at, &next) && next.flow == FLOW_NOTHING && end_of(&next) <= limit)
		at = end_of(&next);
	return at;
}

static uint32_t *branches_near(const struct code_map *map, uint32_t target)
{
	return &map->first_branches[(target - map->start) >> BRANCH_STRETCH_BITS];
}

const struct branch *code_map_first_branch(const struct code_map *map, uint32_t target)
{
	uint32_t first = *branches_near(map, target);

	return first ? &map->branches.items[first - 1] : NULL;
}

void code_map_pin(struct code_map *map, uint64_t address)
{
	if (code_map_holds(map, address))
		*code_map_mark(map, (uint32_t)address) |= MARK_PINNED;
}

void code_map_add_transfer(struct code_map *map, struct extent *source, struct transfer transfer)
{
	transfer.next = source->first_transfer;
	if (ARRAY_PUSH(&map->transfers, transfer))
		source->first_transfer = (uint32_t)map->transfers.count;
	else
		map->failed = true;
}

void code_map_pin_label(struct code_map *map, uint64_t address, struct extent *jumper)
{
	struct extent *function =
		code_map_holds(map, address) ? code_map_function_at(map, (uint32_t)address) : NULL;

	code_map_pin(map, address);
	if (!function || !(code_map_marks_at(map, (uint32_t)address) & MARK_START))
		return;
	function->has_labels |= function->start != address;
	function->is_address_taken |= function->start == address;
	if (jumper && jumper != function && (function->is_fragment || function->start != address)) {
		jumper->has_labels = true;
		code_map_add_transfer(
			map, jumper,
			(struct transfer){ .target = (uint32_t)address, .flow = FLOW_JUMP });
	}
}

void code_map_fix(struct code_map *map, uint32_t start, uint32_t end)
{
	for (uint32_t at = MAX(start, map->start); at < MIN(end, map->end); at++)
		*code_map_mark(map, at) = (*code_map_mark(map, at) & ~MARK_FREE) | MARK_FIXED;
}

void code_map_freeze(struct code_map *map, struct extent *function)
{
	function->is_frozen = true;
	code_map_fix(map, function->start, function->end);
}

static void link_branches(struct code_map *map, size_t first)
{
	for (size_t i = first; i < map->branches.count; i++) {
		struct branch *branch = &map->branches.items[i];

		branch->next = *branches_near(map, branch->target);
		*branches_near(map, branch->target) = (uint32_t)i + 1;
		*code_map_mark(map, branch->target) |= MARK_TARGET;
	}
}

static void note_operand(struct code_map *map, const struct instruction *instruction)
{
	struct mention mention = { instruction->address, instruction->target,
		                   instruction->operand_use };

	if (mention.use == OPERAND_CONSTANT) {
		if (!map->absolute_base || mention.target < map->absolute_base)
			return;
		mention.target -= (uint32_t)map->absolute_base;
	}
	/* Outside the code, only what may be a jump table is of interest. */
	if (code_map_holds(map, mention.target) ||
	    (mention.use == OPERAND_CONSTANT
	             ? instruction->is_indexed
	             : mention.use == OPERAND_ADDRESS && mention.target % 4 == 0))
		map->failed |= !ARRAY_PUSH(&map->mentions, mention);
}

static void note_flow(struct code_map *map, struct extent *function,
                      const struct instruction *instruction)
{
	bool is_local = instruction->target - function->start < function->end - function->start;
	bool has_target = is_direct(instruction) || instruction->operand_use == OPERAND_DATA;
	bool is_jump = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;

	if (is_jump && code_map_holds(map, instruction->target))
		map->failed |= !ARRAY_PUSH(
			&map->branches,
			(struct branch){ instruction->address, .target = instruction->target });
	function->has_indirect_jump |= instruction->flow == FLOW_INDIRECT_JUMP;
	if (!falls_through(instruction))
		map->failed |= !ARRAY_PUSH(&map->block_ends, end_of(instruction));
	if (instruction->flow != FLOW_TRAP &&
	    !(is_jump && is_local && instruction->target != function->start))
		code_map_add_transfer(map, function,
		                      (struct transfer){ instruction->address,
		                                         has_target ? instruction->target : 0,
		                                         .size = instruction->size,
		                                         .flow = instruction->flow });
}

/* A symbol without a size takes in the zeros between two sections. */
static bool is_filler(const struct code *segment, uint32_t at, uint32_t end)
{
	while (at < end && !*code_at(segment, at))
		at++;
	return at == end;
}

/* It writes no mark outside the function, so that threads can sweep side by side. */
static void sweep(struct code_map *map, struct extent *function)
{
	const struct code *segment = code_map_segment_at(map, function->start);
	unsigned arrival = 0;
	size_t last_call = 0; /* among the transfers, plus 1, while the flags are as it left them */
	struct instruction next;

	if (function->is_swept || function->start == function->end)
		return;
	function->is_swept = function->runs_off_its_end = true;
	for (uint32_t at = function->start; at < function->end; at = end_of(&next)) {
		if (!arrival && at > function->start && is_filler(segment, at, function->end)) {
			function->end = at;
			return;
		}
		if (!decode(segment, at, &next) || end_of(&next) > function->end) {
			function->is_unsound = true;
			return;
		}
		*code_map_mark(map, at) |= MARK_START | arrival | (next.is_fixed ? MARK_FIXED : 0);
		if (last_call && (next.flags_use != FLAGS_KEPT || next.flow == FLOW_JUMP)) {
			struct transfer *call = &map->transfers.items[last_call - 1];

			call->flags_are_read = next.flags_use == FLAGS_READ;
			call->flags_go_on = next.flow == FLOW_JUMP || next.flow == FLOW_RETURN;
			last_call = 0;
		}
		if (next.operand_use)
			note_operand(map, &next);
		arrival = MARK_RUN_INTO;
		if (next.flow != FLOW_NOTHING)
			function->runs_off_its_end = falls_through(&next) && !is_call(&next);
		if (next.flow < FLOW_CALL)
			continue;
		note_flow(map, function, &next);
		arrival = is_call(&next)         ? MARK_AFTER_CALL
		          : falls_through(&next) ? MARK_RUN_INTO
		                                 : 0;
		last_call = is_call(&next) ? map->transfers.count : 0;
	}
}

void code_map_sweep(struct code_map *map, struct extent *function)
{
	size_t first_branch = map->branches.count;

	sweep(map, function);
	link_branches(map, first_branch);
}

static bool sweep_share(void *shares, unsigned worker, size_t job)
{
	struct code_map share = ((struct code_map *)shares)[job];

	(void)worker;
	FOR_EACH(function, &share.functions)
		sweep(&share, function);
	((struct code_map *)shares)[job] = share;
	return true;
}

#define MOVE_ITEMS(map, share, list)                                                               \
	do {                                                                                       \
		FOR_EACH(item, &(share)->list)                                                     \
			(map)->failed |= !ARRAY_PUSH(&(map)->list, *item);                         \
		free((share)->list.items);                                                         \
	} while (0)

static void merge_share(struct code_map *map, struct code_map *share)
{
	uint32_t before = (uint32_t)map->transfers.count;

	FOR_EACH(function, &share->functions)
		function->first_transfer += function->first_transfer ? before : 0;
	FOR_EACH(transfer, &share->transfers)
		transfer->next += transfer->next ? before : 0;
	MOVE_ITEMS(map, share, transfers);
	MOVE_ITEMS(map, share, branches);
	MOVE_ITEMS(map, share, mentions);
	MOVE_ITEMS(map, share, block_ends);
	map->failed |= share->failed;
}

/* Each share is a map with the same marks, a range of the functions, and lists of its own. */
void code_map_sweep_all(struct code_map *map)
{
	struct code_map shares[MAX_WORKERS];
	size_t size = map->end - map->start, count = MIN(size / MIN_SHARE + 1, worker_count());
	struct extent *functions = map->functions.items;
	size_t function_count = map->functions.count;

	for (size_t job = 0, first = 0, end; job < count; job++, first = end) {
		end = job + 1 == count
		              ? function_count
		              : PARTITION_POINT(function, &map->functions,
		                                function->start <
		                                        map->start + size / count * (job + 1));
		shares[job] = *map;
		shares[job].functions.items += first;
		shares[job].functions.count = end - first;
	}
	run_in_parallel(count, sweep_share, shares);
	*map = shares[0];
	map->functions.items = functions;
	map->functions.count = function_count;
	for (size_t job = 1; job < count; job++)
		merge_share(map, &shares[job]);
	if (!map->failed)
		link_branches(map, 0);
}

void code_map_scan(struct code_map *map, uint32_t start, uint32_t end)
{
	struct code range = { code_at(code_map_segment_at(map, start), start), start, end };

	FOR_EACH_REFERENCE(reference, &range,
	                   REFERENCE_CALL | REFERENCE_JUMP | REFERENCE_BRANCH | REFERENCE_ADDRESS)
		code_map_pin(map, reference.target);
	/* Only those near its ends can lead out of it. */
	const struct extent *function = code_map_function_at(map, start);
	for (uint32_t at = start; at + 2 <= end; at++) {
		uint32_t target = short_branch_target(&range, at);

		if (target)
			code_map_pin(map, target);
		if (at == start + SHORT_BRANCH_REACH && !(function && function->is_swept))
			at = MAX(at, end - SHORT_BRANCH_REACH);
	}
}

void code_map_scan_gaps(struct code_map *map)
{
	FOR_EACH(segment, &map->segments) {
		uint32_t at = segment->start;

		FOR_EACH(function, &map->functions) {
			if (!function->is_swept || function->start < at ||
			    function->start >= segment->end)
				continue;
			if (code_map_skip_padding(map, at, function->start) < function->start)
				code_map_scan(map, at, function->start);
			at = function->end;
		}
		if (at < segment->end)
			code_map_scan(map, at, segment->end);
	}
}
