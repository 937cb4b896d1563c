/* Making the map of a module's code, with all that its file tells of where control may go. */
#include "plan/allocator_sites.h"
#include "plan/late_exits.h"
#include "plan/selection.h"
#include "plan/wait_sites.h"
#include "scan.h"
#include "symbols/symbol_name.h"

enum {
	MAX_TABLE = 1 << 18,
	RSEQ_DESCRIPTOR_SIZE = 32,
};

bool draft_silences(const struct draft *draft, const struct choice *choice)
{
	return choice && choice->hooking == HOOKING_COMPILED && choice->hook_call &&
	       !draft->has_foreign_hook;
}

static bool silence_calls(struct draft *draft, struct code *code)
{
	uint8_t *copy = NULL;

	for (size_t i = 0; draft->module->choices && i < draft->local_count; i++) {
		const struct choice *choice = &draft->module->choices[i];

		if (!draft_silences(draft, choice) || choice->hook_call < code->start ||
		    choice->hook_call >= code->end)
			continue;
		if (!copy) {
			if (!ARRAY_PUSH(&draft->code_copies, NULL) ||
			    !(copy = ARRAY_LAST(&draft->code_copies) =
			              malloc(code->end - code->start)))
				return false;
			code->bytes = memcpy(copy, code->bytes, code->end - code->start);
		}
		silence_call(copy + (choice->hook_call - code->start));
	}
	return true;
}

static bool is_patched(const struct code_map *map, uint32_t at)
{
	return (code_map_marks_at(map, at) & (MARK_MOVED | MARK_FREE)) == MARK_MOVED;
}

/* The no-ops stay in while the other patches are out. Those hold the bytes that they cover. */
void draft_silenced_calls(struct draft *draft)
{
	const struct code_map *map = &draft->map;
	struct instruction no_op;

	FOR_EACH(function, &map->functions) {
		const struct choice *choice = draft_choice_of(draft, function);

		if (!draft_silences(draft, choice) ||
		    !decode(code_map_segment_at(map, choice->hook_call), choice->hook_call, &no_op))
			continue;
		for (uint32_t start = no_op.address, end; start < end_of(&no_op); start = end + 1) {
			for (end = start; end < end_of(&no_op) && !is_patched(map, end);)
				end++;
			if (start < end)
				add_patch(&draft->edit, start,
				          no_op.bytes + (start - no_op.address), end - start, 0);
		}
	}
}

static bool list_code(struct draft *draft)
{
	const struct module_file *file = draft->module->file;
	struct code_map *map = &draft->map;

	FOR_EACH(segment, &file->elf->segments) {
		struct code code = module_code(file, segment);

		if (code.start != code.end &&
		    (!map->segments.count || code.start >= ARRAY_LAST(&map->segments).end) &&
		    !(silence_calls(draft, &code) && ARRAY_PUSH(&map->segments, code)))
			return false;
	}
	if (!ARRAY_EXTEND(&map->functions, draft->local_count))
		return false;
	for (size_t i = 0; i < draft->local_count; i++) {
		const struct symbol *symbol = &file->symbols.functions.items[i];
		uint32_t start = module_offset(file, symbol->address);
		uint32_t room = MAX(code_map_segment_at(map, start)->end, start) - start;

		map->functions.items[i] =
			(struct extent){ start, start + (uint32_t)MIN(symbol->size, room),
			                 .is_fragment = symbol->flags & SYMBOL_FRAGMENT,
			                 .is_unnamed = symbol->flags & SYMBOL_UNNAMED };
	}
	map->absolute_base = file->elf->header.e_type == ET_EXEC ? file->elf->lowest_address : 0;
	return true;
}

static void pin_landing_pad(void *context, uint64_t address)
{
	struct draft *draft = context;

	code_map_pin(&draft->map, address - draft->module->file->elf->lowest_address);
}

/* The code that names the table which holds `place`; a whole function, if one does. Or NULL. */
static struct extent *reader_of_table(const struct code_map *map, uint64_t place)
{
	const struct mention *mentions = map->mentions.items;
	size_t end = PARTITION_POINT(table, &map->mentions, table->target <= place);
	struct extent *reader = NULL;

	for (size_t i = end; i-- > 0 && mentions[i].target == mentions[end - 1].target &&
	                     (!reader || reader->is_fragment);)
		reader = code_map_function_at(map, mentions[i].source);
	return reader;
}

/* Only a table of labels may tell whose a split-off part is. The mentions are sorted. */
static void pin_pointer(struct draft *draft, uint64_t place, uint64_t address)
{
	struct code_map *map = &draft->map;
	uint64_t base = draft->module->file->elf->lowest_address;

	if (!code_map_holds(map, address - base))
		return;

	const struct extent *part = code_map_function_at(map, (uint32_t)(address - base));
	code_map_pin_label(map, address - base,
	                   part && part->is_fragment ? reader_of_table(map, place - base) : NULL);
}

static bool pin_relocated(void *context, const GElf_Rela *relocation, const GElf_Sym *symbol,
                          const char *name)
{
	struct draft *draft = context;
	uint32_t place = module_offset(draft->module->file, relocation->r_offset);

	(void)name;
	/* The loader changes such code in place, and would not change a copy. */
	if (code_map_holds(&draft->map, place))
		code_map_fix(&draft->map, code_map_start_around(&draft->map, place),
		             place + sizeof(uint32_t));
	pin_pointer(draft, relocation->r_offset, symbol->st_value + (uint64_t)relocation->r_addend);
	return true;
}

static bool pin_exported(void *context, const GElf_Sym *symbol, const char *name)
{
	return pin_relocated(context, &(GElf_Rela){ 0 }, symbol, name);
}

/* Addresses of labels: in a switch's table, or in an interpreter's. */
static void pin_pointers(struct draft *draft)
{
	const struct elf_file *elf = draft->module->file->elf;

	FOR_EACH(segment, &elf->segments) {
		struct bytes data = elf_file_bytes_at(elf, segment->p_vaddr);
		const uint8_t *first = data.next;

		if (elf->header.e_type != ET_EXEC && !(segment->p_flags & PF_W))
			continue;
		bytes_take(&data, -segment->p_vaddr % sizeof(uint64_t));
		for (const uint8_t *next = data.next; data.end - next >= 8; next += 8) {
			uint64_t word;

			memcpy(&word, next, sizeof(word));
			if (code_map_holds(&draft->map, word - elf->lowest_address))
				pin_pointer(draft, segment->p_vaddr + (uint64_t)(next - first),
				            word);
		}
	}
	elf_file_visit_relocations(elf, pin_relocated, draft);
	elf_file_visit_symbols(elf, SHT_DYNSYM, pin_exported, draft);
}

static bool is_label_of(const struct code_map *map, const struct extent *jumper, uint32_t address)
{
	return jumper->has_indirect_jump && code_map_function_at(map, address) == jumper &&
	       (code_map_marks_at(map, address) & MARK_START);
}

static void pin_table(struct draft *draft, const struct mention *table, size_t limit)
{
	const struct elf_file *elf = draft->module->file->elf;
	struct code_map *map = &draft->map;
	struct extent *jumper = code_map_function_at(map, table->source);
	struct bytes data = elf_file_bytes_at(elf, elf->lowest_address + table->target);
	size_t size = table->use == OPERAND_CONSTANT ? sizeof(uint64_t) : sizeof(int32_t);

	for (size_t done = 0; bytes_left(&data) >= size; done += size) {
		uint64_t entry = bytes_fixed(&data, size);
		uint64_t target = size == sizeof(int32_t) ? (uint32_t)(table->target + entry)
		                                          : entry - elf->lowest_address;

		/* A case that cannot happen may have the very end of the code as its label. */
		if (!code_map_holds(map, target) && target != map->end)
			break;
		/* The next address may be a biased one of other data, and lie inside the table. */
		if (done + size > limit && !is_label_of(map, jumper, (uint32_t)target))
			break;
		code_map_pin_label(map, target, jumper->has_indirect_jump ? jumper : NULL);
		if (draft->counts_lines && jumper->has_indirect_jump)
			draft->failed |= !ARRAY_PUSH(
				&draft->table_entries,
				(struct table_entry){ table->source, (uint32_t)target });
	}
}

static int by_target(const void *left, const void *right)
{
	return COMPARE(((const struct mention *)left)->target,
	               ((const struct mention *)right)->target);
}

/* Whatever data the code takes the address of may be a jump table, up to the next such address. */
static void pin_tables(struct draft *draft)
{
	struct code_map *map = &draft->map;

	if (!map->mentions.count)
		return;

	const struct mention *next = map->mentions.items, *end = next + map->mentions.count;
	FOR_EACH(table, &map->mentions) {
		while (next < end && next->target <= table->target)
			next++;
		if (table->use == OPERAND_DATA || code_map_function_at(map, table->target))
			continue;
		/* Of those that name the same address, the last will do, or one that jumps. */
		if (table + 1 == next ||
		    code_map_function_at(map, table->source)->has_indirect_jump)
			pin_table(draft, table,
			          next < end ? MIN(next->target - table->target, MAX_TABLE)
			                     : MAX_TABLE);
	}
}

struct sequence_search {
	struct draft *draft;
	GElf_Shdr section;
};

static void fix_sequence(struct draft *draft, uint64_t descriptor, uint64_t start)
{
	const struct elf_file *elf = draft->module->file->elf;
	struct bytes data = elf_file_bytes_at(elf, descriptor + 2 * sizeof(uint64_t));

	start -= elf->lowest_address;
	if (code_map_holds(&draft->map, start))
		code_map_fix(&draft->map, (uint32_t)start,
		             (uint32_t)(start + bytes_fixed(&data, sizeof(uint64_t))));
}

static bool fix_relocated_sequence(void *context, const GElf_Rela *relocation,
                                   const GElf_Sym *symbol, const char *name)
{
	const struct sequence_search *search = context;
	uint64_t offset = relocation->r_offset - search->section.sh_addr;

	(void)name;
	if (offset < search->section.sh_size && offset % RSEQ_DESCRIPTOR_SIZE == sizeof(uint64_t))
		fix_sequence(search->draft, relocation->r_offset - sizeof(uint64_t),
		             symbol->st_value + (uint64_t)relocation->r_addend);
	return true;
}

/* The kernel restarts the program's own restartable sequences only where they lie. */
static void fix_restartable_sequences(struct draft *draft)
{
	const struct elf_file *elf = draft->module->file->elf;
	struct sequence_search search = { .draft = draft };

	if (!elf_file_section(elf, "__rseq_cs", &search.section))
		return;
	for (uint64_t offset = 0; offset < search.section.sh_size; offset += RSEQ_DESCRIPTOR_SIZE) {
		uint64_t descriptor = search.section.sh_addr + offset;
		struct bytes data = elf_file_bytes_at(elf, descriptor + sizeof(uint64_t));

		if (!bytes_left(&data))
			break;
		fix_sequence(draft, descriptor, bytes_fixed(&data, sizeof(uint64_t)));
	}
	elf_file_visit_relocations(elf, fix_relocated_sequence, &search);
}

/* The toolchain adds these functions, often without unwind rules. atexit() is linked in statically.
 */
static bool is_from_toolchain(const char *name)
{
	return is_startup_code(name) || equals(name, "atexit");
}

/* Whether the module was built without unwind rules, so that their lack tells nothing. */
static bool lacks_unwind_rules(const struct draft *draft)
{
	int64_t balance = 0;

	FOR_EACH(function, &draft->map.functions) {
		const struct symbol *symbol = draft_symbol_of(draft, function);

		if (equals(symbol->name, "main"))
			return !symbol->unwind;
		if (!is_from_toolchain(symbol->name))
			balance += symbol->unwind ? (int64_t)symbol->size : -(int64_t)symbol->size;
	}
	return balance < 0;
}

/*
 * Assembly without unwind rules may be anything: V8 copies its builtins elsewhere to run them. It
 * counts as ordinary code only if ordinary code calls it, or jumps to its start.
 */
static void freeze_strange_code(struct draft *draft)
{
	struct code_map *map = &draft->map;
	AUTO_FREE bool *is_trusted = calloc(map->functions.count + 1, sizeof(bool));
	AUTO_FREE uint32_t *pending = calloc(map->functions.count + 1, sizeof(uint32_t));
	size_t count = 0;

	draft->failed |= !is_trusted || !pending;
	if (draft->failed || lacks_unwind_rules(draft))
		return;
	FOR_EACH(function, &map->functions) {
		const struct symbol *symbol = draft_symbol_of(draft, function);
		const struct choice *choice = draft_choice_of(draft, function);

		if (symbol->unwind || (choice && choice->hook_call) ||
		    is_from_toolchain(symbol->name))
			is_trusted[pending[count++] = draft_index_of(draft, function)] = true;
	}
	for (size_t next = 0; next < count && count < map->functions.count; next++) {
		FOR_EACH_TRANSFER(transfer, map, &map->functions.items[pending[next]])
		{
			const struct extent *callee =
				transfer->flow <= FLOW_BRANCH
					? code_map_function_at(map, transfer->target)
					: NULL;

			if (callee && (callee->start == transfer->target || callee->is_fragment) &&
			    !is_trusted[draft_index_of(draft, callee)])
				is_trusted[pending[count++] = draft_index_of(draft, callee)] = true;
		}
	}
	FOR_EACH(function, &map->functions)
		if (!is_trusted[draft_index_of(draft, function)])
			code_map_freeze(map, function);
}

static void freeze_what_is_no_function(struct draft *draft)
{
	struct code_map *map = &draft->map;

	FOR_EACH(function, &map->functions) {
		const struct symbol *symbol = draft_symbol_of(draft, function);

		/* A signal handler may compare addresses in it with where the signal arrived. */
		bool is_compared = function->is_watched && !function->has_indirect_jump;
		if (is_compared || is_thunk(map, function) ||
		    (symbol->unwind && symbol->unwind->is_signal_frame))
			code_map_freeze(map, function);
	}
}

static bool has_watched_system_call(const struct code_map *map, const struct extent *function)
{
	struct code code = code_with_system_calls(map, function);
	uint32_t at = code.start;

	return next_spawn_number(&code, &at);
}

/* The few functions with roles are ordinary compiled code, which only their own branches lead into.
 */
static bool is_worth_a_sweep(const struct draft *draft, const struct extent *function)
{
	const struct module_file *file = draft->module->file;

	FOR_EACH(landmark, &file->landmarks)
		if (module_offset(file, landmark->address) == function->start)
			return true;
	return has_watched_system_call(&draft->map, function);
}

bool draft_map(struct draft *draft)
{
	struct code_map *map = &draft->map;
	bool may_be_any_code = draft->is_mapped_whole || draft->late_exports.count;

	draft->failed |= !list_code(draft) || (map->segments.count && !code_map_begin(map));
	if (draft->failed || !map->segments.count)
		return false;
	if (draft->is_mapped_whole)
		code_map_sweep_all(map);
	FOR_EACH(function, &map->functions)
		if (!function->is_swept && is_worth_a_sweep(draft, function))
			code_map_sweep(map, function);
	sweep_for_late_exits(draft);
	sweep_for_waits(draft);
	may_be_any_code |= sweep_for_allocators(draft);
	FOR_EACH(function, &map->functions) {
		const struct code_range *unwind = draft_symbol_of(draft, function)->unwind;

		if (function->is_swept && unwind)
			visit_landing_pads(draft->module->file->elf, unwind, pin_landing_pad,
			                   draft);
	}
	if (may_be_any_code) {
		code_map_scan_gaps(map);
		ARRAY_SORT(&map->mentions, by_target);
		pin_pointers(draft);
		pin_tables(draft);
	}
	code_map_end(map);
	if (may_be_any_code) {
		freeze_strange_code(draft);
		freeze_what_is_no_function(draft);
		fix_restartable_sequences(draft);
	}
	return !draft->failed && !map->failed;
}
