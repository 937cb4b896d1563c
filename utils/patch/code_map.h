/*
 * What leads where in a module's code. A patch may cover an instruction only if every way into that
 * instruction is known, so whatever is in doubt is marked as pinned or fixed.
 */
#pragma once

#include "base/array.h"
#include "instruction.h"

/* One byte of these for each byte of code. All but the last two stand at an instruction's first. */
enum code_mark {
	MARK_START = 1 << 0,
	MARK_RUN_INTO = 1 << 1,   /* from the instruction before, which is no call */
	MARK_AFTER_CALL = 1 << 2, /* a call returns here */
	MARK_PINNED = 1 << 3,     /* reached in a way that cannot be changed, as through a table */
	MARK_TARGET = 1 << 4,     /* of branches that the map lists */
	MARK_FIXED = 1 << 5,      /* it must stay as it is */
	MARK_FREE = 1 << 6,       /* the byte never runs, and no patch has taken it */
	MARK_MOVED = 1 << 7,      /* the byte's instruction runs in the trampoline area */
};

/* A function, or a part of one that lies elsewhere. */
struct extent {
	uint32_t start, end;
	uint32_t first_transfer; /* position plus 1, or 0 */
	bool is_fragment;        /* it is jumped to and not called. The planner may know that */
	bool is_unnamed;
	bool is_swept;
	bool is_frozen; /* all of it is fixed */
	bool is_called; /* directly */
	bool is_address_taken;
	bool is_unsound;  /* only its first block is surely code */
	bool is_doubtful; /* some ways into it are unknown */
	bool is_watched;  /* other code takes the address of a place inside it */
	bool has_labels;  /* the address of a place inside it is taken */
	bool has_indirect_jump;
	bool calls_itself_inside; /* as a retpoline does */
	bool runs_off_its_end;
	bool splits_stack;  /* it may have __morestack() run its body */
	bool returns_flags; /* a caller looks at the CPU's flags after calling it */
	bool is_branched_to, jumps_into_later;
	bool has_late_exits;  /* for the planner */
	bool is_counted;      /* see plan/flow_graph.h */
	bool loops_are_calls; /* a jump to its own start passes its entry hook */
};

/* A call, a return, or a jump that may leave its extent. */
struct transfer {
	uint32_t at;
	uint32_t target; /* for an indirect one: its slot, if that is known; else 0 */
	uint32_t next;   /* of the same extent */
	uint8_t size;    /* 0 if no single instruction makes it, as with a table's entry */
	uint8_t flow;
	bool flags_are_read;  /* after the call */
	bool flags_go_on;     /* after the call, as far as the next jump or return */
	bool never_returns;   /* for the planner, which sets it only in counted functions */
	bool passes_no_entry; /* for the planner: it leads past its target's entry hook */
};

struct branch {
	uint32_t source, target;
	uint32_t next; /* with a target nearby: position plus 1, or 0 */
};

/* An instruction that names an address. */
struct mention {
	uint32_t source, target;
	enum operand_use use;
};

struct code_map {
	/* The caller fills in these three. */
	ARRAY(struct code) segments;    /* sorted */
	ARRAY(struct extent) functions; /* sorted; one that is in no segment is empty */
	uint64_t absolute_base;         /* the module's address if it is always the same, else 0 */

	uint32_t start, end;
	uint8_t *marks;
	uint32_t *first_functions, *first_branches; /* for each stretch of code */
	ARRAY(struct transfer) transfers;
	ARRAY(struct branch) branches;
	ARRAY(struct mention) mentions;
	ARRAY(uint32_t) block_ends; /* where an instruction follows one that does not run on */
	bool failed;                /* memory ran out */
};

/* In order of use. The first returns false when memory runs out. */
bool code_map_begin(struct code_map *map);
void code_map_sweep_all(struct code_map *map); /* on all cores; no other sweep may come before */
void code_map_sweep(struct code_map *map, struct extent *function);

/* For code that cannot be decoded with certainty: pins whatever any of its bytes may jump to. */
void code_map_scan(struct code_map *map, uint32_t start, uint32_t end);

/* The same for all code that has not been swept. */
void code_map_scan_gaps(struct code_map *map);

/* Control may get there in a way that the code does not show. */
void code_map_pin(struct code_map *map, uint64_t address);

/* The same, for an address that the program holds. `jumper` may be NULL, or may jump there. */
void code_map_pin_label(struct code_map *map, uint64_t address, struct extent *jumper);
void code_map_end(struct code_map *map);

/* No instruction in this range will be moved or overwritten. */
void code_map_fix(struct code_map *map, uint32_t start, uint32_t end);
void code_map_freeze(struct code_map *map, struct extent *function);
void code_map_free(struct code_map *map);

static inline bool code_map_holds(const struct code_map *map, uint64_t address)
{
	return address - map->start < map->end - map->start;
}

static inline uint8_t *code_map_mark(const struct code_map *map, uint32_t address)
{
	return &map->marks[address - map->start];
}

static inline unsigned code_map_marks_at(const struct code_map *map, uint32_t address)
{
	return code_map_holds(map, address) ? *code_map_mark(map, address) : 0;
}

/* An empty one if the address is in none. */
const struct code *code_map_segment_at(const struct code_map *map, uint32_t address);
struct extent *code_map_function_at(const struct code_map *map, uint32_t address);

/* False unless a sweep has found an instruction there. */
bool code_map_decode(const struct code_map *map, uint32_t address, struct instruction *instruction);

/* Past the no-ops from `at` on that nothing is known to lead to, but not past `limit`. */
uint32_t code_map_skip_padding(const struct code_map *map, uint32_t at, uint32_t limit);

/* Of the instruction that this byte is part of; or the address itself, if none is near. */
uint32_t code_map_start_around(const struct code_map *map, uint32_t address);

/* The instruction that ends at this address. */
bool code_map_decode_before(const struct code_map *map, uint32_t address,
                            struct instruction *instruction);

/*
 * What happens first to the flags from here on. FLAGS_UNREAD means that the next few instructions
 * do not tell. `stops_at_change` takes an instruction that may change some as one that sets all.
 */
enum flags_use code_map_flags_use(const struct code_map *map, uint32_t address,
                                  bool stops_at_change);

/* Whether the flags at a function's start may matter, to itself or to whoever it returns to. */
bool code_map_takes_flags(const struct code_map *map, const struct extent *function);

/* A retpoline: it calls into itself, and returns to somewhere else. It stands for one instruction.
 */
static inline bool is_thunk(const struct code_map *map, const struct extent *function)
{
	struct instruction first;

	return function->calls_itself_inside &&
	       code_map_decode(map,
	                       skip_landing_mark(code_map_segment_at(map, function->start),
	                                         function->start),
	                       &first) &&
	       first.flow == FLOW_CALL &&
	       first.target - function->start < function->end - function->start;
}

/* The first instruction from `at` on that a sweep has found. Its size is 0 if there is none. */
struct instruction code_map_next(const struct code_map *map, const struct extent *function,
                                 uint32_t at);

#define FOR_EACH_INSTRUCTION(each, map, function)                                                  \
	for (struct instruction each = code_map_next(map, function, (function)->start);            \
	     (each).size; (each) = code_map_next(map, function, end_of(&(each))))

/* Whether a jump stays within a counted function, so that its copy passes no door. */
bool is_inner_jump(const struct code_map *map, uint32_t source, uint32_t target);

/* A system call may lie just past the end of its function's unwind entry. */
static inline struct code code_with_system_calls(const struct code_map *map,
                                                 const struct extent *function)
{
	const struct code *segment = code_map_segment_at(map, function->start);

	if (function->start == function->end)
		return (struct code){ map->segments.items[0].bytes, function->start,
			              function->start };
	return (struct code){ code_at(segment, function->start), function->start,
		              MIN(function->end + MAX_INSTRUCTION_SIZE, segment->end) };
}

/* Those with a target near this one come too. */
const struct branch *code_map_first_branch(const struct code_map *map, uint32_t target);

#define FOR_EACH_BRANCH_NEAR(each, map, address)                                                   \
	for (const struct branch *each = code_map_first_branch(map, address); each;                \
	     each = each->next ? &(map)->branches.items[each->next - 1] : NULL)

#define FOR_EACH_TRANSFER(each, map, function)                                                     \
	for (struct transfer *each =                                                               \
	             (function)->first_transfer                                                    \
	                     ? &(map)->transfers.items[(function)->first_transfer - 1]             \
	                     : NULL;                                                               \
	     each; each = each->next ? &(map)->transfers.items[each->next - 1] : NULL)
