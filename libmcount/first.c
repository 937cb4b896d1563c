#include "first.h"

#include <linux/futex.h>
#include <linux/mman.h>

#include "system.h"

/* A word of the rival's that leads the loader to its first constructor, once `bias` is added. */
static struct {
	uintptr_t *word;
	uintptr_t original, bias;
	constructor start;
} detour;

static const ElfW(Dyn) * find_entry(const struct link_map *module, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag; entry++)
		if (entry->d_tag == tag)
			return entry;
	return NULL;
}

static bool wants_to_be_first(const struct link_map *module)
{
	const ElfW(Dyn) *flags = find_entry(module, DT_FLAGS_1);

	return flags && (flags->d_un.d_val & DF_1_INITFIRST);
}

/* The kernel adds 0 to it, and wakes nobody. */
static bool is_writable(uintptr_t *word)
{
	return !is_error(SYSCALL(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
	                         FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)));
}

/* The size of a page is not known yet, but no other is aligned as mprotect() demands. */
static bool protect(const uintptr_t *word, int protection)
{
	for (uintptr_t size = PAGE; size <= MAX_PAGE_SIZE; size *= 2)
		if (SYSCALL(SYS_mprotect, (uintptr_t)word & -size, size, protection) == 0)
			return true;
	return false;
}

static void overwrite(uintptr_t *word, uintptr_t value)
{
	if (is_writable(word)) {
		*word = value;
	} else if (protect(word, PROT_READ | PROT_WRITE)) {
		*word = value;
		protect(word, PROT_READ);
	}
}

static void start_both(int argc, char **argv, char **environment)
{
	overwrite(detour.word, detour.original);
	detour.start(argc, argv, environment);
	((constructor)(detour.original + detour.bias))(argc, argv, environment);
}

void come_before_rival(const struct link_map *modules, constructor start)
{
	const struct link_map *rival = NULL;

	for (; modules; modules = modules->l_next)
		if (wants_to_be_first(modules))
			rival = modules->l_ld == _DYNAMIC ? NULL : modules;
	if (!rival)
		return;

	const ElfW(Dyn) *function = find_entry(rival, DT_INIT);
	const ElfW(Dyn) *array = find_entry(rival, DT_INIT_ARRAY);
	if (!function && !array)
		return;
	detour.word = function ? (uintptr_t *)&function->d_un.d_ptr
	                       : (uintptr_t *)(rival->l_addr + array->d_un.d_ptr);
	detour.original = *detour.word;
	detour.bias = function ? rival->l_addr : 0;
	detour.start = start;
	overwrite(detour.word, (uintptr_t)start_both - detour.bias);
}
