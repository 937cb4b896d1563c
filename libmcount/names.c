/*
 * The table takes no lock, since a signal handler or another process may add a name at any moment,
 * or die halfway. A name is written first, and then its id is swapped into the index.
 */
#include "names.h"

#include "capture.h"
#include "emit.h"

enum {
	MAX_PROBES = 32,
	FIRST_TEXT_WORD = offsetof(union sent_name, text) / sizeof(uint64_t),
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

void name_set_text(struct name *name, const char *text)
{
	uint64_t *next = name->sent.words + FIRST_TEXT_WORD, word = 0;
	uint64_t hash =
		mix(mix(0, name->sent.site), (uint64_t)name->sent.kind << 32 | name->sent.key);
	uint8_t byte;

	for (size_t at = 0; text && at < MAX_NAME_LENGTH && (byte = (uint8_t)text[at]); at++) {
		word |= (uint64_t)byte << at % 8 * 8;
		if (at % 8 == 7) {
			hash = mix(hash, *next++ = word);
			word = 0;
		}
	}
	name->hash = mix(hash, *next++ = word);
	name->word_count = (size_t)(next - name->sent.words);
}

static bool is_stored_as(const struct name_table *table, uint32_t id, const struct name *name)
{
	const uint64_t *stored = table->words + name_position(id);

	for (size_t i = 0; i < name->word_count; i++)
		if (stored[i] != name->sent.words[i])
			return false;
	return true;
}

/* Returns its id, or 0 if the table is full. */
static uint32_t store(struct name_table *table, const struct name *name)
{
	size_t size = name->word_count * sizeof(uint64_t);
	uint32_t units = (uint32_t)((size + NAME_UNIT - 1) / NAME_UNIT);

	if (LOAD(table->units_used) >= NAME_ID_LIMIT)
		return 0;

	uint32_t id = 1 + __atomic_fetch_add(&table->units_used, units, __ATOMIC_RELAXED);
	if (!id || id >= NAME_ID_LIMIT)
		return 0;
	memcpy(table->words + name_position(id), name->sent.words, size);
	return id;
}

/* 0 if there is no room for it. */
static uint32_t id_of(const struct name *name)
{
	struct name_table *table = LOAD(session.names);
	uint64_t first = name->hash >> (64 - NAME_INDEX_BITS);
	uint32_t own = 0;

	for (uint64_t at = first; table && at < first + MAX_PROBES; at++) {
		uint32_t *place = &table->index[at % (1 << NAME_INDEX_BITS)];

		if (!LOAD(*place)) {
			own = own ? own : store(table, name);
			if (!own || SWAP_IF(*place, 0, own))
				return own;
		}

		uint32_t id = LOAD(*place) % NAME_ID_LIMIT;
		if (is_stored_as(table, id, name))
			return id;
	}
	return own;
}

/* With the value, and so many words of the name. */
static void emit_in_full(const struct name *name, size_t word_count, uintptr_t sp, uint32_t tag,
                         uint64_t value)
{
	struct ring_event events[1 + ring_values_slots(1 + word_count)];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;

	words[0] = value;
	if (word_count)
		memcpy(words + 1, name->sent.words, word_count * sizeof(uint64_t));
	emit_values(events, sp, tag, words + 1 + word_count);
}

void emit_named(const struct name *name, uintptr_t sp, uint32_t flags, uint64_t value)
{
	uint32_t id = id_of(name), tag = note_tag(NOTE_NAMED + id) | flags;

	if (id && !value)
		emit_one(sp, tag);
	else
		emit_in_full(name, id ? 0 : name->word_count, sp, tag, value);
}
