/*
 * Whether a call is long enough to keep shows only when it ends. So its entry waits in a backlog
 * until then, or until one of its callees is kept. The instants inside the call wait behind it.
 *
 * A backlog serves one stack, and all zero is an empty one. Its items are in the order in which
 * they happened, so their depths never fall.
 */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

/* The first member of an item. All items of a backlog have the same type. */
struct held {
	uint32_t depth; /* of the call that it is kept or dropped with */
	uint32_t values_size;
	size_t values_at;
};

struct backlog {
	struct buffer items, values;
	size_t item_size;
	size_t first; /* the offset of the oldest item that has not been released */
};

static inline void backlog_free(struct backlog *backlog)
{
	buffer_free(&backlog->items);
	buffer_free(&backlog->values);
}

static inline bool backlog_is_empty(const struct backlog *backlog)
{
	return backlog->first == backlog->items.size;
}

/* The backlog must not be empty. */
static inline const struct held *backlog_newest(const struct backlog *backlog)
{
	return (const struct held *)(backlog->items.data + backlog->items.size -
	                             backlog->item_size);
}

/* Copies the values. Returns the item for the caller to fill in, or NULL when memory runs out. */
static inline void *backlog_hold(struct backlog *backlog, size_t item_size, size_t depth,
                                 struct bytes values)
{
	size_t size = bytes_left(&values);

	if (UNLIKELY(!buffer_reserve(&backlog->items, item_size) ||
	             (size && !buffer_reserve(&backlog->values, size))))
		return NULL;

	struct held *held = (struct held *)(backlog->items.data + backlog->items.size);
	*held = (struct held){ (uint32_t)depth, (uint32_t)size, backlog->values.size };
	backlog->item_size = item_size;
	backlog->items.size += item_size;
	buffer_put(&backlog->values, values.next, size);
	return held;
}

/* Forgets the calls at this depth and deeper, with their instants. */
static inline void backlog_drop(struct backlog *backlog, size_t depth)
{
	while (!backlog_is_empty(backlog) && backlog_newest(backlog)->depth >= depth) {
		backlog->values.size = backlog_newest(backlog)->values_at;
		backlog->items.size -= backlog->item_size;
	}
	if (UNLIKELY(backlog->first) && backlog_is_empty(backlog))
		backlog->first = backlog->items.size = backlog->values.size = 0;
}

/*
 * Takes out the oldest item, if its depth is less than `depth`; else returns NULL. The item and its
 * values stay valid until the next one is held.
 */
static inline void *backlog_release(struct backlog *backlog, size_t depth, struct bytes *values)
{
	if (backlog_is_empty(backlog))
		return NULL;

	struct held *held = (struct held *)(backlog->items.data + backlog->first);
	if (held->depth >= depth)
		return NULL;
	*values = held->values_size
	                  ? bytes_of(backlog->values.data + held->values_at, held->values_size)
	                  : (struct bytes){ 0 };
	backlog->first += backlog->item_size;
	if (backlog_is_empty(backlog))
		backlog->first = backlog->items.size = backlog->values.size = 0;
	return held;
}

/* The entry of the call at this depth, or NULL if that is not held. */
void *backlog_find(const struct backlog *backlog, size_t depth);
