#include "analysis/heap_wrappers.h"

#include <ctype.h>

#include "read/names.h"

enum {
	LARGEST_UNNAMED_WRAPPER = 160, /* bytes of code */
};

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(text, starts[i]))
			return true;
	return false;
}

/* Those of C, C++ and Rust, and the allocators. What is made of templates is in the program's own
 * modules. */
static bool is_of_standard_library(const char *name, const char *module)
{
	static const char *const modules[] = { "libc.so",     "libc-2.",     "libpthread",
		                               "libdl",       "ld-",         "libstdc++",
		                               "libc++",      "libstd-",     "libgcc_s",
		                               "libjemalloc", "libtcmalloc", "libmimalloc" };
	static const char *const names[] = { "std::",   "__gnu_cxx::", "operator new", "__cxa_",
		                             "alloc::", "core::",      "hashbrown::",  "__rust",
		                             "__rdl_",  "__rg_",       "_IO_",         "__libc_",
		                             "mi_new",  "mi_heap_",    "_mi_",         "_rjem_" };

	/* Rust's "<T as Trait>::method" belongs to the type, unless that is no crate's. */
	const char *trait = *name == '<' ? strstr(name, " as ") : NULL;

	if (trait && !memchr(name, ':', (size_t)(trait - name)))
		name = trait + strlen(" as ");
	return starts_with_any(module, modules, COUNT_OF(modules)) ||
	       starts_with_any(name + strspn(name, "<&"), names, COUNT_OF(names));
}

/* As xmalloc, g_malloc0_n, sqlite3DbMallocRaw, luaM_realloc_, l_alloc and Pool::allocate. */
static bool is_named_as_allocator(const char *name)
{
	static const char *const parts[] = { "malloc", "calloc",  "realloc", "zalloc",  "memalign",
		                             "strdup", "strndup", "memdup",  "asprintf" };
	static const char *const ends[] = { "alloc", "allocate" };
	size_t length = strcspn(name, "<(.");

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strcasestr(name, parts[i]))
			return true;
	while (length && !isalpha((uint8_t)name[length - 1]))
		length--;
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		if (length >= strlen(ends[i]) &&
		    strncasecmp(name + length - strlen(ends[i]), ends[i], strlen(ends[i])) == 0)
			return true;
	return false;
}

/* It is small, has one call that allocates, and several functions ask it for several sizes. */
static bool is_used_as_allocator(uint32_t size, const struct function_use *use)
{
	return size <= LARGEST_UNNAMED_WRAPPER && !use->has_many_sites && use->has_many_callers &&
	       use->least_size < use->most_size;
}

bool is_heap_wrapper(const struct trace_function *function, const char *module,
                     const struct function_use *use)
{
	AUTO_BUFFER struct buffer name = { 0 };

	if (!function->name)
		return false;
	put_traced_name(&name, function, DEMANGLE_SIMPLE);
	return is_of_standard_library(buffer_text(&name), module) ||
	       is_named_as_allocator(buffer_text(&name)) ||
	       is_used_as_allocator(function->size, use);
}
