#include "export/page/kinds.h"

#include <fnmatch.h>

static const char *const runtime_libraries[] = {
	"libc.so*",        "libc-[0-9]*",   "libm.so*",    "libm-[0-9]*",    "libmvec[.-]*",
	"libpthread[.-]*", "libdl[.-]*",    "librt[.-]*",  "libresolv[.-]*", "libnss_*",
	"ld-*.so*",        "libstdc++.so*", "libc++*.so*", "libgcc_s.so*",   "libgomp.so*",
	"libatomic.so*",   "libstd-*.so",
};
static const char *const runtime_sources[] = { "*/include/c++/*", "/rustc/*" };
static const char *const runtime_names[] = { "std::*", "__gnu_cxx::*", "operator new*",
	                                     "operator delete*" };

/* Paths of third-party libraries, and of third-party sources that were compiled in. */
static const char *const foreign_places[] = {
	"/lib*/*",
	"/usr/lib*/*",
	"/usr/local/lib*/*",
	"/usr/include/*",
	"/usr/local/include/*",
	"/nix/store/*",
	"*/site-packages/*",
	"*/node_modules/*",
	"*/.cargo/*",
	"*/third[-_]party/*",
	"*/vendor/*",
	"*/_deps/*",
};

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (fnmatch(patterns[i], text, 0) == 0)
			return true;
	return false;
}

#define MATCHES(text, patterns) matches_any(text, patterns, COUNT_OF(patterns))

/* NULL if the trace does not have that module. */
static const char *module_path(const struct trace *trace, const char *name)
{
	FOR_EACH(module, trace_modules(trace))
		if (module->path && equals(file_name(module->path), name))
			return module->path;
	return NULL;
}

enum frame_kind kind_of_function(const struct trace *trace, const struct trace_function *function,
                                 const char *name, const char *module)
{
	if (has_trait(function, TRAIT_OFF_CPU))
		return FRAME_OFF_CPU;
	if (function->kind == KIND_SYSTEM_CALL || MATCHES(module, runtime_libraries) ||
	    MATCHES(function->source, runtime_sources) || MATCHES(name, runtime_names))
		return FRAME_SYSTEM;
	if (MATCHES(function->source, foreign_places))
		return FRAME_THIRD_PARTY;
	/* A uftrace.data does not say which library a library call goes to, and most go to libc. */
	if (function->kind == KIND_LIBRARY_CALL && !*module)
		return FRAME_SYSTEM;
	return strstr(module, ".so") && MATCHES(module_path(trace, module), foreign_places)
	               ? FRAME_THIRD_PARTY
	               : FRAME_OWN;
}

enum frame_kind kind_of_library(const char *name)
{
	return MATCHES(name, runtime_libraries) ? FRAME_SYSTEM : FRAME_THIRD_PARTY;
}
