#include "plan/allocator_names.h"

struct named_signature {
	const char *name;
	union allocator_signature signature;
};

/* clang-format off */
#define ALLOCATES(size, count) { { GIVES_ADDRESS, size, count, 0 } }
#define RESIZES(released, size, count) { { GIVES_ADDRESS, size, count, released } }
#define RELEASES { { GIVES_NOTHING, 0, 0, 1 } }

/* They may have a library's prefix. */
static const struct named_signature of_c[] = {
	{ "malloc", ALLOCATES(1, 0) }, { "calloc", ALLOCATES(2, 1) },
	{ "realloc", RESIZES(1, 2, 0) }, { "reallocarray", RESIZES(1, 3, 2) },
	{ "memalign", ALLOCATES(2, 0) }, { "aligned_alloc", ALLOCATES(2, 0) },
	{ "valloc", ALLOCATES(1, 0) }, { "pvalloc", ALLOCATES(1, 0) },
	{ "posix_memalign", { { GIVES_THROUGH_FIRST, 3, 0, 0 } } },
	{ "free", RELEASES }, { "free_sized", RELEASES }, { "free_aligned_sized", RELEASES },
};

static const struct named_signature of_jemalloc[] = {
	{ "mallocx", ALLOCATES(1, 0) }, { "rallocx", RESIZES(1, 2, 0) },
	{ "dallocx", RELEASES }, { "sdallocx", RELEASES },
};

/* After "mi_". The functions that are left out call one of these. */
static const struct named_signature of_mimalloc[] = {
	{ "zalloc", ALLOCATES(1, 0) }, { "mallocn", ALLOCATES(2, 1) },
	{ "malloc_small", ALLOCATES(1, 0) }, { "zalloc_small", ALLOCATES(1, 0) },
	{ "malloc_aligned", ALLOCATES(1, 0) }, { "malloc_aligned_at", ALLOCATES(1, 0) },
	{ "zalloc_aligned", ALLOCATES(1, 0) }, { "zalloc_aligned_at", ALLOCATES(1, 0) },
	{ "calloc_aligned", ALLOCATES(2, 1) }, { "calloc_aligned_at", ALLOCATES(2, 1) },
	{ "reallocn", RESIZES(1, 3, 2) }, { "recalloc", RESIZES(1, 3, 2) },
	{ "rezalloc", RESIZES(1, 2, 0) }, { "realloc_aligned", RESIZES(1, 2, 0) },
	{ "realloc_aligned_at", RESIZES(1, 2, 0) },
	{ "heap_malloc", ALLOCATES(2, 0) }, { "heap_zalloc", ALLOCATES(2, 0) },
	{ "heap_calloc", ALLOCATES(3, 2) }, { "heap_realloc", RESIZES(2, 3, 0) },
	{ "heap_malloc_aligned", ALLOCATES(2, 0) }, { "heap_zalloc_aligned", ALLOCATES(2, 0) },
	{ "new", ALLOCATES(1, 0) }, { "new_n", ALLOCATES(2, 1) }, { "new_nothrow", ALLOCATES(1, 0) },
	{ "new_aligned", ALLOCATES(1, 0) }, { "new_aligned_nothrow", ALLOCATES(1, 0) },
	{ "free_size", RELEASES }, { "free_aligned", RELEASES }, { "free_size_aligned", RELEASES },
	{ "strdup", { { GIVES_STRING, 0, 0, 0 } } }, { "heap_strdup", { { GIVES_STRING, 0, 0, 0 } } },
	{ "strndup", { { GIVES_STRING, 0, 0, 0 } } }, { "heap_strndup", { { GIVES_STRING, 0, 0, 0 } } },
};

/* After "__rust_". A layout is passed as its size and its alignment. */
static const struct named_signature of_rust[] = {
	{ "alloc", ALLOCATES(1, 0) }, { "alloc_zeroed", ALLOCATES(1, 0) },
	{ "realloc", RESIZES(1, 4, 0) }, { "dealloc", RELEASES },
};

/* After "_Z" and the operator: the size or the address, and what the standard allows after it. */
static const struct named_signature of_cpp[] = {
	{ "nwm", ALLOCATES(1, 0) }, { "nam", ALLOCATES(1, 0) },
	{ "dlPv", RELEASES }, { "daPv", RELEASES }, { "dlPvm", RELEASES }, { "daPvm", RELEASES },
};
/* clang-format on */

static struct allocator_function find(const char *name, size_t length,
                                      const struct named_signature *table, size_t count,
                                      enum allocator_family family)
{
	for (const struct named_signature *row = table; row < table + count; row++)
		if (*row->name == *name && strlen(row->name) == length &&
		    strncmp(row->name, name, length) == 0)
			return (struct allocator_function){ family, row->signature };
	return (struct allocator_function){ .family = NO_ALLOCATOR };
}

#define FIND(name, table, family) find(name, strlen(name), table, COUNT_OF(table), family)

/* Placement forms, which allocate nothing, have other parameters. */
static struct allocator_function operator_named(const char *name)
{
	static const char *const ends[] = { "", "RKSt9nothrow_t", "St11align_val_t",
		                            "St11align_val_tRKSt9nothrow_t" };
	size_t length = strcspn(name, "RS");

	return is_one_of(name + length, ends, COUNT_OF(ends))
	               ? find(name, length, of_cpp, COUNT_OF(of_cpp), FAMILY_OF_CPP)
	               : (struct allocator_function){ .family = NO_ALLOCATOR };
}

struct allocator_function allocator_named(const char *name)
{
	static const char *const prefixes[] = { "je_", "_rjem_", "tc_", "mi_" };
	struct allocator_function found;

	if (starts_with(name, "_Z"))
		return name[2] == 'n' || name[2] == 'd'
		               ? operator_named(name + 2)
		               : (struct allocator_function){ .family = NO_ALLOCATOR };
	/* From Rust 1.87 the names are mangled, as those of a crate "__rustc". */
	if (starts_with(name, "_RNv") && strstr(name, "7___rustc") && strstr(name, "__rust_"))
		name = strstr(name, "__rust_");
	if (starts_with(name, "__rust_"))
		return FIND(name + strlen("__rust_"), of_rust, FAMILY_OF_RUST);
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (!starts_with(name, prefixes[i]))
			continue;

		const char *rest = name + strlen(prefixes[i]);
		found = FIND(rest, of_c, FAMILY_OF_LIBRARY);
		return found.family   ? found
		       : *name == 'm' ? FIND(rest, of_mimalloc, FAMILY_OF_LIBRARY)
		                      : FIND(rest, of_jemalloc, FAMILY_OF_LIBRARY);
	}
	found = FIND(name, of_c, FAMILY_OF_C);
	return found.family ? found : FIND(name, of_jemalloc, FAMILY_OF_LIBRARY);
}

/* A linker drops the functions that are not used, but each library always needs one of these. */
bool marks_allocator_library(const char *name)
{
	static const char *const names[] = {
		"mallctl",    "je_mallctl",      "jemalloc_constructor", "tc_version",
		"mi_version", "mi_process_init", "_mi_malloc_generic"
	};

	return starts_with(name, "_rjem_") || starts_with(name, "_ZN8tcmalloc") ||
	       is_one_of(name, names, COUNT_OF(names));
}
