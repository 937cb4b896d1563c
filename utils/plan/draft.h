/* A plan while it is being made. */
#pragma once

#include "edit.h"
#include "plan/planner.h"

struct draft {
	struct planner *planner;
	struct module *module;
	const struct neighbours *neighbours;
	struct edit edit;

	/* First the module's own functions, in the order of its symbol table; then its imports. */
	ARRAY(struct plan_function) functions;
	size_t local_count;
	capture_list captures;
	ARRAY(struct plan_spot) spots;
	ARRAY(struct plan_probe) probes;
	size_t first_probe; /* among the functions, where they come last */
	extent_list probe_windows;
	bool traces_library_calls, has_foreign_hook;
	bool failed; /* memory ran out */
};

/* Gives it the id, rule and captures of a function in the trace. */
void draft_describe(struct draft *draft, struct plan_function *function, uint32_t id);

/* The patches from this position on hook the function with that index. */
void draft_assign_patches(struct draft *draft, size_t first_patch, size_t function);

/* Replaces the contents of `out` with the finished plan. */
bool draft_serialize(struct draft *draft, struct buffer *out);
void draft_free(struct draft *draft);

/* In entries.c: patches for -P, for the functions with roles, and for the watched system calls. */
void draft_entry_patches(struct draft *draft, const struct code *code);

/* In library_calls.c. */
void draft_imports(struct draft *draft);
void draft_library_calls(struct draft *draft, const struct code *code);
