/* From what the options ask of a function to a call_spec. */
#pragma once

#include "filter/filter.h"
#include "plan/call_spec.h"
#include "plan/module_file.h"

struct argument_planner {
	struct pool pool; /* specs and types */
	uint32_t max_string;
	bool follows_pointers;
	bool failed; /* memory ran out */
};

void argument_planner_free(struct argument_planner *planner);

/* Whether every register that the filter names exists. */
int check_registers(const struct filter *filter, struct error *error);

struct callee {
	const char *name;         /* mangled */
	struct module_file *file; /* that defines it, or NULL */
	uint64_t address;
};

/* NULL if no value is recorded. */
const struct call_spec *plan_values(struct argument_planner *planner, const struct verdict *verdict,
                                    const struct callee *callee);
