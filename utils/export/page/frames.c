#include "export/page/frames.h"

#include <fnmatch.h>

#include "analysis/trace_facts.h"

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

static enum frame_kind kind_of(const struct trace *trace, const struct frame *frame)
{
	const struct trace_function *function = frame->function;
	const char *path = module_path(trace, frame->module);

	if (has_trait(function, TRAIT_OFF_CPU))
		return FRAME_OFF_CPU;
	if (function->kind == KIND_SYSTEM_CALL || MATCHES(frame->module, runtime_libraries) ||
	    MATCHES(function->source, runtime_sources) || MATCHES(frame->name, runtime_names))
		return FRAME_SYSTEM;
	if (MATCHES(function->source, foreign_places))
		return FRAME_THIRD_PARTY;
	/* A uftrace.data does not say which library a library call goes to, and most go to libc. */
	if (function->kind == KIND_LIBRARY_CALL && !*frame->module)
		return FRAME_SYSTEM;
	return strstr(frame->module, ".so") && MATCHES(path, foreign_places) ? FRAME_THIRD_PARTY
	                                                                     : FRAME_OWN;
}

void frames_free(struct frames *frames)
{
	free(frames->list.items);
	string_map_free(&frames->functions);
	string_map_free(&frames->programs);
}

static uint32_t add_frame(struct frames *frames, struct string_map *positions, struct frame frame)
{
	size_t position = frames->list.count;

	return ARRAY_PUSH(&frames->list, frame) && string_map_set(positions, frame.name, position)
	               ? (uint32_t)position
	               : NO_FRAME;
}

bool frames_init(struct frames *frames, const struct trace *trace, const struct trace *other)
{
	struct frame program = { traced_program(other), "", .kind = FRAME_PROGRAM };

	return ARRAY_PUSH(&frames->list, (struct frame){ "all", "", .kind = FRAME_PROGRAM }) &&
	       ARRAY_PUSH(&frames->list,
	                  (struct frame){ "(short calls)", "", .kind = FRAME_FOLDED }) &&
	       add_frame(frames, &frames->programs, program) &&
	       string_map_set(&frames->programs, traced_program(trace), frames->list.count - 1);
}

uint32_t frame_of_function(struct frames *frames, struct view *view, uint32_t function)
{
	struct frame frame = { .name = view_name(view, function),
		               .function = view_function(view, function) };
	uint32_t known = (uint32_t)string_map_get(&frames->functions, frame.name);

	if (known)
		return known;
	frame.module = frame.function->kind == KIND_LIBRARY_CALL ? frame.function->library
	               : frame.function->kind == KIND_CODE
	                       ? trace_module_name(view_trace(view), function)
	                       : "";
	frame.kind = kind_of(view_trace(view), &frame);
	return add_frame(frames, &frames->functions, frame);
}

uint32_t frame_of_program(struct frames *frames, const char *name)
{
	uint32_t known = (uint32_t)string_map_get(&frames->programs, name);

	return known ? known
	             : add_frame(frames, &frames->programs,
	                         (struct frame){ name, "", .kind = FRAME_PROGRAM });
}

uint32_t frame_of_library(struct frames *frames, const char *name)
{
	uint32_t known = (uint32_t)string_map_get(&frames->functions, name);
	enum frame_kind kind = MATCHES(name, runtime_libraries) ? FRAME_SYSTEM : FRAME_THIRD_PARTY;

	return known ? known
	             : add_frame(frames, &frames->functions,
	                         (struct frame){ name, name, .kind = kind });
}
