#include "python_monitoring.h"

#include "python_calls.h"
#include "session.h"

/* In sys.monitoring.events. The numbers differ between versions. */
static const char *const event_names[] = { "PY_START",  "PY_RESUME", "PY_THROW",
	                                   "PY_RETURN", "PY_YIELD",  "PY_UNWIND",
	                                   "CALL",      "C_RETURN",  "C_RAISE" };

enum {
	EVENT_COUNT = sizeof(event_names) / sizeof(*event_names),
	NO_TOOL = -1,
	LAST_TOOL = 5,       /* meant for optimizers, which hardly exist */
	FIRST_FREE_TOOL = 3, /* debuggers, coverage tools and profilers count on the lower ones */
	METHOD_IS_FASTCALL = 0x80,
};

static int tool = NO_TOOL;

/* These objects are immortal, as None is, so no reference is counted. */
static struct py_object *disable;

typedef struct py_object *(*method_caller)(struct py_object *object, const char *name,
                                           const char *format, ...);

/* Whether the call has succeeded. */
#define CALL_MONITORING(...)                                                                       \
	has_succeeded(((method_caller)PY_ADDRESS(PyObject_CallMethod))(monitoring, __VA_ARGS__))

static struct py_object *monitoring;

static bool has_succeeded(struct py_object *result)
{
	PY_OWNED owned = py_checked(result);

	return owned;
}

static __attribute__((noinline)) struct py_object *stop(void)
{
	if (tool != NO_TOOL) {
		CALL_MONITORING("set_events", "ii", tool, 0);
		CALL_MONITORING("free_tool_id", "i", tool);
	}
	tool = NO_TOOL;
	return PY_NONE;
}

/* The arguments are the code, an offset in it, and then what the event has to tell. */
#define CALLBACK(name)                                                                             \
	static struct py_object *name(struct py_object *callable __attribute__((unused)),          \
	                              struct py_object *const *arguments,                          \
	                              size_t count __attribute__((unused)),                        \
	                              struct py_object *keywords __attribute__((unused)))

#define ENTRY_CALLBACK(name, how)                                                                  \
	CALLBACK(name)                                                                             \
	{                                                                                          \
		if (!session.active)                                                               \
			return stop();                                                             \
		python_enter(arguments[0], NULL, how);                                             \
		return PY_NONE;                                                                    \
	}

#define EXIT_CALLBACK(name, how)                                                                   \
	CALLBACK(name)                                                                             \
	{                                                                                          \
		if (!session.active)                                                               \
			return stop();                                                             \
		python_leave(arguments[0], how, arguments[2]);                                     \
		return PY_NONE;                                                                    \
	}

ENTRY_CALLBACK(on_start, PYTHON_STARTS)
ENTRY_CALLBACK(on_resume, PYTHON_STARTS_OR_RESUMES)
EXIT_CALLBACK(on_return, PYTHON_RETURNS)
EXIT_CALLBACK(on_yield, PYTHON_YIELDS)
EXIT_CALLBACK(on_unwind, PYTHON_RAISES)

/* Its method is NULL unless the callable is a builtin. A call of a type is none. */
static inline struct python_callee builtin_of(const struct py_object *callable)
{
	const struct py_builtin *builtin = (const struct py_builtin *)callable;
	const struct py_descriptor *descriptor = (const struct py_descriptor *)callable;

	if (PY_HAS_TYPE(callable, PyCFunction_Type) || PY_HAS_TYPE(callable, PyCMethod_Type))
		return (struct python_callee){ .method = builtin->method,
			                       builtin->self,
			                       builtin->module };
	if (PY_HAS_TYPE(callable, PyMethodDescr_Type))
		return (struct python_callee){ .method = descriptor->method,
			                       &descriptor->owner->object };
	return (struct python_callee){ 0 };
}

/* Once a place is disabled, the interpreter calls from there at full speed. */
CALLBACK(on_call)
{
	struct python_callee callee = builtin_of(arguments[2]);

	if (!session.active)
		return stop();
	if (python_hides_builtins_in(arguments[0]))
		return disable;
	if (callee.method)
		python_enter_builtin(&callee, 0);
	return PY_NONE;
}

static struct py_object *leave_builtin(const struct py_object *callable, enum python_exit how)
{
	const struct py_method *method = builtin_of(callable).method;

	if (method && session.active)
		python_leave_builtin(method, how);
	return PY_NONE;
}

CALLBACK(on_builtin_return)
{
	return leave_builtin(arguments[2], PYTHON_RETURNS);
}

CALLBACK(on_builtin_raise)
{
	return leave_builtin(arguments[2], PYTHON_RAISES);
}

static struct py_object *do_nothing(void)
{
	return PY_NONE;
}

/*
 * The interpreter calls the object's `vectorcall`. The usual one would cost time, and count towards
 * the recursion limit.
 */
static bool register_callback(long event, __typeof__(on_call) *callback)
{
	static struct py_method method;

	method = (struct py_method){ "tracery", (void *)do_nothing, METHOD_IS_FASTCALL, NULL };

	PY_OWNED function =
		py_checked(((struct py_object * (*)(void *, void *, void *, void *))
	                            PY_ADDRESS(PyCMethod_New))(&method, NULL, NULL, NULL));
	if (!function)
		return false;
	((struct py_builtin *)function)->vectorcall = callback;
	return CALL_MONITORING("register_callback", "ilO", tool, event, function);
}

static bool register_callbacks(void)
{
	__typeof__(on_call) *const callbacks[EVENT_COUNT] = {
		on_start,  on_resume, on_resume,         on_return,        on_yield,
		on_unwind, on_call,   on_builtin_return, on_builtin_raise,
	};
	PY_OWNED events = py_attribute(monitoring, "events");
	long all = 0;

	for (unsigned i = 0; i < EVENT_COUNT; i++) {
		long event = events ? py_number_attribute(events, event_names[i]) : 0;

		if (!register_callback(event, callbacks[i]))
			return false;
		all |= event;
	}
	return CALL_MONITORING("set_events", "il", tool, all);
}

bool python_monitoring_start(void)
{
	/* These two references are kept for good. */
	if (!monitoring) {
		struct py_object *found =
			PY_CALL1(struct py_object *, PySys_GetObject, "monitoring");

		if (!found || !(disable = py_attribute(found, "DISABLE")))
			return false;
		monitoring = found;
		PY_CALL1(void, Py_IncRef, monitoring);
	} else {
		/* An earlier recording may have disabled places that this one needs. */
		CALL_MONITORING("restart_events", NULL);
	}
	for (int id = LAST_TOOL; tool == NO_TOOL && id >= FIRST_FREE_TOOL; id--)
		if (CALL_MONITORING("use_tool_id", "is", id, "tracery"))
			tool = id;
	if (tool != NO_TOOL && !register_callbacks())
		stop();
	return tool != NO_TOOL;
}

void python_monitoring_forget(void)
{
	monitoring = NULL;
	tool = NO_TOOL;
}
