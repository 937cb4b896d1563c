/*
 * What the recorder and the runtime agree on to trace CPython. The plan of an interpreter has the
 * addresses of its API, so neither side is built for any one version.
 *
 * A Python call is sent like one of -finstrument-functions, with TAG_BY_NAME. Its slot is just
 * below that of the evaluator that runs it. Its exit has TAG_NO_EXIT if an exception has left it.
 */
#pragma once

#include "protocol/rule.h"

/* Minor versions of Python 3. */
enum {
	OLDEST_PYTHON = 9,
	NEWEST_PYTHON = 14,
	FIRST_MONITORING_PYTHON = 12, /* earlier ones are traced through their profile function */
};

/* What the runtime uses of an interpreter. Each version lacks one of a few pairs. */
#define PYTHON_SYMBOLS(X)                                                                          \
	X(Py_AtExit)                                                                               \
	X(Py_DecRef)                                                                               \
	X(Py_IncRef)                                                                               \
	X(Py_IsInitialized)                                                                        \
	X(PyBool_Type)                                                                             \
	X(PyBytes_Type)                                                                            \
	X(PyCFunction_Type)                                                                        \
	X(PyCMethod_New)                                                                           \
	X(PyCMethod_Type)                                                                          \
	X(PyCell_Type)                                                                             \
	X(PyDict_GetItemString)                                                                    \
	X(PyErr_Clear)                                                                             \
	X(PyErr_Occurred)                                                                          \
	X(PyEval_GetFrame)                                                                         \
	X(PyFloat_Type)                                                                            \
	X(PyFrame_GetBack)                                                                         \
	X(PyGILState_Ensure)                                                                       \
	X(PyGILState_Release)                                                                      \
	X(PyInterpreterState_Main)                                                                 \
	X(PyInterpreterState_ThreadHead)                                                           \
	X(PyList_GetItem)                                                                          \
	X(PyLong_AsLongLongAndOverflow)                                                            \
	X(PyLong_Type)                                                                             \
	X(PyMethodDescr_Type)                                                                      \
	X(PyModule_GetDict)                                                                        \
	X(PyObject_CallMethod)                                                                     \
	X(PyObject_GetAttrString)                                                                  \
	X(PySequence_Index)                                                                        \
	X(PySys_GetObject)                                                                         \
	X(PyThreadState_Get)                                                                       \
	X(PyThreadState_Next)                                                                      \
	X(PyTuple_GetItem)                                                                         \
	X(PyUnicode_GetLength)                                                                     \
	X(PyUnicode_ReadChar)                                                                      \
	X(PyUnicode_Type)                                                                          \
	X(PyUnstable_Code_GetExtra)                                                                \
	X(PyUnstable_Code_SetExtra)                                                                \
	X(PyUnstable_Eval_RequestCodeExtraIndex)                                                   \
	X(_PyCode_GetExtra)                                                                        \
	X(_PyCode_SetExtra)                                                                        \
	X(_PyEval_RequestCodeExtraIndex)                                                           \
	X(_PyLong_AsByteArray)                                                                     \
	X(_PyLong_NumBits)                                                                         \
	X(_Py_NoneStruct)

#define PYTHON_SYMBOL_NUMBER(name) PYTHON_##name,
enum python_symbol {
	PYTHON_SYMBOLS(PYTHON_SYMBOL_NUMBER) PYTHON_SYMBOL_COUNT
};

/* The number of a DATA_SITE_PYTHON is the minor version, and these. */
enum python_option {
	PYTHON_VERSION_MASK = 0xff,
	PYTHON_HIDES_LIBRARY_CALLS = 1 << 8,
	PYTHON_NESTS_LIBRARY_CALLS = 1 << 9,
	PYTHON_HAS_TRIGGERS = 1 << 10, /* so even a call that would be hidden may be wanted */
};

enum python_function_flag {
	PYTHON_IS_OWN = 1 << 0,
	PYTHON_IS_BUILTIN = 1 << 1, /* written in C */
	PYTHON_IS_ASYNC = 1 << 2,
};

/* The arguments of REQUEST_PYTHON_FUNCTION. Its text is the name, and right after it the file. */
union python_question {
	struct {
		uint32_t line;
		uint16_t name_length;
		uint16_t source_root;
		uint32_t parameter_count;
		uint32_t flags;
	};
	uint64_t words[2];
};

enum {
	MAX_PYTHON_NAME = 1024,
	MAX_PYTHON_PATH = 3072,
	MAX_PYTHON_ARGUMENTS = 16,
	MAX_GENERATORS = 1 << 24, /* at once */
};

/* The data of its answer. */
struct python_answer {
	struct rule rule;
	uint16_t observed_parts;
	bool is_unwanted;
	bool is_always_wanted; /* even inside a library call */
	bool wants_result;
	uint8_t argument_count;
	uint8_t arguments[MAX_PYTHON_ARGUMENTS]; /* positions among the parameters */
};

/* A value is a word with these two, and then its data, padded to whole words. */
struct python_value {
	uint16_t kind; /* an enum dynamic_kind */
	uint16_t is_cut;
	uint32_t size;
};

/* What a value of a dynamic language has turned out to be. Traces store these numbers. */
enum dynamic_kind {
	DYNAMIC_INTEGER,
	DYNAMIC_HEX,
	DYNAMIC_BOOL,
	DYNAMIC_FLOAT,
	DYNAMIC_STRING,
	DYNAMIC_BYTES,
	DYNAMIC_OTHER, /* a text that stands for it, such as "None" or "<list>" */
	DYNAMIC_KINDS,
};

/* In the word of a NOTE_RESUME, above the generator's number: another thread had it last. */
#define GENERATOR_HAS_MOVED (1ULL << 32)
