/* What the directory of --with-syms, or debuginfod, knows of a module. */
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
 * From uftrace's .sym and .dbg files. The listing stays empty if there are none of that build.
 * False when memory runs out.
 */
bool find_listing_in_text(struct symbol_listing *listing, const struct symbol_search *search);

/*
 * A patch at a wrong address would crash the program. So this marks the functions whose start the
 * unwind table does not bear out, and empties a list that it shows to be of another build.
 */
void fit_listing(struct symbol_listing *listing, const struct elf_file *file);

/* As find_listing_in_text(), but an unstripped copy or a debug file comes first. */
bool find_listing(struct symbol_listing *listing, const struct symbol_search *search);

/* From debuginfod instead of the directory. */
bool fetch_listing(struct symbol_listing *listing, const struct symbol_search *search);

#define NO_SYMBOLS_THERE                                                                           \
	"--with-syms: %s has no symbols of this build of %s; put its unstripped copy, its debug "  \
	"file or its .sym file there"
