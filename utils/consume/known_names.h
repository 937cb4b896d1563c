/*
 * What the ids of the runtime's names stand for: see protocol/name_table.h. All consumers share the
 * entries. An entry is filled at the first event with its id, and does not change after that.
 */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "protocol/name_table.h"

struct known_name {
	uint64_t site;
	uint32_t key;
	uint32_t meaning; /* the pseudo function above the lowest byte, which has the name's kind */
};

struct known_names {
	const struct name_table *table; /* in the arena */
	struct known_name *entries;     /* NAME_ID_LIMIT of them */
};

/* False when memory runs out. */
static inline bool known_names_init(struct known_names *names, const struct name_table *table)
{
	*names = (struct known_names){ table, calloc(NAME_ID_LIMIT, sizeof(struct known_name)) };
	return names->entries;
}

static inline struct known_name make_known_name(const union sent_name *sent, uint32_t function)
{
	return (struct known_name){ sent->site, sent->key, function << 8 | sent->kind };
}

static inline uint32_t function_named(struct known_name name)
{
	return name.meaning >> 8;
}

static inline enum name_kind kind_named(struct known_name name)
{
	return (uint8_t)name.meaning;
}

/* Its function is 0 if the id is new. */
static inline struct known_name recall_name(const struct known_names *names, uint32_t id)
{
	const struct known_name *entry = &names->entries[id];
	uint32_t meaning = __atomic_load_n(&entry->meaning, __ATOMIC_ACQUIRE);

	return (struct known_name){ __atomic_load_n(&entry->site, __ATOMIC_RELAXED),
		                    __atomic_load_n(&entry->key, __ATOMIC_RELAXED), meaning };
}

static inline void remember_name(struct known_names *names, uint32_t id, struct known_name name)
{
	struct known_name *entry = &names->entries[id];

	__atomic_store_n(&entry->site, name.site, __ATOMIC_RELAXED);
	__atomic_store_n(&entry->key, name.key, __ATOMIC_RELAXED);
	__atomic_store_n(&entry->meaning, name.meaning, __ATOMIC_RELEASE);
}
