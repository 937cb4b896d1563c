/* Finds the function that the address in a record stands for, when that address is first met. */
#include <inttypes.h>

#include "read/uftrace/data.h"

static const struct callee unknown_callee = { .payload_lengths = { NO_LENGTH, NO_LENGTH } };

static uint32_t add_unlisted_function(struct uftrace_data *data, uint64_t key)
{
	struct pool *pool = &data->trace->pool;
	struct trace_function function = { .module = MAX_MODULES, .offset = key & ~EVENT_KEY };

	if (!(key & EVENT_KEY)) {
		function.name = pool_printf(pool, "<%" PRIx64 ">", key);
		return add_function(data, function);
	}
	function.kind = KIND_EVENT;
	function.signature = event_signature(pool, function.offset);
	function.name = built_in_event_name(function.offset);
	if (!function.name)
		function.name =
			(const char *)(uintptr_t)map_get(&data->event_names, function.offset);
	if (!function.name)
		function.name = pool_printf(pool, "event:%" PRIu64, function.offset);
	return add_function(data, function);
}

static bool is_exec(const char *name)
{
	static const char *const names[] = { "execl",  "execle",  "execlp",  "execv",   "execve",
		                             "execvp", "execvpe", "fexecve", "execveat" };

	return is_one_of(name, names, COUNT_OF(names));
}

static const struct callee *make_callee(struct uftrace_data *data, struct symbol_file *file,
                                        const struct listed_symbol *symbol, uint64_t key)
{
	struct callee *callee = pool_alloc(&data->trace->pool, sizeof(*callee));

	if (!callee)
		return NULL;
	*callee = unknown_callee;
	if (!symbol) {
		if (file)
			file->lacks_names = true;
		callee->function = add_unlisted_function(data, key);
		return callee;
	}
	callee->function = symbol->function;
	callee->is_exec = is_exec(symbol->name);
	if (data->has_values && !find_signature(data, file, symbol, &callee->signature))
		return NULL;
	data->trace->functions.items[symbol->function].signature = callee->signature;
	for (int is_result = 0; is_result < 2; is_result++)
		callee->payload_lengths[is_result] =
			fixed_payload_length(callee->signature, is_result);
	return callee;
}

const struct callee *find_callee(struct uftrace_data *data, const struct session *session,
                                 uint64_t key, uint64_t time)
{
	struct symbol_file *file;
	const struct listed_symbol *symbol = find_symbol(session, key, time, &file);

	if (symbol && !symbol->function)
		symbol = NULL;

	uint64_t identity = symbol ? EVENT_KEY >> 1 | symbol->function : key;
	pthread_mutex_lock(&data->lock);

	const struct callee *callee =
		(const struct callee *)(uintptr_t)map_get(&data->callees, identity);
	if (!callee &&
	    (data->is_loaded || (!symbol && data->trace->functions.count >= MAX_FUNCTIONS)))
		callee = &unknown_callee;
	else if (!callee && (callee = make_callee(data, file, symbol, key)) &&
	         !map_set(&data->callees, identity, (uintptr_t)callee))
		callee = NULL;
	pthread_mutex_unlock(&data->lock);
	return callee;
}
