/* The interpreter of this process. All that uses it runs with the GIL held, which is its lock. */
#pragma once

#include "modules.h"
#include "python_layout.h"

struct python {
	unsigned version; /* the minor one, or 0 */
	unsigned options; /* enum python_option */
	struct python_layout layout;
	uintptr_t symbols[PYTHON_SYMBOL_COUNT];
};

extern struct python python;

/* Calls a function of the API. The arguments must be pointers, or integers of a word's size. */
#define PY_ADDRESS(name) (python.symbols[PYTHON_##name])
#define PY_CALL0(type, name) ((type(*)(void))PY_ADDRESS(name))()
#define PY_CALL1(type, name, a) ((type(*)(uintptr_t))PY_ADDRESS(name))((uintptr_t)(a))
#define PY_CALL2(type, name, a, b)                                                                 \
	((type(*)(uintptr_t, uintptr_t))PY_ADDRESS(name))((uintptr_t)(a), (uintptr_t)(b))
#define PY_CALL3(type, name, a, b, c)                                                              \
	((type(*)(uintptr_t, uintptr_t, uintptr_t))PY_ADDRESS(name))(                              \
		(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c))

#define PY_NONE ((struct py_object *)PY_ADDRESS(_Py_NoneStruct))
#define PY_HAS_TYPE(object, name) ((uintptr_t)(object)->type == PY_ADDRESS(name))

/* A member of struct python_layout, in the struct that it is about. */
#define PY_MEMBER(type, base, member) (*(type *)((char *)(base) + python.layout.member))

void python_connect(const struct module *module, const struct plan_data_site *data_site);

/* Whether the address is in the interpreter's module. */
bool is_in_python(uintptr_t address);

static inline void py_release(struct py_object *const *object)
{
	if (*object)
		PY_CALL1(void, Py_DecRef, *object);
}

/* Declares a reference that is given up at the end of the block. It may be NULL. */
#define PY_OWNED __attribute__((cleanup(py_release))) struct py_object *

/* From 3.14 on, a frame has tags in the low bits of its references. */
static inline struct py_object *py_untagged(uintptr_t reference)
{
	return (struct py_object *)(reference & ~(uintptr_t)3);
}

static inline struct py_object *py_code_of(const void *frame)
{
	return py_untagged(PY_MEMBER(uintptr_t, frame, code));
}

static inline void *py_frame_of(void *frame_object)
{
	return python.layout.inner_frame ? PY_MEMBER(void *, frame_object, inner_frame)
	                                 : frame_object;
}

static inline void *py_c_frame_of(void *thread_state)
{
	return python.layout.c_frame ? PY_MEMBER(void *, thread_state, c_frame) : thread_state;
}

/* From 3.12 on. */
static inline void *py_current_frame(void)
{
	return PY_MEMBER(void *, py_c_frame_of(PY_CALL0(void *, PyThreadState_Get)), current_frame);
}

/* Clears the error that a NULL from the API stands for. */
struct py_object *py_checked(struct py_object *result);

/* These are for objects of built-in types, whose attributes run none of the program's code. */
struct py_object *py_attribute(struct py_object *object, const char *name);
long py_number_attribute(struct py_object *object, const char *name);

/* A borrowed reference, or NULL. `dictionary` may be any object, or NULL. */
struct py_object *py_item(struct py_object *dictionary, const char *key);

/* A text that is being put together in a fixed room. It always ends with a zero byte. */
struct text {
	char *start;
	size_t length, room; /* the room does not count that byte */
	bool is_cut;
};

#define TEXT_IN(array)                                                                             \
	((struct text){ .start = ((array)[0] = '\0', (array)), .room = sizeof(array) - 1 })

void text_add(struct text *text, const char *more, size_t length);
void text_add_c_string(struct text *text, const char *more);

/* As UTF-8. Anything but a str adds nothing. */
void text_add_string(struct text *text, struct py_object *string);
void text_add_attribute(struct text *text, struct py_object *object, const char *name);

/* Without its module. */
void text_add_type_name(struct text *text, const struct py_type *type);

static inline bool text_is(const struct text *text, const char *other)
{
	return text->length == strlen(other) && memcmp(text->start, other, text->length) == 0;
}
