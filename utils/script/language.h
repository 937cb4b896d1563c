/* What script.c asks of an interpreter. */
#pragma once

#include "base/array.h"
#include "read/event.h"
#include "script/script.h"

enum callback {
	CALLBACK_BEGIN,
	CALLBACK_ENTRY,
	CALLBACK_EXIT,
	CALLBACK_EVENT,
	CALLBACK_END,
	CALLBACK_COUNT,
};

extern const char *const callback_names[CALLBACK_COUNT];

#define FUNCTION_LIST "UFTRACE_FUNCS"

struct script_value {
	enum {
		SCRIPT_SIGNED,
		SCRIPT_UNSIGNED,
		SCRIPT_FLOAT,
		SCRIPT_TEXT,
	} kind;
	uint64_t integer;
	double real;
	const char *text; /* any bytes */
	size_t size;
};

/* An entry's values are its arguments, an exit's its result, and an event has one text. */
struct script_call {
	enum callback callback;
	int32_t tid;
	uint32_t depth;
	uint64_t time, address, duration;
	enum timing timing; /* of an exit; a script gets it unless the time is measured */
	const char *name;
	uint32_t function; /* equal for calls of the same name; or 0 */
	size_t value_count;
	struct script_value values[MAX_ARGUMENTS];
};

/*
 * A step of the interpreter returns 0 to go on, -1 once it has printed a traceback, or EXIT_WITH()
 * if the script has exited.
 */
#define EXIT_WITH(status) (1 + (status))

struct language {
	const char *name, *suffix;
	const char *library; /* NULL if this build lacks the language */
	const char *package, *build_package;

	/* False if the library lacks a function. */
	bool (*bind)(void *library);
	int (*load)(const char *path, struct buffer *text, struct error *error);
	int (*begin)(const struct script_settings *settings);

	/*
	 * Appends each string of FUNCTION_LIST to `names`, with its terminator. Returns -1 if the
	 * variable is not a list of strings.
	 */
	int (*list_functions)(struct buffer *names);

	/* Appends the name of each global function, with its terminator. */
	void (*list_definitions)(struct buffer *names);

	/* Looks the callback up, for `call` to use. */
	bool (*find)(enum callback callback);
	int (*call)(const struct script_call *call);
	int (*flush)(void);
	int (*close)(void);
};

extern const struct language python_language, lua_language;

/* Whether the reader of our output has closed the pipe. If so, later output is discarded. */
bool output_is_closed(void);

/* These macros declare and fill a `struct api`, which has a member for each symbol of a library. */
#define DECLARE_SYMBOL(name) __typeof__(name) *name;
#define BIND_SYMBOL(name) (api.name = dlsym(library, #name)) &&
