#include "read/merged/functions.h"

#include "format/wait.h"
#include "read/trace_private.h"

struct hasher {
	const struct trace *trace;
	struct map types; /* by address: the hash, since many types share their parts */
};

void function_merger_free(struct function_merger *merger)
{
	map_free(&merger->functions);
	map_free(&merger->tables);
	string_map_free(&merger->modules);
}

static uint64_t with_text(uint64_t hash, const char *text)
{
	size_t left = text ? strlen(text) : 0;

	hash = mixed_hash(hash, left);
	for (size_t size; (size = MIN(left, sizeof(uint64_t))); left -= size, text += size) {
		uint64_t word = 0;

		memcpy(&word, text, size);
		hash = mixed_hash(hash, word);
	}
	return hash;
}

static uint64_t hash_of_type(struct hasher *hasher, const struct value_type *type)
{
	uint64_t hash = type ? map_get(&hasher->types, (uintptr_t)type) : 1;

	if (hash)
		return hash;
	hash = with_text(mixed_hash(type->format, type->size), type->name);
	hash = mixed_hash(hash, hash_of_type(hasher, type->element));
	for (uint32_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];

		hash = mixed_hash(with_text(hash, member->name), (uint64_t)member->value);
		hash = mixed_hash(mixed_hash(hash, member->bit_size),
		                  hash_of_type(hasher, member->type));
	}
	map_set(&hasher->types, (uintptr_t)type, hash | 1);
	return hash | 1;
}

static uint64_t hash_of_signature(struct hasher *hasher, const struct signature *signature)
{
	uint64_t hash = hash_of_type(hasher, signature->result);

	for (uint32_t i = 0; i < signature->argument_count; i++) {
		const struct label *label = signature->labels ? &signature->labels[i] : NULL;

		hash = mixed_hash(hash, hash_of_type(hasher, signature->arguments[i].type));
		hash = mixed_hash(hash, signature->arguments[i].integer_number);
		if (label)
			hash = mixed_hash(with_text(with_text(hash, label->name), label->unit),
			                  label->hex_from ^ label->notation);
	}
	return hash;
}

static const struct trace_module *module_of(const struct trace *trace,
                                            const struct trace_function *function)
{
	static const struct trace_module unknown;

	return function->module < trace->modules.count ? &trace->modules.items[function->module]
	                                               : &unknown;
}

/* A function whose record is lost is like no other. */
static uint64_t hash_of_function(struct hasher *hasher, const struct trace_function *function)
{
	uint64_t hash = function->name ? with_text(0, function->name) : (uintptr_t)function;

	hash = with_text(with_text(hash, function->library), function->source);
	hash = with_text(hash, module_of(hasher->trace, function)->path);
	hash = mixed_hash(mixed_hash(hash, function->offset), function->size);
	hash = mixed_hash(mixed_hash(hash, function->flags), function->line);
	return function->signature
	               ? mixed_hash(hash, hash_of_signature(hasher, function->signature))
	               : hash;
}

/* Fills in the hash of each function, and returns that of the whole table. */
static uint64_t hash_table(const struct trace *trace, uint64_t *hashes)
{
	struct hasher hasher = { .trace = trace };
	uint64_t hash = 0;

	for (size_t id = 1; id < trace->functions.count; id++) {
		const struct trace_function *function = &trace->functions.items[id];

		hashes[id] = hash_of_function(&hasher, function);
		hash = mixed_hash(mixed_hash(hash, hashes[id]), function->module);
		hash = mixed_hash(mixed_hash(hash, function->unhooked_at), function->uncounted_at);
	}
	map_free(&hasher.types);
	return hash;
}

static bool add_function(struct function_merger *merger, struct trace *merged,
                         const struct trace *trace, struct trace_function function)
{
	const struct trace_module *module = module_of(trace, &function);
	uint64_t known = module->path ? string_map_get(&merger->modules, module->path) : 0;

	if (module->path && !known &&
	    !(ARRAY_PUSH(&merged->modules, *module) &&
	      string_map_set(&merger->modules, module->path, known = merged->modules.count)))
		return false;
	function.module = (uint32_t)known - 1;
	function.unhooked_at = function.uncounted_at = function.was_counted = 0;
	return ARRAY_PUSH(&merged->functions, function);
}

static void borrow_table(struct trace_member *member, const struct trace_member *lender)
{
	struct trace *trace = member->trace;

	free(trace->functions.items);
	pool_free(&trace->function_names);
	trace->functions = lender->trace->functions;
	trace->borrows_functions = true;
	member->functions = lender->functions;
}

bool merge_functions(struct function_merger *merger, struct trace *merged)
{
	struct trace_member *member = &ARRAY_LAST(&merged->members);
	const trace_function_list *functions = &member->trace->functions;
	AUTO_FREE uint64_t *hashes = calloc(functions->count, sizeof(*hashes));

	if (!hashes)
		return false;

	uint64_t table = hash_table(member->trace, hashes), first = map_get(&merger->tables, table);
	if (first) {
		borrow_table(member, &merged->members.items[first - 1]);
		return true;
	}

	uint32_t *ids = pool_alloc(&merged->pool, functions->count * sizeof(*ids));
	for (size_t id = 1; ids && id < functions->count; id++) {
		if ((ids[id] = (uint32_t)map_get(&merger->functions, hashes[id])))
			continue;
		ids[id] = (uint32_t)merged->functions.count;
		if (!add_function(merger, merged, member->trace, functions->items[id]) ||
		    !map_set(&merger->functions, hashes[id], ids[id]))
			return false;
	}
	member->functions = ids;
	return ids && map_set(&merger->tables, table, merged->members.count);
}
