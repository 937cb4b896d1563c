/*
 * Scripts in Python. The macros of Python's API would need the library at link time, so only its
 * functions are used.
 */
#ifdef PYTHON_LIBRARY
#include <Python.h>
#endif

#include "script/language.h"
#include "text/timing.h"

#ifdef PYTHON_LIBRARY
#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>

#define VERSION Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION)

/*
 * Python looks for its standard library relative to this path, and not to whichever python3 is
 * first in PATH.
 */
#define INTERPRETER "/usr/bin/python" VERSION

/* The module is not called __main__, so that a script can also be run as a program. */
#define MODULE "__script__"

/* clang-format off */
#define SYMBOLS(X) \
	X(PyBool_FromLong) X(PyCallable_Check) X(PyObject_Dir) \
	X(PyConfig_Clear) X(PyConfig_InitPythonConfig) X(PyConfig_SetBytesArgv) \
	X(PyConfig_SetBytesString) X(PyDict_Copy) X(PyDict_New) X(PyDict_SetItem) X(PyErr_Clear) \
	X(PyErr_ExceptionMatches) X(PyErr_Fetch) X(PyErr_NormalizeException) X(PyErr_Occurred) \
	X(PyErr_Print) X(PyExc_BrokenPipeError) X(PyExc_OSError) X(PyExc_SystemExit) \
	X(PyFloat_FromDouble) \
	X(PyImport_ExecCodeModuleEx) X(PyImport_ImportModule) X(PyIter_Next) X(PyList_Insert) \
	X(PyLong_AsLong) X(PyLong_FromLongLong) X(PyLong_FromUnsignedLongLong) \
	X(PyObject_CallFunctionObjArgs) X(PyObject_CallMethod) X(PyObject_GetAttrString) \
	X(PyObject_GetIter) X(PyObject_IsTrue) X(PyPreConfig_InitPythonConfig) X(PyStatus_Exception) \
	X(PySys_FormatStderr) X(PySys_GetObject) X(PyTuple_New) X(PyTuple_SetItem) X(PyUnicode_AsUTF8) \
	X(PyUnicode_DecodeFSDefault) X(PyUnicode_DecodeUTF8) X(PyUnicode_InternFromString) \
	X(Py_CompileStringExFlags) X(Py_DecRef) X(Py_FinalizeEx) X(Py_IncRef) \
	X(Py_InitializeFromConfig) X(Py_PreInitialize)

enum key {
	KEY_TID, KEY_DEPTH, KEY_TIMESTAMP, KEY_ADDRESS, KEY_NAME, /* every call has these */
	KEY_DURATION, KEY_TIMING, KEY_ARGS, KEY_RETVAL, KEY_RECORD, KEY_VERSION, KEY_CMDS, KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {
	"tid", "depth", "timestamp", "address", "name",
	"duration", "timing", "args", "retval", "record", "version", "cmds"
};
/* clang-format on */

static struct {
	SYMBOLS(DECLARE_SYMBOL)
} api;

static struct {
	PyObject *module, *callbacks[CALLBACK_COUNT], *keys[KEY_COUNT];
	PyObject *timings[TIMING_ESTIMATED + 1];
	PyObject *blank_call;    /* copying a dictionary is quicker than filling a new one */
	ARRAY(PyObject *) names; /* by function */
} python;

#define AUTO_RELEASE __attribute__((cleanup(release_at)))

static void release_at(PyObject **place)
{
	api.Py_DecRef(*place);
}

static bool bind_symbols(void *library)
{
	return SYMBOLS(BIND_SYMBOL) true;
}

/* Handles SystemExit as the interpreter does, but without ending the process. */
static int take_exit(void)
{
	AUTO_RELEASE PyObject *type = NULL;
	AUTO_RELEASE PyObject *value = NULL;
	AUTO_RELEASE PyObject *traceback = NULL;

	api.PyErr_Fetch(&type, &value, &traceback);
	api.PyErr_NormalizeException(&type, &value, &traceback);

	AUTO_RELEASE PyObject *code = api.PyObject_GetAttrString(value, "code");
	long status = code && api.PyObject_IsTrue(code) ? api.PyLong_AsLong(code) : 0;
	if (!api.PyErr_Occurred())
		return EXIT_WITH((uint8_t)status);
	api.PyErr_Clear();
	api.PySys_FormatStderr("%S\n", value);
	return EXIT_WITH(EXIT_FAILURE);
}

static int take_exception(void)
{
	if (api.PyErr_ExceptionMatches(*api.PyExc_SystemExit))
		return take_exit();
	if (api.PyErr_ExceptionMatches(*api.PyExc_BrokenPipeError) && output_is_closed()) {
		api.PyErr_Clear();
		return EXIT_WITH(0);
	}
	api.PyErr_Print();
	return -1;
}

static int outcome_of(PyObject *result)
{
	api.Py_DecRef(result);
	return result ? 0 : take_exception();
}

/* Starts Python without letting it change the process's locale, environment or signal handlers. */
static int start_interpreter(const char *path, struct error *error)
{
	struct sigaction on_interrupt;
	PyPreConfig early;
	PyConfig config;

	api.PyPreConfig_InitPythonConfig(&early);
	early.configure_locale = false;
	early.utf8_mode = true;
	api.PyConfig_InitPythonConfig(&config);
	config.parse_argv = config.install_signal_handlers = config.write_bytecode = false;

	PyStatus status = api.Py_PreInitialize(&early);
	if (!api.PyStatus_Exception(status))
		status = api.PyConfig_SetBytesString(&config, &config.program_name, INTERPRETER);
	if (!api.PyStatus_Exception(status))
		status = api.PyConfig_SetBytesArgv(&config, 1, (char *const *)&path);
	if (!api.PyStatus_Exception(status))
		status = api.Py_InitializeFromConfig(&config);
	api.PyConfig_Clear(&config);
	if (api.PyStatus_Exception(status))
		return fail(error, "cannot start Python " VERSION ": %s", status.err_msg);

	/*
	 * The first import of _signal installs a handler for SIGINT, so import it now and undo
	 * that.
	 */
	sigaction(SIGINT, NULL, &on_interrupt);
	int outcome = outcome_of(api.PyImport_ImportModule("_signal"));
	sigaction(SIGINT, &on_interrupt, NULL);
	return outcome;
}

/* Steals the reference to `value`. Returns false if `value` is NULL. */
static bool set(PyObject *dictionary, enum key key, PyObject *value)
{
	bool is_set = value && api.PyDict_SetItem(dictionary, python.keys[key], value) == 0;

	api.Py_DecRef(value);
	return is_set;
}

static bool make_keys(void)
{
	if (!(python.blank_call = api.PyDict_New()))
		return false;
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (!(python.keys[key] = api.PyUnicode_InternFromString(key_names[key])) ||
		    (key <= KEY_NAME && !set(python.blank_call, key, api.PyLong_FromLongLong(0))))
			return false;
	return true;
}

static bool import_from_beside(const char *path)
{
	AUTO_FREE char *whole = realpath(path, NULL);
	AUTO_RELEASE PyObject *directory = api.PyUnicode_DecodeFSDefault(dirname(whole));

	return directory && api.PyList_Insert(api.PySys_GetObject("path"), 0, directory) == 0;
}

static int load(const char *path, struct buffer *text, struct error *error)
{
	int outcome = start_interpreter(path, error);

	if (outcome != 0)
		return outcome;

	/* Python 3.9 would parse a byte order mark as code. */
	const char *source = buffer_text(text);
	source += starts_with(source, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

	AUTO_RELEASE PyObject *code =
		make_keys() && import_from_beside(path)
			? api.Py_CompileStringExFlags(source, path, Py_file_input, NULL, -1)
			: NULL;
	python.module = code ? api.PyImport_ExecCodeModuleEx(MODULE, code, path) : NULL;
	return python.module ? 0 : take_exception();
}

static PyObject *find_global(const char *name)
{
	PyObject *object = api.PyObject_GetAttrString(python.module, name);

	api.PyErr_Clear();
	return object;
}

static bool find(enum callback callback)
{
	return (python.callbacks[callback] = find_global(callback_names[callback])) != NULL;
}

static int list_functions(struct buffer *names)
{
	AUTO_RELEASE PyObject *list = find_global(FUNCTION_LIST);

	if (!list || !api.PyObject_IsTrue(list))
		return 0;

	bool is_one_string = api.PyUnicode_AsUTF8(list) != NULL;
	api.PyErr_Clear();

	AUTO_RELEASE PyObject *items = api.PyObject_GetIter(list);
	for (PyObject *item; items && !api.PyErr_Occurred() && (item = api.PyIter_Next(items));
	     api.Py_DecRef(item)) {
		const char *name = api.PyUnicode_AsUTF8(item);

		buffer_put_string(names, name ? name : "");
	}

	bool is_list = !is_one_string && !api.PyErr_Occurred();
	api.PyErr_Clear();
	return is_list ? 0 : -1;
}

static void list_definitions(struct buffer *names)
{
	AUTO_RELEASE PyObject *globals = api.PyObject_Dir(python.module);
	AUTO_RELEASE PyObject *items = globals ? api.PyObject_GetIter(globals) : NULL;

	for (PyObject *item; items && (item = api.PyIter_Next(items)); api.Py_DecRef(item)) {
		const char *name = api.PyUnicode_AsUTF8(item);
		AUTO_RELEASE PyObject *value = name ? find_global(name) : NULL;

		if (value && api.PyCallable_Check(value))
			buffer_put_string(names, name);
	}
	api.PyErr_Clear();
}

static PyObject *make_text(const char *text, size_t size)
{
	return api.PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "backslashreplace");
}

static PyObject *make_value(const void *values, size_t position)
{
	const struct script_value *value = (const struct script_value *)values + position;

	switch (value->kind) {
	case SCRIPT_SIGNED:
		return api.PyLong_FromLongLong((int64_t)value->integer);
	case SCRIPT_UNSIGNED:
		return api.PyLong_FromUnsignedLongLong(value->integer);
	case SCRIPT_FLOAT:
		return api.PyFloat_FromDouble(value->real);
	default:
		return make_text(value->text, value->size);
	}
}

static PyObject *make_word(const void *words, size_t position)
{
	return api.PyUnicode_DecodeFSDefault(((char *const *)words)[position]);
}

static PyObject *make_tuple(const void *items, size_t count,
                            PyObject *(*make_item)(const void *items, size_t position))
{
	PyObject *tuple = api.PyTuple_New((Py_ssize_t)count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = make_item(items, i);

		if (!item || api.PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0) {
			api.Py_DecRef(tuple);
			return NULL;
		}
	}
	return tuple;
}

static PyObject *make_name(const struct script_call *call)
{
	if (!call->function || !ARRAY_EXTEND(&python.names, (size_t)call->function + 1))
		return make_text(call->name, strlen(call->name));

	PyObject **name = &python.names.items[call->function];
	if (!*name)
		*name = make_text(call->name, strlen(call->name));
	api.Py_IncRef(*name);
	return *name;
}

/* `argument` may be NULL. */
static int call_with(enum callback callback, PyObject *argument)
{
	return outcome_of(
		api.PyObject_CallFunctionObjArgs(python.callbacks[callback], argument, NULL));
}

static int begin(const struct script_settings *settings)
{
	AUTO_RELEASE PyObject *context = api.PyDict_New();

	if (!context || !set(context, KEY_RECORD, api.PyBool_FromLong(settings->is_recording)) ||
	    !set(context, KEY_VERSION, make_word(&settings->version, 0)) ||
	    !set(context, KEY_CMDS, make_tuple(settings->words, settings->word_count, make_word)))
		return take_exception();
	return call_with(CALLBACK_BEGIN, context);
}

static bool set_number(PyObject *dictionary, enum key key, uint64_t number)
{
	return set(dictionary, key, api.PyLong_FromUnsignedLongLong(number));
}

static bool set_timing(PyObject *context, enum timing timing)
{
	PyObject **name = &python.timings[timing];

	if (!*name)
		*name = api.PyUnicode_InternFromString(timing_name(timing));
	return *name && api.PyDict_SetItem(context, python.keys[KEY_TIMING], *name) == 0;
}

static bool set_values(PyObject *context, const struct script_call *call)
{
	if (call->callback == CALLBACK_ENTRY)
		return set(context, KEY_ARGS,
		           make_tuple(call->values, call->value_count, make_value));
	return set(context, call->callback == CALLBACK_EXIT ? KEY_RETVAL : KEY_ARGS,
	           make_value(call->values, 0));
}

static int call_back(const struct script_call *call)
{
	if (call->callback == CALLBACK_END)
		return call_with(CALLBACK_END, NULL);

	AUTO_RELEASE PyObject *context = api.PyDict_Copy(python.blank_call);
	if (!context || !set_number(context, KEY_TID, (uint32_t)call->tid) ||
	    !set_number(context, KEY_DEPTH, call->depth) ||
	    !set_number(context, KEY_TIMESTAMP, call->time) ||
	    !set_number(context, KEY_ADDRESS, call->address) ||
	    !set(context, KEY_NAME, make_name(call)) ||
	    (call->callback == CALLBACK_EXIT &&
	     !set_number(context, KEY_DURATION, call->duration)) ||
	    (call->timing != TIMING_MEASURED && !set_timing(context, call->timing)) ||
	    (call->value_count && !set_values(context, call)))
		return take_exception();
	return call_with(call->callback, context);
}

/* A script may have closed or replaced sys.stdout. */
static int flush(void)
{
	PyObject *output = api.PySys_GetObject("stdout");
	PyObject *result = output ? api.PyObject_CallMethod(output, "flush", NULL) : NULL;

	if (result || api.PyErr_ExceptionMatches(*api.PyExc_OSError))
		return outcome_of(result);
	api.PyErr_Clear();
	return 0;
}

static int close_interpreter(void)
{
	FOR_EACH(name, &python.names)
		api.Py_DecRef(*name);
	free(python.names.items);
	for (size_t i = 0; i < CALLBACK_COUNT; i++)
		api.Py_DecRef(python.callbacks[i]);
	api.Py_DecRef(python.module);
	return api.Py_FinalizeEx();
}
#endif

const struct language python_language = {
	.name = "Python",
	.suffix = ".py",
	.build_package = "libpython3-dev",
#ifdef PYTHON_LIBRARY
	.library = PYTHON_LIBRARY,
	.package = "libpython" VERSION,
	.bind = bind_symbols,
	.load = load,
	.begin = begin,
	.list_functions = list_functions,
	.list_definitions = list_definitions,
	.find = find,
	.call = call_back,
	.flush = flush,
	.close = close_interpreter,
#endif
};
