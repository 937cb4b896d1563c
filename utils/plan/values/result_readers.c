#include "plan/values/result_readers.h"

#include "code/arch.h"
#include "scan.h"
#include "symbols/debug_info.h"

enum {
	MAX_CALLS_EXAMINED = 256
};

struct direct_call {
	uint32_t target, end;
	bool is_jump;
};

void result_readers_free(struct result_readers *readers)
{
	free(readers->calls.items);
}

static int by_target(const void *left, const void *right)
{
	const struct direct_call *one = left, *other = right;

	return one->target != other->target ? COMPARE(one->target, other->target)
	                                    : COMPARE(one->end, other->end);
}

static bool list_calls(struct result_readers *readers, struct module_file *file)
{
	readers->file = NULL;
	readers->calls.count = 0;
	FOR_EACH(segment, &file->elf->segments) {
		struct code code = module_code(file, segment);

		FOR_EACH_REFERENCE(reference, &code, REFERENCE_CALL | REFERENCE_JUMP) {
			struct direct_call call = { reference.target, reference.end,
				                    reference.kind == REFERENCE_JUMP };

			if (call.target < code.end && !ARRAY_PUSH(&readers->calls, call))
				return false;
		}
	}
	ARRAY_SORT(&readers->calls, by_target);
	readers->file = file;
	return true;
}

static size_t first_call_of(const struct result_readers *readers, uint32_t target)
{
	size_t low = 0;

	for (size_t high = readers->calls.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (readers->calls.items[middle].target < target)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_reader(struct result_readers *readers, uint64_t address, unsigned *budget);

static bool passes_result_on(struct result_readers *readers, uint64_t site, uint64_t callee,
                             unsigned *budget)
{
	const struct symbol *caller = symbol_at(&readers->file->symbols.functions, site);
	Dwarf_Die function, type;

	return caller && caller->address != callee &&
	       debug_info_function(readers->file->debug_info, caller->address, &function) &&
	       die_type(&function, &type) &&
	       ((die_flag(&function, DW_AT_external) && !strchr(caller->name, '.')) ||
	        has_reader(readers, caller->address, budget));
}

static bool has_reader(struct result_readers *readers, uint64_t address, unsigned *budget)
{
	const struct module_file *file = readers->file;
	uint32_t target = module_offset(file, address);
	size_t first = first_call_of(readers, target), i = first;

	for (; i < readers->calls.count && readers->calls.items[i].target == target; i++) {
		const struct direct_call *call = &readers->calls.items[i];
		uint64_t site = file->elf->lowest_address + call->end - 1;
		struct code code = module_code(file, elf_file_segment_at(file->elf, site));

		if (*budget == 0)
			return false;
		--*budget;

		enum result_use use =
			call->is_jump ? RESULT_RETURNED : result_use_at(&code, call->end);
		if (use == RESULT_READ ||
		    (use == RESULT_RETURNED && passes_result_on(readers, site, address, budget)))
			return true;
	}
	return i == first;
}

bool is_result_read(struct result_readers *readers, struct module_file *file, uint64_t address)
{
	unsigned budget = MAX_CALLS_EXAMINED;

	return module_debug_info(file) && (readers->file == file || list_calls(readers, file)) &&
	       has_reader(readers, address, &budget);
}
