#include "write/store.h"

#include <libgen.h>

#include "format/block.h"
#include "write/store/kinds.h"
#include "write/store/rotation.h"

/* A snapshot is too late a time to find out. */
static int check_can_create(const char *path, struct error *error)
{
	AUTO_FREE char *copy = strdup(path);

	if (!copy)
		return fail_memory(error);
	if (access(dirname(copy), W_OK | X_OK) < 0 && access(path, W_OK | X_OK) < 0)
		return fail_errno(error, "cannot create the trace %s (-d names another place)",
		                  path);
	return 0;
}

int store_check(const struct store_settings *settings, struct error *error)
{
	if (settings->host)
		return 0;
	if (settings->flight_size && check_can_create(settings->directory, error) < 0)
		return -1;
	return rotation_check(settings->directory, error);
}

struct store *store_open(const struct store_settings *settings, struct error *error)
{
	struct store *store = (settings->host ? sender_open : disk_store_open)(settings, error);

	return store && settings->flight_size
	               ? flight_store_open(store, settings->flight_size, error)
	               : store;
}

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
