/*
 * Decides what to hook in each module and how, names it in the trace, and hands out plans.
 * A module is worked out once, however many processes load it.
 */
#pragma once

#include "filter/filter.h"
#include "plan/function_table.h"
#include "plan/module_file.h"
#include "plan/programs.h"
#include "plan/values/arguments.h"
#include "protocol/plan.h"
#include "symbols/probe_notes.h"
#include "write/writer.h"

struct plan_settings {
	struct filter *filter;
	struct filter *line_patterns; /* those of --lines, as if of -P; or NULL */
	const char *symbol_directory;
	bool traces_library_calls;
	bool traces_nested_library_calls;
	bool is_forced; /* trace the library calls even of a program with nothing else to hook */
	enum patched_programs patched_programs; /* with no -P; it changes as they start */
	bool records_sources;
	bool records_waits;            /* see protocol/wait.h */
	bool records_heap;             /* see protocol/heap.h */
	bool orders_calls, orders_all; /* see protocol/ordering.h */
	bool has_budget;               /* so any function may lose its exits in mid-run */
	bool counts_calls, counts_all; /* see protocol/counting.h */
	/* Compiled hooks are then bound to libc already, and the next attach replaces all plans. */
	bool is_attached;
};

enum hooking {
	HOOKING_NONE,
	HOOKING_COMPILED, /* -pg */
	HOOKING_BY_NAME,  /* -finstrument-functions */
	HOOKING_PATCH,
};

/* About one function of a module, in the order of its symbol table. */
struct choice {
	uint8_t hooking;
	bool is_recorded;
	bool counts_lines;
	uint8_t hook; /* the one that the compiler calls */
	uint8_t slot;
	uint32_t slot_offset;
	uint32_t hook_call;  /* where the compiler has put it, if that is known */
	uint32_t owner;      /* of a .cold part: the position of its function, plus 1 */
	const char *refusal; /* why it was selected and yet is not hooked */
};

/* One place of an SDT probe that -E has selected. */
struct probe {
	struct probe_note note;
	const struct module_file *file;
	struct plan_probe plan;
	uint8_t formats[MAX_PROBE_ARGUMENTS]; /* enum value_format */
	const char *refusal;                  /* NULL once it is hooked */
	_Atomic uint32_t function;            /* in the trace, once it has fired */
};

struct made_plan {
	uint64_t key; /* sums up what it depends on */
	struct buffer bytes, trampoline_area;
};

static inline void made_plan_free(struct made_plan *plan)
{
	buffer_free(&plan->bytes);
	buffer_free(&plan->trampoline_area);
}

struct module {
	struct module_file *file;
	bool is_executable;
	bool has_hooks;
	bool is_hooked_whole;    /* each function that it exports is selected for a patch */
	bool is_patched_unasked; /* so it has its hooks only in a program that is patched with no -P
	                          */
	bool is_beside_hooks;    /* in some process, it or another module has hooks */
	bool is_left_alone;      /* though it was selected, since it is written in Go */
	bool has_marks;          /* of tracery.h */
	size_t first_probe, probe_count;       /* among the planner's */
	struct choice *choices;                /* NULL if it has nothing to choose from */
	uint32_t trace_id;                     /* plus 1 */
	uint32_t first_function, first_import; /* ids in the trace, or 0 */
	uint32_t hook_entries[HOOK_COUNT];     /* in the PLT, or 0 */
	struct map stray_functions;            /* ids by address, for planner_function_at() */

	ARRAY(struct made_plan) plans; /* all are kept while a process has the module */
	bool has_reported;
};

/* The modules of one process, in the loader's search order. */
struct neighbours {
	struct module *const *modules;
	size_t count;
	bool is_patched_unasked; /* see programs.h */
};

static inline bool has_hooks_among(const struct module *module, const struct neighbours *neighbours)
{
	return module->has_hooks && (!module->is_patched_unasked || neighbours->is_patched_unasked);
}

/* By ids: a call of the first function may end in the code of the second. */
struct tail_call {
	uint32_t from, to;
};

typedef ARRAY(struct counted_code) counted_code_list; /* see counted_lines.h */

struct planner {
	struct plan_settings settings;
	struct argument_planner arguments;
	struct trace_writer *trace; /* set before the first plan */
	ARRAY(struct module *) modules;
	struct function_table functions;
	ARRAY(struct probe) probes;
	ARRAY(struct tail_call) tail_calls;
	struct map jumped_to; /* hashes of the names of the functions that get late exits */
	counted_code_list counted_code;
	_Atomic uint32_t edge_counter_count;

	/* For the user. */
	size_t hooked_count;                  /* functions and library calls */
	size_t selected_count, patched_count; /* for patching */
	size_t own_count,
		with_exits_count; /* hooked at their entries; and at all their exits too */
	size_t counter_count;     /* grows with each plan that has counters */
	bool is_out_of_ids;
	bool is_out_of_memory; /* so no more plans are made */
};

void planner_free(struct planner *planner);

struct module *planner_open_module(struct planner *planner, const char *path,
                                   const char *reachable_path, bool is_executable,
                                   struct error *error);

/* Whether any function of these modules is hooked. */
bool planner_has_hooks(const struct neighbours *neighbours);

/* The plan lasts while a process has the module. It is empty when memory runs out. */
struct bytes planner_plan(struct planner *planner, struct module *module,
                          const struct neighbours *neighbours);

/* What the runtime gets from `offset` on: the rest of the plan, or of its trampoline area. */
struct bytes plan_part_from(const struct module *module, struct bytes plan, uint64_t offset);

/*
 * Makes, on all cores, the plans of those of these different modules that are patched as a whole.
 * The others depend on where these jump to.
 */
void planner_plan_ahead(struct planner *planner, struct module *const *modules, size_t count,
                        const struct neighbours *neighbours);

/* Passes `may_lose_exit` on to the functions that jump, and `stays_hooked` to those jumped to. */
void planner_follow_tail_calls(struct planner *planner);

/* Lists the functions that have `has_estimated_ends`. */
void put_estimated_names(struct buffer *out, const struct planner *planner);

/* The id of a function that -finstrument-functions reports from a module with no such code. */
uint32_t planner_function_at(struct planner *planner, struct module *module, uint64_t address);
