#include "plan/probes.h"

#include "code/arch.h"
#include "plan/data_sites.h"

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
	char symbol[MAX_OPERAND + 1];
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
	     *(next += strspn(next, " ")) && probe->plan.operand_count < MAX_PROBE_ARGUMENTS;) {
		char text[MAX_OPERAND + 1] = "";
		size_t length = strcspn(next, " [");

		if (next[length] == '[')
			length += strcspn(next + length, "]");
		length += strcspn(next + length, " ");
		memcpy(text, next, MIN(length, MAX_OPERAND));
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

static const char *patch_probe(struct draft *draft, const struct probe *probe)
{
	uint32_t at = module_offset(probe->file, probe->note.address);
	uint32_t function = (uint32_t)draft->functions.count;
	struct instruction no_op;

	if (!code_map_function_at(&draft->map, at))
		return probe->refusal;
	if (!code_map_decode(&draft->map, at, &no_op) || no_op.flow != FLOW_NOTHING)
		return "no known way leads to it";
	if (!rewriter_move(&draft->rewriter, at))
		return "jumps lead too close to it to leave room for a patch";
	draft->failed |=
		!ARRAY_PUSH(&draft->functions,
	                    (struct plan_function){ .flags = FUNCTION_IS_PROBE,
	                                            .helper = (uint32_t)draft->probes.count }) ||
		!ARRAY_PUSH(&draft->probes, probe->plan);
	rewriter_add_hook(
		&draft->rewriter,
		(struct hook_call){ at,
	                            add_site(&draft->edit, SITE_PROBE, function, SITE_KEEPS_FLAGS),
	                            .time = HOOK_AT_PROBE });
	if (probe->note.semaphore)
		draft_data_site(draft, probe->note.semaphore,
		                (struct plan_data_site){ .kind = DATA_SITE_SEMAPHORE,
		                                         .size = sizeof(uint16_t) });
	draft->planner->hooked_count++;
	return NULL;
}

void draft_probes(struct draft *draft)
{
	for (size_t i = 0; i < draft->module->probe_count; i++) {
		struct probe *probe = &draft->planner->probes.items[draft->module->first_probe + i];

		probe->refusal = patch_probe(draft, probe);
	}
}
