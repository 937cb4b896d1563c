#include "symbols/runtimes.h"

/* As in libm.so.6, or in libm-2.31.so below glibc 2.34. */
static bool has_stem(const char *name, const char *stem)
{
	if (!starts_with(name, stem))
		return false;
	name += strlen(stem);
	return starts_with(name + (*name == '-' ? strspn(name, "-.0123456789") - 1 : 0), ".so");
}

bool is_runtime_library(const char *path)
{
	static const char *const stems[] = {
		"ld",       "libc",      "libm",      "libmvec",   "libpthread",
		"libdl",    "librt",     "libutil",   "libanl",    "libresolv",
		"libgcc_s", "libatomic", "libssp",    "libunwind", "libc_malloc_debug",
		"libc++",   "libc++abi", "libstdc++", "libasan",   "libhwasan",
		"liblsan",  "libtsan",   "libubsan",
	};
	static const char *const starts[] = { "ld-linux", "libnss_", "libclang_rt." };
	const char *name = file_name(path);

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (has_stem(name, stems[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return strstr(path, "/gconv/") != NULL;
}
