#include "plan/data_sites.h"

#include "plan/python_sites.h"
#include "symbols/demangle.h"

#define MARKS_SECTION "tracery_marks"
#define SWITCHES_SECTION "tracery_switches"

bool has_toggles(const struct module_file *file)
{
	return elf_file_section(file->elf, SWITCHES_SECTION, &(GElf_Shdr){ 0 });
}

bool has_marks(const struct module_file *file)
{
	return elf_file_section(file->elf, MARKS_SECTION, &(GElf_Shdr){ 0 }) || has_toggles(file);
}

bool draft_data_site(struct draft *draft, uint64_t address, struct plan_data_site data_site)
{
	const struct module_file *file = draft->module->file;
	bool is_written = data_site.kind != DATA_SITE_VARIABLE &&
	                  data_site.kind != DATA_SITE_LIBRARY_VARIABLE;

	data_site.offset = module_offset(file, address);
	FOR_EACH(segment, &file->elf->segments) {
		if (address >= segment->p_vaddr &&
		    address + data_site.size <= segment->p_vaddr + segment->p_memsz &&
		    (segment->p_flags & (is_written ? PF_W : PF_R))) {
			draft->failed |= !ARRAY_PUSH(&draft->data_sites, data_site);
			return true;
		}
	}
	return false;
}

/* A hook's number says whether the runtime must ask about the names of zones. */
static void draft_hooks(struct draft *draft, const char *section, enum data_site_kind kind)
{
	bool zones_may_toggle = draft->planner->settings.filter->actions &
	                        (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH);
	struct plan_data_site data_site = { .number = zones_may_toggle,
		                            .kind = kind,
		                            .size = sizeof(uint64_t) };
	GElf_Shdr header;

	if (!elf_file_section(draft->module->file->elf, section, &header))
		return;
	for (uint64_t at = 0; at + data_site.size <= header.sh_size &&
	                      draft_data_site(draft, header.sh_addr + at, data_site);
	     at += data_site.size)
		draft->planner->hooked_count++;
}

/* The executable may hold a copy of a library's variable, and then only that one is used. */
static bool is_copied(const struct draft *draft, const char *name)
{
	return !draft->module->is_executable && draft->neighbours->count &&
	       elf_file_export(draft->neighbours->modules[0]->file->elf, name);
}

static bool consider_variable(void *context, const GElf_Sym *symbol, const char *name)
{
	struct draft *draft = context;
	struct filter *filter = draft->planner->settings.filter;
	AUTO_BUFFER struct buffer shown = { 0 };

	if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx == SHN_UNDEF)
		return true;
	put_demangled(&shown, name, DEMANGLE_SIMPLE);
	/* A copy's name has the version that it was bound to. */
	shown.size = strcspn(buffer_text(&shown), "@");
	FOR_EACH(watch, &filter->variables) {
		if (!equals(watch->name, buffer_text(&shown)) || is_copied(draft, name))
			continue;
		watch->size = symbol->st_size;
		if (watch->size && watch->size <= sizeof(uint64_t))
			watch->is_found |= draft_data_site(
				draft, symbol->st_value,
				(struct plan_data_site){
					.number = (uint16_t)(watch - filter->variables.items),
					.kind = draft->module->is_executable
			                                ? DATA_SITE_VARIABLE
			                                : DATA_SITE_LIBRARY_VARIABLE,
					.size = (uint8_t)watch->size });
	}
	return true;
}

static void draft_variables(struct draft *draft)
{
	struct module *module = draft->module;
	const struct elf_file *elf = module->file->elf;

	if (module->has_hooks && elf_file_is_stripped(elf) && module->file->debug)
		elf = module->file->debug;
	elf_file_visit_symbols(elf, elf_file_best_table(elf), consider_variable, draft);
}

void draft_data_sites(struct draft *draft)
{
	const struct filter *filter = draft->planner->settings.filter;

	draft_hooks(draft, MARKS_SECTION, DATA_SITE_MARK_HOOK);
	draft_hooks(draft, SWITCHES_SECTION, DATA_SITE_TOGGLE_HOOK);
	draft_python_sites(draft);
	if (filter->variables.count)
		draft_variables(draft);
	if (filter->watches_cpu && draft->module->is_executable)
		draft->failed |= !ARRAY_PUSH(&draft->data_sites,
		                             (struct plan_data_site){ .kind = DATA_SITE_CPU });
}
