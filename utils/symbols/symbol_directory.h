/* Finds a module's symbols in the directory of --with-syms, or through debuginfod. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/listing.h"

struct symbol_search {
	const char *directory;
	const char *path;     /* of the module, which need not exist */
	const char *build_id; /* or "" */
	struct pool *pool;    /* for the listing's strings */
};

/*
 * Reads uftrace's .sym and .dbg files. The listing stays empty if there are none for that build.
 * False when memory runs out.
 */
bool find_listing_in_text(struct symbol_listing *listing, const struct symbol_search *search);

/*
 * A patch at a wrong address would crash the program. So this marks as doubtful the functions whose
 * start the unwind table does not confirm, and empties the listing if the table shows it to be of
 * another build.
 */
void fit_listing(struct symbol_listing *listing, const struct elf_file *file);

/* Like find_listing_in_text(), but prefers an unstripped copy or a debug file. */
bool find_listing(struct symbol_listing *listing, const struct symbol_search *search);

/* Like find_listing(), but asks debuginfod instead of looking in the directory. */
bool fetch_listing(struct symbol_listing *listing, const struct symbol_search *search);

#define NO_SYMBOLS_THERE                                                                           \
	"--with-syms: %s has no symbols of this build of %s; put its unstripped copy, its debug "  \
	"file or its .sym file there"
