/* The kernel's tracepoints, as tracefs describes them. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/pool.h"

enum {
	MAX_TRACEPOINT_FIELDS = 128
};

enum field_kind {
	FIELD_NUMBER,
	FIELD_ADDRESS,
	FIELD_TEXT,
	FIELD_NUMBERS, /* an array */
	FIELD_BYTES,
};

enum field_place {
	FIELD_IN_PLACE,
	FIELD_LOCATED,  /* the field holds the offset and the length of the data */
	FIELD_RELATIVE, /* like FIELD_LOCATED, but the offset counts from the field's end */
};

struct tracepoint_field {
	const char *name;
	uint32_t offset, size, item_size;
	uint8_t kind, place;
	bool is_signed;
	bool is_int; /* as it is declared. An argument of a system call has 8 bytes whatever its
	                type */
};

struct tracepoint {
	const char *name; /* "system:event" */
	uint32_t id;
	struct tracepoint_field *fields; /* without the fields that all tracepoints have */
	size_t field_count;
	_Atomic uint32_t function; /* in the trace, once it has fired */
};

/* Where tracefs is mounted, or should be. */
const char *tracefs_root(void);

/* Appends a file of tracefs. Fails with the cause and the cure. */
int tracefs_read(struct buffer *text, const char *name, struct error *error);

/* Calls visit() for each tracepoint. Fails with the cause and the cure. */
int visit_tracepoints(void (*visit)(void *context, const char *system, const char *name),
                      void *context, struct error *error);

/* The tracepoint's name and fields are kept in `pool`. */
int tracepoint_read(struct tracepoint *tracepoint, const char *system, const char *name,
                    struct pool *pool, struct error *error);

/* The field's bytes in a record of its tracepoint. A text comes without its terminator. */
struct bytes tracepoint_field_in(const struct tracepoint_field *field, struct bytes data);
