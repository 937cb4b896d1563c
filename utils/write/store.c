#include "write/store.h"

#include "format/block.h"
#include "write/store/kinds.h"

void store_free(struct store *store)
{
	if (store)
		store->operations->free(store);
}

int store_append(struct store *store, enum destination destination,
                 const struct block_header *block, struct error *error)
{
	return store->operations->append(store, destination, block, error);
}

int store_tend(struct store *store, struct error *error)
{
	return store->operations->tend ? store->operations->tend(store, error) : 0;
}

int store_hold(struct store *store, bool is_holding, struct error *error)
{
	return store->operations->hold ? store->operations->hold(store, is_holding, error) : 0;
}

int store_place(struct store *store, const struct block_header *chunk, bool may_open,
                int *descriptor, struct error *error)
{
	return store->operations->place
	               ? store->operations->place(store, chunk, may_open, descriptor, error)
	               : store_append(store, TO_CALLS, chunk, error);
}

void store_end_task(struct store *store, uint32_t task)
{
	if (store->operations->end_task)
		store->operations->end_task(store, task);
}

int store_finish(struct store *store, struct error *error)
{
	return store->operations->finish ? store->operations->finish(store, error) : 0;
}

const struct block_header *drop_note(struct drop_note *note, uint64_t from, uint64_t to,
                                     const char *reason)
{
	uint8_t *text = store_varint(store_varint(note->body, from), to);
	size_t length = strnlen(reason, (size_t)(note->body + sizeof(note->body) - text) - 1);

	memcpy(text, reason, length);
	text[length] = '\0';
	note->header = (struct block_header){ .kind = BLOCK_DROPPED };
	block_seal(&note->header, note->body, (size_t)(text + length + 1 - note->body));
	return &note->header;
}
