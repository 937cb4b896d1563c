/*
 * What is known of a Python function is one word, which its code object holds. The recorder is
 * asked for its id only once a call is to be sent, since most functions of libraries never are.
 */
#pragma once

#include "python_api.h"
#include "word_map.h"

/* Either `code` or `method` is set. */
struct python_callee {
	struct py_object *code;
	void *frame; /* NULL for the current one */
	const struct py_method *method;
	const struct py_object *owner; /* the type, or the object that it is bound to */
	struct py_object *module;
};

enum python_trait {
	IS_OWN = 1 << 0,
	IS_ASKED_FOR = 1 << 1,
	IS_ALWAYS_WANTED = 1 << 2,
	HAS_DETAILS = 1 << 3,  /* see python_details() */
	IS_GENERATOR = 1 << 4, /* or a coroutine */
	IS_AWAITABLE = 1 << 5,
	MAY_AWAIT = 1 << 6,
};

union python_function {
	struct {
		uint32_t id; /* 0 if its calls are not to be sent */
		uint8_t traits;
		uint32_t epoch : 24;
	};
	uint64_t word;
};

extern struct python_functions {
	uint32_t epoch; /* grows with each recording, and is never 0 while one is on */
	intptr_t extra_index;
	int (*get_extra)(struct py_object *code, intptr_t index, uint64_t *word);
	struct word_map builtins;
	bool has_own_code; /* until then, the interpreter is starting */
} python_functions;

/* For each new interpreter. False if its code objects have no room for our word. */
bool python_functions_start(void);

/* For each new recording, whose ids are other ones. */
void python_functions_forget(void);

union python_function python_function_meet(const struct python_callee *callee);

static inline union python_function python_function_of_code(const struct python_callee *callee)
{
	union python_function function;

	python_functions.get_extra(callee->code, python_functions.extra_index, &function.word);
	return function.epoch == python_functions.epoch ? function : python_function_meet(callee);
}

/* A method that was allocated may have been freed, and another put in its place. */
static inline uint64_t python_builtin_key(const struct py_method *method)
{
	return (uintptr_t)method ^ (uintptr_t)method->name << 24;
}

static inline union python_function python_function_of_builtin(const struct py_method *method)
{
	return (union python_function){ .word = word_map_get(&python_functions.builtins,
		                                             python_builtin_key(method)) };
}

/* Has the recorder name the function in the trace. */
union python_function python_function_ask(const struct python_callee *callee,
                                          union python_function function);

/* Valid until the next question. */
const struct python_answer *python_details(uint32_t id);
