#include "symbols/symbol_name.h"

#define DIGITS "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS

/* The functions of this file take a suffix without its dot. It ends at the next dot. */
static bool is_suffix(const char *suffix, const char *word)
{
	return starts_with(suffix, word) && strchr(".", suffix[strlen(word)]);
}

static bool is_made_of(const char *suffix, const char *letters)
{
	size_t length = strspn(suffix, letters);

	return length && strchr(".", suffix[length]);
}

static bool names_pass(const char *suffix)
{
	static const char *const passes[] = {
		"constprop", "isra",        "part",    "cold",   "lto_priv", "localalias",
		"clone",     "simdclone",   "llvm",    "__uniq", "argprom",  "argelim",
		"cfi",       "specialized", "memprof", "__part", "warm",
	};

	for (size_t i = 0; i < COUNT_OF(passes); i++)
		if (is_suffix(suffix, passes[i]))
			return true;
	return false;
}

/* The versions of target_clones. On AArch64, "_M" comes before each feature. */
static bool names_target(const char *suffix)
{
	static const char *const starts[] = { "default", "arch_",  "avx",     "sse",    "ssse3",
		                              "fma",     "bmi",    "mmx",     "popcnt", "aes",
		                              "xop",     "pclmul", "vpclmul", "gfni",   "cmov",
		                              "f16c",    "lzcnt",  "_M" };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(suffix, starts[i]))
			return is_made_of(suffix, WORD_LETTERS);
	return false;
}

size_t source_name_length(const char *name)
{
	const char *first = strchr(name, '.'), *end = NULL;

	/* Right after the name, a number tells apart nested or static functions of one name. */
	for (const char *dot = first; dot && dot != name; dot = strchr(dot + 1, '.')) {
		bool is_number = is_made_of(dot + 1, DIGITS);

		if (names_pass(dot + 1) || (dot == first && (is_number || names_target(dot + 1))))
			end = end ? end : dot;
		else if (!is_number)
			end = NULL;
	}
	return end ? (size_t)(end - name) : strlen(name);
}

bool have_same_source(const char *left, const char *right)
{
	size_t length = source_name_length(left);

	return length == source_name_length(right) && strncmp(left, right, length) == 0;
}

static bool has_suffix(const char *name, const char *word)
{
	while ((name = strchr(name, '.')))
		if (is_suffix(++name, word))
			return true;
	return false;
}

/* BOLT also splits off parts that it calls warm, and LLVM's basic block sections are "__part". */
bool is_cold_part(const char *name)
{
	return has_suffix(name, "cold") || has_suffix(name, "warm") || has_suffix(name, "__part");
}

bool is_split_body(const char *name)
{
	return has_suffix(name, "part");
}

bool is_startup_code(const char *name)
{
	static const char *const names[] = { "_init",
		                             "_fini",
		                             "frame_dummy",
		                             "register_tm_clones",
		                             "deregister_tm_clones",
		                             "call_weak_fn",
		                             "__do_global_dtors_aux",
		                             "__do_global_ctors_aux",
		                             "__do_init",
		                             "__do_fini",
		                             "__libc_csu_init",
		                             "__libc_csu_fini",
		                             "_dl_relocate_static_pie",
		                             "__gmon_start__" };

	return is_one_of(name, names, COUNT_OF(names));
}

/* On AArch64, a call of a distant function passes one of these. */
static bool is_linker_stub(const char *name)
{
	return strstr(name, "$thunk") ||
	       (starts_with(name, "__") &&
	        (ends_with(name, "_veneer") || starts_with(name, "__AArch64")));
}

static bool extends_stack(const char *name)
{
	return starts_with(name, "__morestack") || starts_with(name, "__generic_morestack") ||
	       equals(name, "__generic_releasestack") || equals(name, "__generic_findstack") ||
	       equals(name, "__stack_split_initialize");
}

bool is_glue(const char *name)
{
	if (starts_with(name, "_Z"))
		return strstr(name, "$thunk");
	return is_startup_code(name) || is_linker_stub(name) || extends_stack(name) ||
	       is_linkage_entry(name);
}

bool is_linkage_entry(const char *name)
{
	const char *suffix = strrchr(name, '$');

	return suffix ? equals(suffix, "$plt") || equals(suffix, "$pltgot")
	              : equals(name, "_PROCEDURE_LINKAGE_TABLE_");
}
