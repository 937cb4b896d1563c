#include "python_functions.h"

#include "mailbox.h"
#include "python_folders.h"

struct python_functions python_functions;

static struct {
	struct python_answer *items;
	size_t count, size;
	struct word_map positions; /* by id, plus 1 */
} details;

static struct word_map answers; /* by the hashes of their questions */

/* These are too large for the stack of a thread that may be nearly full. */
static char name_room[MAX_PYTHON_NAME + MAX_PYTHON_PATH], path_room[MAX_PYTHON_PATH];

static bool has_unstable_api(void)
{
	return PY_ADDRESS(PyUnstable_Code_GetExtra);
}

bool python_functions_start(void)
{
	python_functions.extra_index =
		has_unstable_api() ? PY_CALL1(intptr_t, PyUnstable_Eval_RequestCodeExtraIndex, 0)
				   : PY_CALL1(intptr_t, _PyEval_RequestCodeExtraIndex, 0);
	python_functions.get_extra =
		(__typeof__(python_functions.get_extra))(has_unstable_api()
	                                                         ? PY_ADDRESS(
									   PyUnstable_Code_GetExtra)
	                                                         : PY_ADDRESS(_PyCode_GetExtra));
	return python_functions.extra_index >= 0;
}

void python_functions_forget(void)
{
	python_functions.epoch++;
	word_map_clear(&python_functions.builtins);
	word_map_clear(&answers);
	word_map_clear(&details.positions);
	details.count = 0;
}

static void remember(const struct python_callee *callee, union python_function function)
{
	intptr_t index = python_functions.extra_index;

	if (!callee->code)
		word_map_set(&python_functions.builtins, python_builtin_key(callee->method),
		             function.word);
	else if ((has_unstable_api() ? PY_CALL3(int, PyUnstable_Code_SetExtra, callee->code, index,
	                                        function.word)
	                             : PY_CALL3(int, _PyCode_SetExtra, callee->code, index,
	                                        function.word)) < 0)
		PY_CALL0(void, PyErr_Clear);
}

/* Returns whether it is the program's main module. multiprocessing renames that in a child. */
static bool add_module_name(struct text *name, const struct python_callee *callee)
{
	void *frame = callee->frame ? callee->frame : py_current_frame();

	text_add_string(name, py_item(PY_MEMBER(struct py_object *, frame, globals), "__name__"));
	/* These two get their real names only if the program imports importlib. */
	if (text_is(name, "_frozen_importlib") || text_is(name, "_frozen_importlib_external")) {
		bool is_external = !text_is(name, "_frozen_importlib");

		name->length = 0;
		text_add_c_string(name, is_external ? "importlib._bootstrap_external"
		                                    : "importlib._bootstrap");
	}
	return text_is(name, "__main__") || text_is(name, "__mp_main__");
}

/* A generator expression is a loop of its function, so each of its steps is a plain call. */
static uint8_t traits_of_code(struct py_object *code, const struct text *name)
{
	long flags = py_number_attribute(code, "co_flags");

	if ((flags & (PY_CODE_COROUTINE | PY_CODE_ITERABLE_COROUTINE)) ||
	    ((flags & PY_CODE_GENERATOR) && text_is(name, "__await__")))
		return IS_GENERATOR | IS_AWAITABLE | MAY_AWAIT;
	if (flags & PY_CODE_ASYNC_GENERATOR)
		return IS_GENERATOR | MAY_AWAIT;
	return (flags & PY_CODE_GENERATOR) && !text_is(name, "<genexpr>") ? IS_GENERATOR : 0;
}

union python_function python_function_meet(const struct python_callee *callee)
{
	struct text name = TEXT_IN(name_room), path = TEXT_IN(path_room);
	bool is_main = add_module_name(&name, callee);
	union python_function function = { .epoch = python_functions.epoch };
	size_t root;

	name = TEXT_IN(name_room);
	text_add_attribute(&name, callee->code, "co_name");
	text_add_attribute(&path, callee->code, "co_filename");
	if (is_main || text_is(&name, "_run_module_as_main"))
		python_note_start();
	if (is_main && text_is(&name, "<module>"))
		python_note_script(&path);
	function.traits = traits_of_code(callee->code, &name);
	if (is_main || python_is_own_file(&path, &root)) {
		function.traits |= IS_OWN;
		python_functions.has_own_code = true;
	}
	remember(callee, function);
	return function;
}

static void describe_code(const struct python_callee *callee, struct text *name, struct text *path,
                          union python_question *question)
{
	struct py_object *code = callee->code;
	bool is_main = add_module_name(name, callee);
	size_t root;

	text_add_attribute(path, code, "co_name");
	if (is_main && !text_is(path, "<module>"))
		name->length = 0;
	text_add_c_string(name, name->length ? "." : "");
	text_add_attribute(name, code, python.version >= 11 ? "co_qualname" : "co_name");
	*path = TEXT_IN(path_room);
	text_add_attribute(path, code, "co_filename");
	python_is_own_file(path, &root);
	question->source_root = (uint16_t)root;
	question->line = (uint32_t)py_number_attribute(code, "co_firstlineno");
	question->parameter_count = (uint32_t)(py_number_attribute(code, "co_argcount") +
	                                       py_number_attribute(code, "co_kwonlyargcount"));
}

/* The one of this type and its bases that defines the method, or NULL. */
static const struct py_type *definer_of(const struct py_method *method, const struct py_type *type)
{
	for (; type; type = type->base)
		for (const struct py_method *own = type->methods; own && own->name; own++)
			if (own == method)
				return type;
	return NULL;
}

static void describe_builtin(const struct python_callee *callee, struct text *name)
{
	const struct py_object *owner = callee->owner;
	const struct py_type *type = owner && (owner->type->flags & PY_TYPE_IS_TYPE)
	                                     ? (const struct py_type *)owner
	                                     : NULL;
	const struct py_type *definer = definer_of(callee->method, type);

	if (!definer && owner)
		definer = definer_of(callee->method, owner->type);
	text_add_string(name, callee->module);
	if (!name->length && (definer || type))
		text_add_type_name(name, definer ? definer : type);
	text_add_c_string(name, name->length ? "." : "builtins.");
	text_add_c_string(name, callee->method->name);
}

static bool needs_details(const struct python_answer *answer)
{
	return answer->argument_count || answer->wants_result || answer->observed_parts ||
	       (answer->rule.actions &
	        (ACTION_CONDITION | ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH));
}

static bool keep_details(uint32_t id, const struct python_answer *answer)
{
	if (word_map_get(&details.positions, id))
		return true;
	if ((details.count + 1) * sizeof(*answer) > details.size) {
		void *larger = grow_memory(details.items, &details.size);

		if (!larger)
			return false;
		details.items = larger;
	}
	details.items[details.count++] = *answer;
	return word_map_set(&details.positions, id, details.count);
}

const struct python_answer *python_details(uint32_t id)
{
	return &details.items[word_map_get(&details.positions, id) - 1];
}

/* The answer comes through memory that the program may have scribbled on. */
static bool fits_question(const struct python_answer *answer, const union python_question *question)
{
	for (unsigned i = 0; i < answer->argument_count; i++)
		if (i == MAX_PYTHON_ARGUMENTS || answer->arguments[i] >= question->parameter_count)
			return false;
	return !(answer->rule.actions & ACTION_CONDITION) ||
	       answer->rule.condition.argument < question->parameter_count;
}

/* Has the id and the traits that the answer gives. It is all zero if there is no answer. */
static union python_function ask_recorder(const union python_question *question, const char *text)
{
	union python_function function = { .traits = IS_ASKED_FOR };
	struct python_answer answer = { 0 };
	struct conversation talk;

	conversation_begin(&talk);

	uint64_t id =
		ask(&talk, REQUEST_PYTHON_FUNCTION, question->words[0], question->words[1], text);
	if (talk.mailbox)
		memcpy(&answer, talk.mailbox->data, sizeof(answer));
	conversation_end(&talk);
	if (!talk.mailbox)
		return (union python_function){ .word = 0 };
	if (!id || id >= TAG_ID_LIMIT || answer.is_unwanted)
		return function;
	function.id = (uint32_t)id;
	function.traits |= answer.is_always_wanted ? IS_ALWAYS_WANTED : 0;
	if (needs_details(&answer) && fits_question(&answer, question) &&
	    keep_details(function.id, &answer))
		function.traits |= HAS_DETAILS;
	return function;
}

/* Each eval() of a string makes a new code object, about which the question is the same. */
static union python_function answer_to(const union python_question *question, const char *text)
{
	const uint64_t prime = 0x100000001b3;
	uint64_t hash = (question->words[0] * 0x9e3779b97f4a7c15 ^ question->words[1]) * prime;

	for (const char *letter = text; *letter; letter++)
		hash = (hash ^ hash >> 32 ^ (uint8_t)*letter) * prime;
	hash |= !hash;

	union python_function answer = { .word = word_map_get(&answers, hash) };
	if (!answer.word && (answer = ask_recorder(question, text)).word)
		word_map_set(&answers, hash, answer.word);
	return answer;
}

union python_function python_function_ask(const struct python_callee *callee,
                                          union python_function function)
{
	union python_question question = { .flags = (function.traits & IS_OWN ? PYTHON_IS_OWN : 0) |
		                                    (function.traits & MAY_AWAIT ? PYTHON_IS_ASYNC
		                                                                 : 0) |
		                                    (callee->code ? 0 : PYTHON_IS_BUILTIN) };
	struct text name = TEXT_IN(name_room), path = TEXT_IN(path_room);

	name.room = MAX_PYTHON_NAME;
	if (callee->code)
		describe_code(callee, &name, &path, &question);
	else
		describe_builtin(callee, &name);
	question.name_length = (uint16_t)name.length;
	name.room = sizeof(name_room) - 1;
	text_add(&name, path.start, path.length);

	union python_function answer = answer_to(&question, name.start);
	function.id = answer.id;
	function.traits |= answer.traits;
	remember(callee, function);
	return function;
}
