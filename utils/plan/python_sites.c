#include "plan/python_sites.h"

#include "protocol/python.h"

static unsigned options_of(const struct plan_settings *settings)
{
	unsigned options = (settings->traces_library_calls ? 0 : PYTHON_HIDES_LIBRARY_CALLS) |
	                   (settings->traces_nested_library_calls ? PYTHON_NESTS_LIBRARY_CALLS : 0);

	FOR_EACH(trigger, &settings->filter->triggers)
		if (!strchr("PULH", trigger->option))
			options |= PYTHON_HAS_TRIGGERS;
	return options;
}

static void add_python_site(struct draft *draft, enum data_site_kind kind, unsigned number,
                            uint32_t offset)
{
	draft->failed |= !ARRAY_PUSH(&draft->data_sites,
	                             (struct plan_data_site){ offset, (uint16_t)number, kind, 0 });
}

/* A program that is linked with libpython may hold the copies of its variables that are in use. */
void draft_python_sites(struct draft *draft)
{
#define NAME_OF(name) #name,
	static const char *const names[] = { PYTHON_SYMBOLS(NAME_OF) };
#undef NAME_OF
	const struct module_file *file = draft->module->file;

	if (!file->python_version &&
	    !(draft->module->is_executable && elf_file_needed(file->elf, "libpython")))
		return;
	for (unsigned i = 0; i < PYTHON_SYMBOL_COUNT; i++) {
		uint64_t address = elf_file_export(file->elf, names[i]);

		if (address)
			add_python_site(draft, DATA_SITE_PYTHON_SYMBOL, i,
			                module_offset(file, address));
	}
	if (!file->python_version)
		return;
	add_python_site(draft, DATA_SITE_PYTHON,
	                file->python_version | options_of(&draft->planner->settings), 0);
	draft->planner->hooked_count++;
}
