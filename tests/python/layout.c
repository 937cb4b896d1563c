/* Holds the runtime's view of CPython's structs against the headers of one version. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "python_layout.h"

#define SAME(ours, member, theirs, their_member)                                                   \
	_Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #member)

SAME(py_object, type, PyObject, ob_type);
SAME(py_method, flags, PyMethodDef, ml_flags);
SAME(py_type, name, PyTypeObject, tp_name);
SAME(py_type, flags, PyTypeObject, tp_flags);
SAME(py_type, methods, PyTypeObject, tp_methods);
SAME(py_type, base, PyTypeObject, tp_base);
SAME(py_builtin, method, PyCFunctionObject, m_ml);
SAME(py_builtin, self, PyCFunctionObject, m_self);
SAME(py_builtin, module, PyCFunctionObject, m_module);
SAME(py_builtin, vectorcall, PyCFunctionObject, vectorcall);
SAME(py_descriptor, owner, PyDescrObject, d_type);
SAME(py_descriptor, method, PyMethodDescrObject, d_method);
SAME(py_bytes, data, PyBytesObject, ob_sval);
SAME(py_box, content, PyFloatObject, ob_fval);
SAME(py_box, content, PyCellObject, ob_ref);

_Static_assert(sizeof(struct py_method) == sizeof(PyMethodDef), "methods");
_Static_assert(PY_TYPE_IS_STRING == Py_TPFLAGS_UNICODE_SUBCLASS, "str");
_Static_assert(PY_TYPE_IS_DICT == Py_TPFLAGS_DICT_SUBCLASS, "dict");
_Static_assert(PY_TYPE_IS_TYPE == Py_TPFLAGS_TYPE_SUBCLASS, "type");
_Static_assert(PY_CODE_GENERATOR == CO_GENERATOR && PY_CODE_COROUTINE == CO_COROUTINE &&
                       PY_CODE_ITERABLE_COROUTINE == CO_ITERABLE_COROUTINE &&
                       PY_CODE_ASYNC_GENERATOR == CO_ASYNC_GENERATOR,
               "flags");

#if PY_MINOR_VERSION >= 11
typedef _PyInterpreterFrame frame;
#else
typedef PyFrameObject frame;
#endif

static const struct python_layout expected = {
	.interpreter = offsetof(PyThreadState, interp),
	.globals = offsetof(frame, f_globals),
	.is_in_tracer = offsetof(PyThreadState, tracing),
	.profile_function = offsetof(PyThreadState, c_profilefunc),
	.profile_object = offsetof(PyThreadState, c_profileobj),
#if PY_MINOR_VERSION >= 10 && PY_MINOR_VERSION <= 12
	.c_frame = offsetof(PyThreadState, cframe),
#endif
#if PY_MINOR_VERSION >= 11
	.inner_frame = offsetof(PyFrameObject, f_frame),
	.locals = offsetof(frame, localsplus),
#else
	.locals = offsetof(frame, f_localsplus),
#endif
#if PY_MINOR_VERSION >= 13
	.code = offsetof(frame, f_executable),
	.current_frame = offsetof(PyThreadState, current_frame),
#else
	.code = offsetof(frame, f_code),
#endif
#if PY_MINOR_VERSION == 9
	.use_tracing = offsetof(PyThreadState, use_tracing),
	.state = offsetof(frame, f_stacktop),
#elif PY_MINOR_VERSION == 10
	.use_tracing = offsetof(CFrame, use_tracing),
	.state = offsetof(frame, f_state),
#elif PY_MINOR_VERSION == 11
	.use_tracing = offsetof(_PyCFrame, use_tracing),
	.state = (int)offsetof(PyGenObject, gi_frame_state) - (int)offsetof(PyGenObject, gi_iframe),
#elif PY_MINOR_VERSION == 12
	.current_frame = offsetof(_PyCFrame, current_frame),
#endif
};

int main(void)
{
	return memcmp(&expected, &python_layouts[PY_MINOR_VERSION], sizeof(expected)) != 0;
}
