/* A plan while it is being made. */
#pragma once

#include "edit.h"
#include "patch/rewriter.h"
#include "plan/allocator_names.h"
#include "plan/flow_graph.h"
#include "plan/planner.h"

struct late_export {
	uint32_t start;
	bool is_resolver; /* of an IFUNC */
};

struct allocator {
	uint32_t start;
	struct allocator_function function;
};

struct draft {
	struct planner *planner;
	struct module *module;
	const struct neighbours *neighbours;
	struct edit edit;

	/* First the module's own functions, in the order of its symbol table; then its imports. */
	ARRAY(struct plan_function) functions;
	size_t local_count;
	capture_list captures;
	ARRAY(struct plan_data_site) data_sites;
	ARRAY(struct plan_probe) probes;
	bool *is_hooked_elsewhere; /* for each import: it has an entry and exits of its own */

	/* The map has one extent for each of the module's own functions, in the same order. */
	struct code_map map;
	struct rewriter rewriter;
	ARRAY(uint8_t *) code_copies; /* of segments, in which the calls of mcount are no-ops */
	bool is_mapped_whole;         /* or else only the few functions that the runtime watches */
	bool has_hooks;               /* among these neighbours */
	bool traces_library_calls, has_foreign_hook;

	/* See late_exits.h. */
	ARRAY(struct late_export) late_exports;
	ARRAY(uint32_t) late_code; /* those functions, and all that they jump to */
	bool expects_any_jump;

	/* See wait_sites.h. */
	uint32_t wait_function;  /* what their sites belong to, plus 1 */
	uint32_t cancel_wrapper; /* glibc's __syscall_cancel_arch, or 0 */
	struct map wait_places;
	place_list system_calls;

	/* See counted_lines.h. */
	bool counts_lines;
	table_entry_list table_entries;
	counted_code_list counted_code;

	/* See allocator_sites.h. */
	ARRAY(struct allocator) allocators;
	place_list allocator_code; /* those that allocate, and all that they jump to */
	bool has_allocator_library;
	struct buffer unhooked_allocators; /* their names */

	/* For the planner, once the plan is written. */
	struct made_plan plan;
	ARRAY(uint32_t) library_jumps; /* the imports that need late exits, by their positions */
	ARRAY(struct tail_call) tail_calls;
	size_t counter_count;

	bool failed; /* memory ran out */
};

/* Gives it the id, rule and captures of a function in the trace. */
void draft_describe(struct draft *draft, struct plan_function *function, uint32_t id);

/* Fills in `plan`. */
bool draft_serialize(struct draft *draft);

/* Frees all that only the writing of the plan needs. */
void draft_free_code(struct draft *draft);
void draft_free(struct draft *draft);

static inline uint32_t draft_index_of(const struct draft *draft, const struct extent *function)
{
	return (uint32_t)(function - draft->map.functions.items);
}

static inline const struct symbol *draft_symbol_of(const struct draft *draft,
                                                   const struct extent *function)
{
	return &draft->module->file->symbols.functions.items[draft_index_of(draft, function)];
}

/* NULL if the module has nothing to choose from. */
static inline struct choice *draft_choice_of(const struct draft *draft,
                                             const struct extent *function)
{
	return draft->module->choices ? &draft->module->choices[draft_index_of(draft, function)]
	                              : NULL;
}

/* In mapping.c. draft_map() returns false if there is no code, or memory has run out. */
bool draft_map(struct draft *draft);
void draft_silenced_calls(struct draft *draft);

/* Whether the function's call of mcount or __fentry__ gives way to a patch at its entry. */
bool draft_silences(const struct draft *draft, const struct choice *choice);

/* In entries.c. Landmarks are the watched system calls, and libc's own hooks. */
void draft_landmarks(struct draft *draft);
void draft_entries(struct draft *draft);

/* In split_bodies.c. It comes between the entries and the exits. */
void draft_split_bodies(struct draft *draft);

/* In ordered_sites.c. It marks the sites that get code for ordered calls. */
void draft_ordered_sites(struct draft *draft);

/* In counters.c. The first comes before the trampolines are written, and the second after. */
void draft_counters(struct draft *draft);
void finish_counters(struct draft *draft);

/* For --level counted: makes the finished plan what a change in mid-run would make of it. */
void start_counted(struct draft *draft);

/* In exits.c. */
void draft_exits(struct draft *draft);

/* In return_sites.c: of a library function. */
bool never_returns(const char *name);

/* In library_calls.c. draft_import_at() gives the function for a GOT slot, or NO_FUNCTION. */
void draft_imports(struct draft *draft);
uint32_t draft_import_at(const struct draft *draft, uint32_t slot);
void draft_library_calls(struct draft *draft);

/* The import that a call or a jump leads to, or NO_FUNCTION. `slot` gets its GOT slot, or 0. */
uint32_t import_behind(const struct draft *draft, const struct transfer *transfer, uint32_t *slot);
