#include "export/page/kinds.h"

#include <fnmatch.h>

#include "analysis/trace_facts.h"
#include "read/jit/stacks.h"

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
	"/lib*/*",           "/usr/lib*/*",          "/usr/local/lib*/*",
	"/usr/include/*",    "/usr/local/include/*", "/nix/store/*",
	"*/site-packages/*", "*/dist-packages/*",    "*/node_modules/*",
	"*/.cargo/*",        "*/third[-_]party/*",   "*/vendor/*",
	"*/_deps/*",
};

/* Native code belongs to a language only if the trace has functions in that language. */
static const struct {
	const char *library;   /* the module of the functions that come with the language */
	const char *engine[4]; /* the paths of its native modules */
} languages[] = {
	{ NODE_MODULE, { "*/node", "*/nodejs", "*/libnode.so*", "*/libuv.so*" } },
	{ JDK_MODULE, { "*/bin/java", "*/libjvm.so", "*/lib/libj*.so" } },
	{ PYTHON_MODULE, { "*/bin/python*", "*/libpython*", "*/lib-dynload/*" } },
};

static const char *const python_packages[] = { "*/site-packages/*", "*/dist-packages/*" };
static const char *const python_library[] = { "*/lib*/python3*/*", "<frozen *>" };

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; text && i < count && patterns[i]; i++)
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

static bool is_engine(const struct trace *trace, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (MATCHES(path, languages[i].engine) && module_path(trace, languages[i].library))
			return true;
	return false;
}

static enum frame_kind kind_of_sampled(const char *module)
{
	if (equals(module, OWN_SCRIPT_MODULE) || equals(module, OWN_JAVA_MODULE) ||
	    equals(module, OTHER_JIT_MODULE))
		return FRAME_OWN;
	return equals(module, PACKAGES_MODULE) ? FRAME_THIRD_PARTY : FRAME_LANGUAGE;
}

/* A builtin has no source, but its name begins with its package, whose extension is loaded. */
static bool is_of_installed_package(const struct trace *trace, const char *name)
{
	const size_t length = strcspn(name, ".");

	FOR_EACH(module, trace_modules(trace)) {
		const char *folder = module->path ? strstr(module->path, "-packages/") : NULL;
		const char *package = folder ? strchr(folder, '/') + 1 : "";

		if (folder && strcspn(package, "./") == length &&
		    strncmp(package, name, length) == 0)
			return true;
	}
	return false;
}

static enum frame_kind kind_of_python(const struct trace *trace,
                                      const struct trace_function *function, const char *name)
{
	if (function->kind != KIND_LIBRARY_CALL)
		return FRAME_OWN;
	if (!has_source(function))
		return is_of_installed_package(trace, name) ? FRAME_THIRD_PARTY : FRAME_LANGUAGE;
	return MATCHES(function->source, python_library) &&
	                       !MATCHES(function->source, python_packages)
	               ? FRAME_LANGUAGE
	               : FRAME_THIRD_PARTY;
}

enum frame_kind kind_of_function(const struct trace *trace, const struct trace_function *function,
                                 const char *name, const char *module)
{
	const char *path = module_path(trace, module);

	if (has_trait(function, TRAIT_OFF_CPU))
		return FRAME_OFF_CPU;
	if (has_trait(function, TRAIT_SAMPLED))
		return kind_of_sampled(module);
	if (equals(module, PYTHON_MODULE))
		return kind_of_python(trace, function, name);
	if (is_engine(trace, path))
		return FRAME_LANGUAGE;
	if (function->kind == KIND_SYSTEM_CALL || MATCHES(module, runtime_libraries) ||
	    MATCHES(function->source, runtime_sources) || MATCHES(name, runtime_names))
		return FRAME_SYSTEM;
	if (MATCHES(function->source, foreign_places))
		return FRAME_THIRD_PARTY;
	/* A uftrace.data does not say which library a library call goes to, and most go to libc. */
	if (function->kind == KIND_LIBRARY_CALL && !*module)
		return FRAME_SYSTEM;
	return strstr(module, ".so") && MATCHES(path, foreign_places) ? FRAME_THIRD_PARTY
	                                                              : FRAME_OWN;
}

enum frame_kind kind_of_library(const char *name)
{
	return MATCHES(name, runtime_libraries) ? FRAME_SYSTEM : FRAME_THIRD_PARTY;
}
