/* An argument or a result, and how it is stored with an event. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "protocol/python.h"
#include "symbols/value_type.h"

enum {
	MAX_STRUCT_BYTES = 256 /* that are stored; its std::strings follow them */
};

struct value {
	const struct value_type *type;
	uint64_t number;    /* an integer, sign-extended, or an address */
	struct bytes bytes; /* a float, a struct, a string, a pointee or a symbol's name */
	bool is_unreadable; /* nothing could be read at the address in `number` */
	bool is_cut;
};

/* The signature of an event whose data is one string, and not a list of fields. */
extern const struct signature text_signature;

void encode_value(struct buffer *out, const struct value *value);

/* For a type with VALUE_DYNAMIC. Decoding gives the value the type of its kind. */
void encode_dynamic_value(struct buffer *out, enum dynamic_kind kind, struct value value);

/* The values of an entry with text_signature. A long text is cut. */
void encode_text(struct buffer *out, const char *text);

struct value decode_value(struct bytes *stored, const struct value_type *type);

/* The std::string at an offset in a struct, or in the target of a pointer. False if it is not
 * known. */
bool decode_inner_string(const struct value *whole, uint64_t offset, struct value *string);
