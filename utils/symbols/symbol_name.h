/* What compilers and linkers say about a function by the name that they give it. */
#pragma once

#include "base/common.h"

/*
 * The length of a name without the suffixes that mark an optimiser's copy or part of a function, as
 * in "scale.constprop.0" or "scale.avx2". Code that does another job, such as "main._omp_fn.0" or
 * "scale.resolver", keeps its suffix.
 */
size_t source_name_length(const char *name);

/* Whether two symbols are copies or parts of the same function. */
bool have_same_source(const char *left, const char *right);

/* Seldom used code that its function jumps to. */
bool is_cold_part(const char *name);

/* The body of a function, whose head may have been inlined into its callers. */
bool is_split_body(const char *name);

/* Whether the toolchain's start-up files define this function. */
bool is_startup_code(const char *name);

/* Start-up code, a linker's stub, or the code that finds a new segment for -fsplit-stack. */
bool is_glue(const char *name);

/* mold gives the PLT and its entries symbols of functions. */
bool is_linkage_entry(const char *name);
