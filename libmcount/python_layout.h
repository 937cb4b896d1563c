/*
 * CPython's structs, as far as the runtime reads them where the API has no function, or none
 * without side effects. A release never changes them within a minor version. tests/python holds
 * them against the headers of each version.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "protocol/python.h"

struct py_object {
	intptr_t references;
	const struct py_type *type;
};

struct py_method {
	const char *name;
	void *function;
	int flags;
	const char *documentation;
};

struct py_type {
	struct py_object object;
	intptr_t size;
	const char *name;
	void *before_flags[17];
	unsigned long flags;
	void *before_methods[7];
	const struct py_method *methods;
	void *before_base[2];
	const struct py_type *base;
};

#define PY_TYPE_IS_STRING (1UL << 28)
#define PY_TYPE_IS_DICT (1UL << 29)
#define PY_TYPE_IS_TYPE (1UL << 31)

struct py_builtin {
	struct py_object object;
	const struct py_method *method;
	struct py_object *self, *module, *weak_references;
	struct py_object *(*vectorcall)(struct py_object *callable,
	                                struct py_object *const *arguments, size_t count,
	                                struct py_object *keywords);
};

struct py_descriptor {
	struct py_object object;
	const struct py_type *owner;
	struct py_object *name, *qualified_name;
	const struct py_method *method;
};

struct py_bytes {
	struct py_object object;
	intptr_t size, hash;
	char data[];
};

/* A float has its bits there, and a cell its content. */
struct py_box {
	struct py_object object;
	uint64_t content;
};

enum py_code_flag {
	PY_CODE_GENERATOR = 0x20,
	PY_CODE_COROUTINE = 0x80,
	PY_CODE_ITERABLE_COROUTINE = 0x100,
	PY_CODE_ASYNC_GENERATOR = 0x200,
};

/*
 * Offsets in bytes. A frame is a PyFrameObject up to 3.10, and then an _PyInterpreterFrame, to
 * which the object points. What the runtime does not need in a version is 0.
 */
struct python_layout {
	/* In a PyThreadState. */
	uint16_t interpreter, is_in_tracer, profile_function, profile_object;
	uint16_t c_frame; /* if there is one, it has the next two members */
	uint16_t use_tracing, current_frame;

	/* In a PyFrameObject. */
	uint16_t inner_frame;

	/* In a frame. */
	uint16_t code, globals, locals;
	int16_t state; /* tells whether a generator has yielded */
};

static const struct python_layout python_layouts[NEWEST_PYTHON + 1] = {
	[9] = { 16, 44, 56, 72, .use_tracing = 48, .code = 32, 48, 360, 72 },
	[10] = { 16, 44, 56, 72, .c_frame = 48, .code = 32, 48, 352, 108 },
	[11] = { 16, 44, 64, 80, .c_frame = 56, .inner_frame = 24, .code = 32, 8, 72, -5 },
	[12] = { 16, 44, 64, 80, .c_frame = 56, .inner_frame = 24, .globals = 24, 72 },
	[13] = { 16, 60, 80, 96, .current_frame = 72, .inner_frame = 24, .globals = 24, 72 },
	[14] = { 16, 60, 80, 96, .current_frame = 72, .inner_frame = 24, .globals = 24, 80 },
};
