#include "python_values.h"

#include "capture.h"
#include "session.h"

enum {
	MAX_SPELLED_BITS = 1024, /* of an integer, since its digits take quadratic time */
	ROOM_FOR_A_NAME = 320,
};

/* Up to 3.10, a parameter that an inner function uses has moved to a cell after the variables. */
static struct py_object *cell_of_parameter(void *frame, unsigned position)
{
	struct py_object *code = py_code_of(frame);
	PY_OWNED names = py_attribute(code, "co_varnames");
	PY_OWNED cells = py_attribute(code, "co_cellvars");
	intptr_t cell =
		names && cells
			? PY_CALL2(intptr_t, PySequence_Index, cells,
	                           PY_CALL2(struct py_object *, PyTuple_GetItem, names, position))
			: -1;

	if (cell < 0)
		return py_checked(NULL);
	return (&PY_MEMBER(struct py_object *, frame,
	                   locals))[py_number_attribute(code, "co_nlocals") + cell];
}

struct py_object *python_argument(void *frame, unsigned position)
{
	struct py_object *object = py_untagged((&PY_MEMBER(uintptr_t, frame, locals))[position]);

	if (!object && python.version <= 10)
		object = cell_of_parameter(frame, position);
	return object && PY_HAS_TYPE(object, PyCell_Type)
	               ? (struct py_object *)((struct py_box *)object)->content
	               : object;
}

/* A subclass may override anything, so only the exact types count. */
static bool read_integer(struct py_object *object, uint64_t *number)
{
	int overflow = 1;

	if (PY_HAS_TYPE(object, PyLong_Type) || PY_HAS_TYPE(object, PyBool_Type))
		*number = PY_CALL2(uint64_t, PyLong_AsLongLongAndOverflow, object, &overflow);
	return !overflow;
}

uint64_t python_word_of(struct py_object *object)
{
	uint64_t number;

	if (!object || object == PY_NONE)
		return 0;
	return read_integer(object, &number) ? number : (uintptr_t)object;
}

/* The interpreter's own repr() would run the program's signal handlers. */
static void spell_integer(struct text *text, struct py_object *object)
{
	uint8_t bytes[MAX_SPELLED_BITS / 8 + 1]; /* the highest first */
	char digits[ROOM_FOR_A_NAME], *first = digits + sizeof(digits);

	/* Its last parameter exists from 3.13 on. */
	((int (*)(void *, uint8_t *, size_t, int, int, int))PY_ADDRESS(_PyLong_AsByteArray))(
		object, bytes, sizeof(bytes), false, true, false);

	bool is_negative = bytes[0] >> 7;
	for (unsigned i = sizeof(bytes), carry = 1; is_negative && i--; carry >>= 8)
		bytes[i] = (uint8_t)(carry += (uint8_t)~bytes[i]);
	for (bool has_more = true; has_more;) {
		unsigned rest = 0;

		has_more = false;
		for (size_t i = 0; i < sizeof(bytes); i++) {
			rest = rest << 8 | bytes[i];
			bytes[i] = (uint8_t)(rest / 10);
			has_more |= bytes[i] != 0;
			rest %= 10;
		}
		*--first = (char)('0' + rest);
	}
	text_add_c_string(text, is_negative ? "-" : "");
	text_add(text, first, (size_t)(digits + sizeof(digits) - first));
}

static void describe_object(struct text *text, struct py_object *object)
{
	if (!object || object == PY_NONE) {
		text_add_c_string(text, object ? "None" : "?");
	} else if (PY_HAS_TYPE(object, PyLong_Type) &&
	           PY_CALL1(size_t, _PyLong_NumBits, object) <= MAX_SPELLED_BITS) {
		spell_integer(text, object);
	} else {
		text_add_c_string(text, "<");
		text_add_type_name(text, object->type);
		text_add_c_string(text, ">");
	}
}

/* `data` has room for a word at least. */
static enum dynamic_kind read_object(struct py_object *object, struct text *data)
{
	uint64_t number;

	if (object && PY_HAS_TYPE(object, PyFloat_Type)) {
		text_add(data, (char *)&((struct py_box *)object)->content, sizeof(number));
		return DYNAMIC_FLOAT;
	}
	if (object && read_integer(object, &number)) {
		text_add(data, (char *)&number, sizeof(number));
		return PY_HAS_TYPE(object, PyBool_Type) ? DYNAMIC_BOOL : DYNAMIC_INTEGER;
	}
	if (!object ||
	    (!PY_HAS_TYPE(object, PyUnicode_Type) && !PY_HAS_TYPE(object, PyBytes_Type))) {
		data->room = ROOM_FOR_A_NAME;
		describe_object(data, object);
		return DYNAMIC_OTHER;
	}
	data->room = lesser(data->room, session.settings.max_string);
	if (PY_HAS_TYPE(object, PyUnicode_Type)) {
		text_add_string(data, object);
		return DYNAMIC_STRING;
	}
	text_add(data, ((struct py_bytes *)object)->data,
	         (size_t)((struct py_bytes *)object)->size);
	return DYNAMIC_BYTES;
}

void emit_python_values(uintptr_t sp, uint32_t tag, struct py_object *const *objects, size_t count)
{
	static struct ring_event events[2 + MAX_CAPTURE_WORDS / 2];
	uint64_t *next = ((struct ring_values *)(events + 1))->words;

	_Static_assert(MAX_CAPTURE_WORDS / MAX_PYTHON_ARGUMENTS >
	                       2 + ROOM_FOR_A_NAME / sizeof(*next),
	               "each value has room for a name");
	for (size_t i = 0; i < count; i++) {
		struct python_value *value = (struct python_value *)next++;
		struct text data = { (char *)next,
			             .room = (MAX_CAPTURE_WORDS / count - 2) * sizeof(*next) };
		enum dynamic_kind kind = read_object(objects[i], &data);

		*value = (struct python_value){ kind, data.is_cut, (uint32_t)data.length };
		next += (data.length + sizeof(*next) - 1) / sizeof(*next);
	}
	emit_values(events, sp, tag, next);
}
