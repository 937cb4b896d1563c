#include "analysis/heap_wrappers.h"

#include <ctype.h>

enum {
	LARGEST_UNNAMED_WRAPPER = 160, /* bytes of code */
};

/* What the stacks show of one function. */
struct usage {
	uint32_t site, caller; /* the first frame of its own, and the first caller; plus 1 */
	bool has_many_sites, has_many_callers;
	uint64_t least_size, most_size;
};

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(text, starts[i]))
			return true;
	return false;
}

/* Those of C, C++ and Rust. What is made of templates is in the program's own modules. */
static bool is_of_standard_library(const char *name, const char *module)
{
	static const char *const modules[] = { "libc.so", "libc-2.", "libpthread",
		                               "libdl",   "ld-",     "libstdc++",
		                               "libc++",  "libstd-", "libgcc_s" };
	static const char *const names[] = { "std::",   "__gnu_cxx::", "operator new", "__cxa_",
		                             "alloc::", "core::",      "hashbrown::",  "__rust",
		                             "__rdl_",  "__rg_",       "_IO_",         "__libc_" };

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
static bool is_used_as_allocator(const struct trace_function *function, const struct usage *usage)
{
	return function->size <= LARGEST_UNNAMED_WRAPPER && !usage->has_many_sites &&
	       usage->has_many_callers && usage->least_size < usage->most_size;
}

static void widen(struct usage *into, uint64_t least, uint64_t most)
{
	into->least_size = into->most_size ? MIN(into->least_size, least) : least;
	into->most_size = MAX(into->most_size, most);
}

static void note_one(uint32_t *first, bool *has_many, uint32_t position)
{
	*has_many |= *first && *first != position + 1;
	*first = position + 1;
}

/* A stack comes after its parent, so the sizes can be handed outwards in one pass. */
static bool find_usages(const struct heap_profile *profile, struct usage *by_function)
{
	const struct path_step *steps = profile->stacks.steps.items;
	const size_t count = profile->stacks.steps.count;
	AUTO_FREE struct usage *by_stack = calloc(count + 1, sizeof(*by_stack));

	if (!by_stack)
		return false;
	FOR_EACH(tally, &profile->tallies)
		widen(&by_stack[tally->stack], tally->least_size, tally->most_size);
	for (uint32_t stack = (uint32_t)count; stack-- > 1;) {
		const struct usage *sizes = &by_stack[stack];
		const uint32_t parent = steps[stack].parent;
		struct usage *usage = &by_function[frame_function(profile, stack)];

		note_one(&usage->site, &usage->has_many_sites, steps[stack].function);
		note_one(&usage->caller, &usage->has_many_callers,
		         parent ? frame_function(profile, parent) : 0);
		if (!sizes->most_size)
			continue;
		widen(usage, sizes->least_size, sizes->most_size);
		widen(&by_stack[parent], sizes->least_size, sizes->most_size);
	}
	return true;
}

bool find_heap_wrappers(const struct heap_profile *profile, struct string_map *names)
{
	const struct trace *trace = view_trace(profile->view);
	const size_t count = trace_functions(trace)->count;
	AUTO_FREE struct usage *usages = calloc(count, sizeof(*usages));
	bool is_fine = usages && find_usages(profile, usages);

	for (uint32_t id = 1; is_fine && id < count; id++) {
		AUTO_BUFFER struct buffer name = { 0 };

		if (!usages[id].site)
			continue;
		put_traced_name(&name, trace_function(trace, id), DEMANGLE_SIMPLE);
		if (is_of_standard_library(buffer_text(&name), trace_module_name(trace, id)) ||
		    is_named_as_allocator(buffer_text(&name)) ||
		    is_used_as_allocator(trace_function(trace, id), &usages[id]))
			is_fine = string_map_set(names, view_name(profile->view, id), true);
	}
	return is_fine;
}
