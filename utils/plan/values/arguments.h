/* From what the options ask of a function to a call_spec. */
#pragma once

#include "filter/filter.h"
#include "plan/values/call_spec.h"
#include "plan/values/prototype.h"
#include "plan/values/result_readers.h"

struct argument_planner {
	uint32_t max_string;
	struct prototype_store store; /* its pool also has the specs and the warnings */
	struct result_readers readers;
	ARRAY(const char *) warnings; /* what was asked for and cannot be recorded */
};

void argument_planner_free(struct argument_planner *planner);

static inline bool argument_planner_failed(const struct argument_planner *planner)
{
	return planner->store.types.failed;
}

/* Whether every register that the filter names exists. */
int check_registers(const struct filter *filter, struct error *error);

struct callee {
	const char *name;         /* mangled */
	struct module_file *file; /* that defines it, or NULL */
	uint64_t address;
	struct module_file *caller; /* for a library call, the module that makes it; else NULL */
};

/* NULL if no value is recorded. */
const struct call_spec *plan_values(struct argument_planner *planner, const struct verdict *verdict,
                                    const struct callee *callee);

/* The type of the integer in that argument register, counted from 1; or NULL if it is unknown. */
const struct value_type *described_argument(struct argument_planner *planner,
                                            const struct callee *callee, uint32_t number);

/* For a function of -finstrument-functions, whose hooks come too late to see any value. */
void refuse_values(struct argument_planner *planner, const struct verdict *verdict,
                   const struct callee *callee);
