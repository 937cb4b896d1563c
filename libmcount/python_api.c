#include "python_api.h"

struct python python;

/* The executable comes first, and its copy of a library's variable is the one in use. */
void python_connect(const struct module *module, const struct plan_data_site *data_site)
{
	if (data_site->kind == DATA_SITE_PYTHON) {
		python.options = data_site->number;
		python.layout = python_layouts[data_site->number & PYTHON_VERSION_MASK];
		STORE(python.version, data_site->number & PYTHON_VERSION_MASK);
		return;
	}

	uintptr_t *address = &python.symbols[data_site->number];
	const struct module *earlier = module_at(*address);
	if (!earlier || earlier == module)
		*address = module->start + data_site->offset;
}

bool is_in_python(uintptr_t address)
{
	const struct module *module = python.version ? module_at(address) : NULL;

	return module && module == module_at(PY_ADDRESS(Py_IsInitialized));
}

struct py_object *py_checked(struct py_object *result)
{
	if (!result)
		PY_CALL0(void, PyErr_Clear);
	return result;
}

struct py_object *py_attribute(struct py_object *object, const char *name)
{
	return py_checked(PY_CALL2(struct py_object *, PyObject_GetAttrString, object, name));
}

long py_number_attribute(struct py_object *object, const char *name)
{
	PY_OWNED number = py_attribute(object, name);
	int overflow;

	return number ? PY_CALL2(long, PyLong_AsLongLongAndOverflow, number, &overflow) : 0;
}

struct py_object *py_item(struct py_object *dictionary, const char *key)
{
	return dictionary && (dictionary->type->flags & PY_TYPE_IS_DICT)
	               ? PY_CALL2(struct py_object *, PyDict_GetItemString, dictionary, key)
	               : NULL;
}

void text_add(struct text *text, const char *more, size_t length)
{
	size_t taken = lesser(length, text->room - text->length);

	memcpy(text->start + text->length, more, taken);
	text->length += taken;
	text->start[text->length] = '\0';
	text->is_cut |= taken < length;
}

void text_add_c_string(struct text *text, const char *more)
{
	text_add(text, more, strlen(more));
}

/* Python turns the bytes of a file's name that are no UTF-8 into U+DC80 to U+DCFF. */
static size_t encode_character(uint32_t code, char bytes[4])
{
	if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
		bytes[0] = (char)code;
		return 1;
	}

	size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
	for (size_t at = length - 1; at; at--, code >>= 6)
		bytes[at] = (char)(0x80 | (code & 0x3f));
	bytes[0] = (char)(0xf00 >> length | code);
	return length;
}

/* PyUnicode_AsUTF8() would encode all of a long string, and leave that copy in it. */
void text_add_string(struct text *text, struct py_object *string)
{
	intptr_t count = string && (string->type->flags & PY_TYPE_IS_STRING)
	                         ? PY_CALL1(intptr_t, PyUnicode_GetLength, string)
	                         : 0;

	for (intptr_t i = 0; i < count && !text->is_cut; i++) {
		char bytes[4];
		size_t length =
			encode_character(PY_CALL2(uint32_t, PyUnicode_ReadChar, string, i), bytes);

		text->is_cut = length > text->room - text->length;
		if (!text->is_cut)
			text_add(text, bytes, length);
	}
}

void text_add_attribute(struct text *text, struct py_object *object, const char *name)
{
	PY_OWNED string = py_attribute(object, name);

	text_add_string(text, string);
}

void text_add_type_name(struct text *text, const struct py_type *type)
{
	const char *name = type->name;

	for (const char *letter = name; *letter; letter++)
		if (*letter == '.')
			name = letter + 1;
	text_add_c_string(text, name);
}
