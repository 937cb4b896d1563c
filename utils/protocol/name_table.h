/*
 * Names that the program makes at run time, such as those of zones. The runtime puts each into a
 * table in the arena once, and later events carry its id. All threads and processes of a recording
 * share the table, so an id stays good after a fork or an exec, and whatever events are dropped.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_NAME_LENGTH = 255,
	NAME_UNIT = 32, /* bytes */
	NAME_ID_LIMIT = 1 << 17,
	NAME_INDEX_BITS = 18,
	NAME_TABLE_SIZE = (5 << 20) + (64 << 10),
};

/* What an event with this name is. */
enum name_kind {
	NAME_OF_ZONE,
	NAME_OF_MARK,
	NAME_OF_COUNTER,
	NAME_KINDS,
};

/* Only the words up to the end of the text are stored or sent. The last is padded with zeros. */
union sent_name {
	struct {
		uint64_t site; /* where a zone with a key begins in the code; else 0 */
		uint32_t key;  /* that key, unless each event has its own */
		uint32_t kind;
		char text[MAX_NAME_LENGTH + 1];
	};
	uint64_t words[2 + (MAX_NAME_LENGTH + 1) / sizeof(uint64_t)];
};

/* A name never changes once its id is in the index or in an event. Id 0 is no name. */
struct name_table {
	uint32_t units_used;
	_Alignas(128) uint32_t index[1 << NAME_INDEX_BITS]; /* the runtime's hash table of ids */
	uint64_t words[(NAME_ID_LIMIT * NAME_UNIT + sizeof(union sent_name)) / sizeof(uint64_t)];
};

_Static_assert(sizeof(struct name_table) <= NAME_TABLE_SIZE, "the table of names fits");

/* Where a name begins in `words`. Any id is safe. */
static inline size_t name_position(uint32_t id)
{
	return id % NAME_ID_LIMIT * (NAME_UNIT / sizeof(uint64_t));
}
