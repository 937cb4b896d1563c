#include "base/backlog.h"

/* An entry is the first of the items with its depth. */
void *backlog_find(const struct backlog *backlog, size_t depth)
{
	struct held *found = NULL;

	for (size_t low = backlog->first, high = backlog->items.size; low < high;) {
		size_t middle = low + (high - low) / backlog->item_size / 2 * backlog->item_size;
		struct held *held = (struct held *)(backlog->items.data + middle);

		if (held->depth < depth) {
			low = middle + backlog->item_size;
		} else {
			high = middle;
			found = held;
		}
	}
	return found && found->depth == depth ? found : NULL;
}
