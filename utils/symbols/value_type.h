/* What an argument or a result is, and so how it is shown. */
#pragma once

#include "base/common.h"

/* The numbers are part of the trace format. */
enum value_format {
	VALUE_AUTO, /* decimal when small, else hex */
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEX,
	VALUE_OCTAL,
	VALUE_CHAR,
	VALUE_BOOL,
	VALUE_ADDRESS,
	VALUE_ENUM,
	VALUE_FLOAT,
	VALUE_SYMBOL,  /* an address, with the name of what is there */
	VALUE_POINTER, /* an address, with the `element` that it points to */
	VALUE_STRING,
	VALUE_STD_STRING,
	VALUE_STRING_VIEW,
	VALUE_STRUCT,
	VALUE_ARRAY,
	VALUE_DYNAMIC, /* each value tells its own type, as in Python */
	VALUE_FORMAT_COUNT,
};

enum {
	MAX_TYPE_NESTING = 8,
	MAX_ARGUMENTS = 64,
	MAX_EVENT_FIELDS = 128,
	QUAD_SIZE = 16
};

/* The name of an empty struct that stands for a value that could not be recorded. */
#define UNKNOWN_VALUE "?"

/*
 * The name of IEEE 754's 128-bit float. Any other float that is larger than a double has 80 bits.
 */
#define QUAD_NAME "binary128"

/* The name of Rust's string view, whose address comes before its length. */
#define RUST_STRING_NAME "&str"

/* The name of a character type that holds a Unicode code point, not a byte. */
#define CODE_POINT_NAME "code point"

/* The name of a pointer that is shown as its target alone. */
#define REFERENCE_NAME "&"

/* The name of a dynamic type whose integers are stored as hexadecimal ones. */
#define DYNAMIC_HEX_NAME "hex"

/* The name of a string that stands for a value, and so is shown without quotes. */
#define STAND_IN_NAME "stand-in"

/* An enumerator, or a field of a struct. */
struct member {
	const char *name;
	int64_t value;     /* for a field, its offset in bits */
	uint32_t bit_size; /* of a bit field, else 0 */
	struct value_type *type;
};

struct value_type {
	enum value_format format;
	uint32_t size;
	const char *name; /* of a struct or enum; the prefix of a wide string, such as "L"; or "" */
	struct value_type *element; /* a struct has one if it is a std::vector */
	struct member *members;
	uint32_t member_count;
	uint32_t nesting; /* levels of types inside it */
	uint32_t id;      /* in the trace, once it has been written */
	uint8_t form;     /* of a string, in the recorder: see protocol/string_form.h */
};

/*
 * An `integer_number` with this value marks the last parameter as the call site, not an argument.
 */
#define CALL_SITE_PARAMETER UINT32_MAX

struct parameter {
	struct value_type *type;
	uint32_t integer_number; /* N if it is what "argN" means in a condition, else 0 */
};

/* How a field is written. The numbers are part of the trace format. */
enum notation {
	NOTATION_PLAIN,
	NOTATION_CHANGE,  /* an integer with its sign, even if that is plus */
	NOTATION_BARE,    /* a string without quotes, or an array as the hex digits of its bytes */
	NOTATION_ROUNDED, /* a float without decimals */
	NOTATION_HUNDREDTHS, /* a float with two decimals */
};

/* What makes an argument a field of an event, which is shown as in "vmrss=+12KB". */
struct label {
	const char *name;
	const char *unit;  /* or NULL */
	uint64_t hex_from; /* unless this is 0, an unsigned number so large is shown in hex */
	uint32_t notation;
};

struct signature {
	struct parameter *arguments;
	uint32_t argument_count;
	struct value_type *result;  /* NULL if it is not recorded */
	const struct label *labels; /* one for each argument of an event; else NULL */
};

static inline bool is_integer_format(enum value_format format)
{
	return format <= VALUE_ENUM;
}

static inline bool is_string_format(enum value_format format)
{
	return format == VALUE_STRING || format == VALUE_STD_STRING || format == VALUE_STRING_VIEW;
}

static inline bool is_rust_string(const struct value_type *type)
{
	return type->format == VALUE_STRING_VIEW && equals(type->name, RUST_STRING_NAME);
}

static inline bool is_extended_type(const struct value_type *type)
{
	return type->format == VALUE_FLOAT && type->size > sizeof(double) &&
	       !equals(type->name, QUAD_NAME);
}
