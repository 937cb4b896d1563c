#include "plan/probes.h"

#include "code/operand.h"
#include "plan/spots.h"
#include "probe.h"

struct symbol_search {
	const char *name;
	uint64_t address;
	bool is_ambiguous;
};

static bool consider_symbol(void *context, const GElf_Sym *symbol, const char *name)
{
	struct symbol_search *search = context;

	if (symbol->st_shndx != SHN_UNDEF && equals(name, search->name)) {
		search->is_ambiguous |= search->address && search->address != symbol->st_value;
		search->address = symbol->st_value;
	}
	return true;
}

static bool locate_argument(const struct module_file *file, const char *text,
                            struct plan_operand *operand)
{
	char symbol[LONGEST_OPERAND + 1];
	struct symbol_search search = { .name = symbol };

	if (!parse_operand(text, operand, symbol))
		return false;
	if (!*symbol)
		return true;
	elf_file_visit_symbols(file->elf, SHT_SYMTAB, consider_symbol, &search);
	elf_file_visit_symbols(file->elf, SHT_DYNSYM, consider_symbol, &search);
	operand->offset += module_offset(file, search.address);
	operand->is_in_module = true;
	return search.address && !search.is_ambiguous;
}

/* "-4@%edi", or "8f@%rax" for a floating-point number. Old notes give no size. */
static void add_argument(struct probe *probe, const struct module_file *file, const char *text)
{
	struct plan_operand *operand = &probe->plan.operands[probe->plan.operand_count];
	char *end;
	long size = strtol(text, &end, 10);
	bool is_float = *end == 'f', has_size = end != text && end[is_float] == '@';

	size = has_size ? size : (long)sizeof(uint64_t);
	probe->formats[probe->plan.operand_count++] = has_size && is_float       ? VALUE_FLOAT
	                                              : size < 0                 ? VALUE_SIGNED
	                                              : size == sizeof(uint64_t) ? VALUE_AUTO
	                                                                         : VALUE_UNSIGNED;
	if (size >= -8 && size <= 8 &&
	    locate_argument(file, has_size ? end + is_float + 1 : text, operand))
		operand->size = (uint8_t)labs(size);
}

/* A place may have spaces in brackets. */
static void add_arguments(struct probe *probe, const struct module_file *file)
{
	for (const char *next = probe->note.arguments;
	     *(next += strspn(next, " ")) && probe->plan.operand_count < MOST_PROBE_ARGUMENTS;) {
		char text[LONGEST_OPERAND + 1] = "";
		size_t length = strcspn(next, " [");

		if (next[length] == '[')
			length += strcspn(next + length, "]");
		length += strcspn(next + length, " ");
		memcpy(text, next, MIN(length, LONGEST_OPERAND));
		add_argument(probe, file, text);
		next += length;
	}
}

static void choose_formats(struct probe *probe, const struct event_pattern *pattern)
{
	for (size_t i = 0; i < probe->plan.operand_count; i++) {
		probe->formats[i] =
			pattern->formats[i] ? pattern->formats[i] - 1 : probe->formats[i];
		probe->plan.operands[i].is_string = probe->formats[i] == VALUE_STRING;
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct probe_note *)left)->address,
	               ((const struct probe_note *)right)->address);
}

bool select_probes(struct planner *planner, struct module *module)
{
	struct filter *filter = planner->settings.filter;
	probe_note_list notes = { 0 };
	bool is_done = !filter->events.count || read_probe_notes(module->file->elf, &notes);

	ARRAY_SORT(&notes, by_address);
	module->first_probe = planner->probes.count;
	FOR_EACH(note, &notes) {
		struct probe probe = { *note, module->file,
			               .plan.number = (uint32_t)planner->probes.count,
			               .refusal = "it is in no known function" };
		bool is_selected = false;

		FOR_EACH(pattern, &filter->events) {
			if (pattern->is_in_kernel ||
			    !event_pattern_matches(pattern, note->provider, note->name))
				continue;
			if (!is_selected)
				add_arguments(&probe, module->file);
			choose_formats(&probe, pattern);
			is_selected = true;
		}
		is_done &= !is_selected || ARRAY_PUSH(&planner->probes, probe);
	}
	module->probe_count = planner->probes.count - module->first_probe;
	free(notes.items);
	return is_done;
}

static struct probe *probe_of(const struct draft *draft, size_t index)
{
	return &draft->planner->probes.items[draft->module->first_probe + index];
}

static uint32_t offset_of(const struct probe *probe)
{
	return module_offset(probe->file, probe->note.address);
}

static uint32_t take_probe_at(void *context, uint32_t address)
{
	struct draft *draft = context;

	for (size_t i = 0; i < draft->module->probe_count; i++) {
		struct probe *probe = probe_of(draft, i);

		if (offset_of(probe) != address)
			continue;
		probe->refusal = NULL;
		draft->planner->hooked_count++;
		if (probe->note.semaphore)
			draft_spot(draft, probe->note.semaphore,
			           (struct plan_spot){ .kind = SPOT_SEMAPHORE,
			                               .size = sizeof(uint16_t) });
		return (uint32_t)(draft->first_probe + i + 1);
	}
	return 0;
}

void draft_probes(struct draft *draft)
{
	draft->first_probe = draft->functions.count;
	for (size_t i = 0; i < draft->module->probe_count && !draft->failed; i++)
		draft->failed = !ARRAY_PUSH(&draft->probes, probe_of(draft, i)->plan) ||
		                !ARRAY_PUSH(&draft->functions,
		                            (struct plan_function){ .flags = FUNCTION_IS_PROBE,
		                                                    .helper = (uint32_t)i });
	draft->edit.take_probe_at = draft->probes.count && !draft->failed ? take_probe_at : NULL;
}

/* Without a function if the probe is in none. */
static struct probe_request request_for(const struct code_map *map, const struct probe *probe)
{
	struct probe_request request = { code_map_function_at(map, offset_of(probe)),
		                         .address = offset_of(probe) };

	request.first_near = request.end_near = request.function;
	if (!request.function)
		return request;
	while (request.first_near > map->functions.items &&
	       request.first_near[-1].end + PROBE_REACH > request.address)
		request.first_near--;
	while (request.end_near <= &ARRAY_LAST(&map->functions) &&
	       request.end_near->start < request.address + PROBE_REACH)
		request.end_near++;
	return request;
}

static struct symbol *symbol_of(const struct draft *draft, uint32_t offset)
{
	const struct module_file *file = draft->module->file;

	return symbol_at(&file->symbols.functions, file->elf->lowest_address + offset);
}

/* NULL between functions. */
static struct plan_function *host_of(const struct draft *draft, uint32_t offset)
{
	const struct symbol *symbol = symbol_of(draft, offset);

	return symbol ? &draft->functions
	                         .items[symbol - draft->module->file->symbols.functions.items]
	              : NULL;
}

static bool pin_landing_pads(struct code_map *map, const struct probe *probe,
                             const struct code_range *unwind)
{
	uint64_t pad = probe->note.address - MIN(probe->note.address, PROBE_REACH);

	while (unwind && (pad = next_landing_pad(probe->file->elf, unwind, pad)) &&
	       pad < probe->note.address + PROBE_REACH)
		if (!code_map_pin(map, module_offset(probe->file, pad++)))
			return false;
	return true;
}

bool watch_probes(struct draft *draft, struct code_map *map)
{
	for (size_t i = 0; i < draft->module->probe_count; i++) {
		struct probe_request request = request_for(map, probe_of(draft, i));

		for (const struct extent *near = request.first_near; near != request.end_near;
		     near++) {
			watch_probe(map, near, request.address);
			if (!pin_landing_pads(map, probe_of(draft, i),
			                      symbol_of(draft, near->start)->unwind))
				return false;
		}
	}
	return true;
}

static bool overlaps(const extent_list *ranges, uint32_t start, uint32_t end)
{
	FOR_EACH(range, ranges)
		if (range->start < end && start < range->end)
			return true;
	return false;
}

bool is_moved_for_probe(const struct draft *draft, uint32_t start, uint32_t end)
{
	return overlaps(&draft->probe_windows, start, end);
}

struct site {
	const struct draft *draft;
	extent_list patches; /* those nearby */
};

static bool is_taken(void *context, uint32_t start, uint32_t end)
{
	const struct site *site = context;
	const struct plan_function *host = host_of(site->draft, start);

	return (host && start < host->head_end) || overlaps(&site->patches, start, end) ||
	       is_moved_for_probe(site->draft, start, end);
}

static bool note_if_near(struct site *site, const struct plan_patch *patch, uint32_t address)
{
	return patch->offset - (address - 2 * PROBE_REACH) > 4 * PROBE_REACH ||
	       ARRAY_PUSH(&site->patches, (struct extent){ .start = patch->offset,
	                                                   .end = patch->offset + patch->size });
}

/* A call that has moved is no longer seen before its return address, so the runtime must be told.
 */
static void note_window(struct draft *draft, struct extent moved)
{
	if (moved.start == moved.end)
		return;
	host_of(draft, moved.start)->flags |= FUNCTION_FRAGMENT;
	draft->failed |= !ARRAY_PUSH(&draft->probe_windows, moved);
}

static void patch_one(struct draft *draft, struct patcher *patcher, size_t index,
                      struct probe_request request)
{
	struct plan_function *planned = &draft->functions.items[draft->first_probe + index];
	struct site site = { .draft = draft };
	size_t first_patch = draft->edit.patches.count;
	struct extent moved[MOST_PROBE_WINDOWS] = { 0 };

	request.is_single = draft->planner->settings.ignores_compiled_hooks;
	request.is_taken = is_taken;
	request.context = &site;
	FOR_EACH(patch, &draft->edit.patches)
		draft->failed |= !note_if_near(&site, patch, request.address);

	enum patch_result result = patch_probe(patcher, &request, moved);
	free(site.patches.items);
	if (result != PATCH_DONE)
		probe_of(draft, index)->refusal =
			result == PATCH_UNKNOWN_CODE
				? "the disassembler does not know the code around it"
				: "jumps lead too close to it to leave room for a patch";
	draft_assign_patches(draft, first_patch, draft->first_probe + index);
	planned->head_start = moved[0].start;
	planned->head_end = moved[0].end;
	for (size_t i = 0; i < COUNT_OF(moved); i++)
		note_window(draft, moved[i]);
}

static bool is_hooked(const struct draft *draft, size_t index)
{
	FOR_EACH(site, &draft->edit.sites)
		if (site->function == draft->first_probe + index)
			return true;
	return false;
}

void patch_probes(struct draft *draft, struct patcher *patcher)
{
	for (size_t i = 0; i < draft->module->probe_count && !draft->failed; i++) {
		struct probe_request request = request_for(patcher->map, probe_of(draft, i));

		if (request.function && !is_hooked(draft, i))
			patch_one(draft, patcher, i, request);
	}
}
