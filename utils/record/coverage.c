#include "record/coverage.h"

#include <stdio.h>

#include "format/coverage.h"
#include "record/facts.h"
#include "record/recorder.h"
#include "symbols/python_build.h"
#include "symbols/runtimes.h"

enum {
	MAX_NAMED = 3,
	STARTUP_CODE_SIZE = 512, /* the compiler's start-up files have no unwind rules */
};

typedef ARRAY(const char *) name_list;

static void add_name(name_list *names, const struct module *module)
{
	const char *name = file_name(module->file->path);

	FOR_EACH(known, names)
		if (equals(*known, name))
			return;
	(void)ARRAY_PUSH(names, name);
}

/* As "a, b and c", or "a, b and 12 more modules". */
static void put_names(struct buffer *out, const name_list *names)
{
	size_t named = names->count > MAX_NAMED ? MAX_NAMED - 1 : names->count;

	for (size_t i = 0; i < named; i++)
		buffer_printf(out, "%s%s",
		              !i                      ? ""
		              : i + 1 == names->count ? " and "
		                                      : ", ",
		              names->items[i]);
	if (named < names->count)
		buffer_printf(out, " and %zu more modules", names->count - named);
}

static void put_hookless_libraries(struct buffer *out, const struct planner *planner)
{
	name_list names = { 0 };

	FOR_EACH(entry, &planner->modules) {
		const struct module *module = *entry;

		if (module->is_beside_hooks && !module->is_executable && !module->has_hooks &&
		    !module->file->is_go && !module->file->is_python_itself &&
		    !is_runtime_library(module->file->path))
			add_name(&names, module);
	}
	if (names.count) {
		buffer_put_text(out, "; none in ");
		put_names(out, &names);
		buffer_put_text(out, ", which " HOOK_EVERYTHING " adds");
	}
	free(names.items);
}

static void put_hooked(struct buffer *out, const struct planner *planner)
{
	name_list names = { 0 };

	FOR_EACH(module, &planner->modules)
		if ((*module)->is_patched_unasked && (*module)->first_function)
			add_name(&names, *module);
	buffer_printf(out, "%zu of %zu ", planner->patched_count, planner->selected_count);
	if (names.count) {
		buffer_put_text(out, "functions in ");
		put_names(out, &names);
		if (planner->settings.traces_library_calls &&
		    !planner->modules.items[0]->file->is_static)
			buffer_put_text(out, ", and their calls into the C and C++ runtimes");
	} else {
		buffer_put_text(out, "selected functions");
		put_hookless_libraries(out, planner);
	}
	if (planner->patched_count < planner->selected_count)
		buffer_put_text(out, "; 'tracery info --unhooked' lists the rest");
	free(names.items);
}

/* Whether most of its code is in no known function, or even its main() is not. */
static bool hides_functions(const struct module *module)
{
	const struct elf_file *elf = module->file->elf;
	uint64_t known = 0;
	bool has_own_function = false;
	GElf_Shdr text;

	if (!module->choices || !elf_file_is_stripped(elf))
		return false;

	bool has_text = elf_file_section(elf, ".text", &text);
	FOR_EACH(function, &module->file->symbols.functions) {
		if (has_text && function->address - text.sh_addr >= text.sh_size)
			continue;
		known += function->size;
		has_own_function |= function->address != elf->header.e_entry && function->size > 1;
	}
	return (has_text && 2 * known + STARTUP_CODE_SIZE < text.sh_size) ||
	       (module->is_executable && !has_own_function);
}

/* _dl_find_object() came with glibc 2.35, whose loader is the first to list all namespaces. */
static bool hides_namespaces(const struct planner *planner)
{
	bool makes_some = false, lists_them = false;

	FOR_EACH(module, &planner->modules) {
		lists_them |= elf_file_export((*module)->file->elf, "_dl_find_object") != 0;
		FOR_EACH(import, &(*module)->file->imports)
			makes_some |= equals(import->name, "dlmopen");
	}
	return makes_some && !lists_them;
}

struct library_call {
	const char *name;
	name_list untraced_callers;
};

struct library_calls {
	ARRAY(struct library_call) all;
	struct map positions; /* plus 1, by the hash of the name */
};

static struct library_call *find_call(const struct library_calls *calls, const char *name)
{
	uint64_t position = map_get(&calls->positions, elf_gnu_hash(name));

	return position && equals(calls->all.items[position - 1].name, name)
	               ? &calls->all.items[position - 1]
	               : NULL;
}

static void list_library_calls(struct library_calls *calls, const struct planner *planner,
                               const struct module *module)
{
	FOR_EACH(import, &module->file->imports) {
		size_t id = module->first_import + (size_t)(import - module->file->imports.items);

		if (planner->functions.items[id].is_traced_import &&
		    !find_call(calls, import->name) &&
		    ARRAY_PUSH(&calls->all, (struct library_call){ .name = import->name }))
			map_set(&calls->positions, elf_gnu_hash(import->name), calls->all.count);
	}
}

/* A library may call its own functions directly. The runtimes' inner workings are no such gap. */
static void add_untraced_caller(const struct library_calls *calls, const struct module *module)
{
	FOR_EACH(import, &module->file->imports) {
		struct library_call *call = find_call(calls, import->name);

		if (call && !module->first_import)
			add_name(&call->untraced_callers, module);
	}
	if (module->has_hooks || is_runtime_library(module->file->path))
		return;
	FOR_EACH(call, &calls->all)
		if (elf_file_export(module->file->elf, call->name))
			add_name(&call->untraced_callers, module);
}

static void write_untraced_callers(const struct planner *planner)
{
	struct library_calls calls = { 0 };

	FOR_EACH(module, &planner->modules)
		if ((*module)->first_import)
			list_library_calls(&calls, planner, *module);
	FOR_EACH(module, &planner->modules)
		if ((*module)->is_beside_hooks)
			add_untraced_caller(&calls, *module);

	struct facts facts = { 0 };
	FOR_EACH(call, &calls.all) {
		AUTO_BUFFER struct buffer names = { 0 };
		const char *key = pool_printf(&facts.pool, UNTRACED_CALLERS_FACT "%s", call->name);

		put_names(&names, &call->untraced_callers);
		if (key && names.size)
			add_fact(&facts, key, "%s", buffer_text(&names));
		free(call->untraced_callers.items);
	}
	write_facts(planner->trace, &facts);
	free(calls.all.items);
	map_free(&calls.positions);
}

void conclude_coverage(struct recorder *recorder)
{
	const struct planner *planner = &recorder->planner;
	AUTO_BUFFER struct buffer hooked = { 0 };

	FOR_EACH(module, &planner->modules)
		if (hides_functions(*module))
			diagnostics_warn(
				&recorder->diagnostics,
				"functions of %s are missing: it is stripped and has no unwind "
				"tables for them, so nothing shows where they begin; trace it "
				"unstripped, or name its symbols with --with-syms",
				file_name((*module)->file->path));
	FOR_EACH(module, &planner->modules)
		if (!(*module)->file->python_version && holds_python((*module)->file->elf))
			diagnostics_warn(
				&recorder->diagnostics,
				"the Python functions of %s are not traced, only its native "
				"calls: use CPython 3.%d to 3.%d, built with the GIL",
				file_name((*module)->file->path), OLDEST_PYTHON, NEWEST_PYTHON);
	FOR_EACH(module, &planner->modules)
		if (recorder->python.all.count &&
		    starts_with(file_name((*module)->file->path), "_greenlet."))
			diagnostics_warn(
				&recorder->diagnostics,
				"the program has loaded greenlet, whose switches are not seen: "
				"Python calls are counted, but those in greenlets may nest wrongly "
				"or end early");
	if (hides_namespaces(planner))
		diagnostics_warn(&recorder->diagnostics,
		                 "any libraries that dlmopen has loaded are not traced: glibc "
		                 "lists them only from version 2.35 on");
	if (!recorder->trace)
		return;
	if (recorder->python.all.count)
		buffer_printf(&hooked, "the Python functions%s",
		              planner->selected_count ? ", and " : "");
	if (planner->selected_count)
		put_hooked(&hooked, planner);
	snprintf(recorder->result->hooked, sizeof(recorder->result->hooked), "%s",
	         buffer_text(&hooked));
	write_info(recorder->trace, (const char *[]){ HOOKED_FACT, buffer_text(&hooked) }, 1);
	if (recorder->python.all.count && !planner->settings.traces_nested_library_calls)
		write_info(recorder->trace, (const char *[]){ PYTHON_LIBRARIES_FACT, "outermost" },
		           1);
	write_untraced_callers(planner);
}
