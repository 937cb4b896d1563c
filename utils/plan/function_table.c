#include "plan/function_table.h"

bool function_table_reserve(struct function_table *table, size_t room)
{
	size_t wanted = MAX(table->count, 1) + room;

	if (wanted > table->capacity && (table->is_pinned || !ARRAY_RESERVE(table, wanted)))
		return false;
	/* An empty stack has function 0 at its top, even before there is any other. */
	if (!table->count)
		table->items[0] = (struct traced_function){ 0 };
	return true;
}

bool function_table_add(struct function_table *table, const struct traced_function *function)
{
	size_t id = MAX(table->count, 1);

	if (!function_table_reserve(table, 1))
		return false;
	table->items[id] = *function;
	table->count = id + 1;
	return true;
}

bool function_table_pin(struct function_table *table, size_t room)
{
	table->is_pinned = function_table_reserve(table, room);
	return table->is_pinned;
}

void function_table_unpin(struct function_table *table)
{
	table->is_pinned = false;
}
