#include "read/module_build.h"

#include "base/units.h"
#include "symbols/debug_file.h"

uint64_t recording_end(const struct trace *trace)
{
	AUTO_BUFFER struct buffer info = { 0 };
	struct stat status;

	buffer_printf(&info, "%s/%s", trace_path(trace), trace_storage(trace).format->info_file);

	uint64_t latest =
		stat(buffer_text(&info), &status) == 0 ? nanoseconds_of(status.st_mtim) : 0;
	FOR_EACH(file, trace_storage(trace).files)
		if (fstat(file->descriptor, &status) == 0)
			latest = MAX(latest, nanoseconds_of(status.st_mtim));
	return latest;
}

/* Without a build id, only the file's time can tell. */
static bool is_recorded_build(const struct elf_file *file, uint64_t modified,
                              const struct trace *trace, const struct trace_module *module)
{
	if (*module->build_id || *file->build_id)
		return is_same_build(file->build_id, module->build_id);
	return module->modified ? modified == module->modified : modified <= recording_end(trace);
}

static void try_path(struct module_build *build, const struct trace *trace,
                     const struct trace_module *module, const char *path)
{
	struct stat status;

	if (build->code || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;

	uint64_t modified = nanoseconds_of(status.st_mtim);
	struct elf_file *file = elf_file_open(path, &(struct error){ "" });
	if (!file || !is_recorded_build(file, modified, trace, module)) {
		build->state = BUILD_REPLACED;
		elf_file_close(file);
		return;
	}
	build->code = file;
	file->path = strdup(path);
	build->linked_at = MIN(build->linked_at, modified);
	if (path == module->path)
		build->placed_at = nanoseconds_of(status.st_ctim);
}

static void find_code(struct module_build *build, const struct trace *trace,
                      const struct trace_module *module)
{
	const char *directory = trace_storage(trace).symbol_directory;
	AUTO_BUFFER struct buffer copy = { 0 };

	try_path(build, trace, module, module->path);
	if (directory) {
		buffer_printf(&copy, "%s/%s", directory, file_name(module->path));
		try_path(build, trace, module, buffer_text(&copy));
	}
	if (!build->code && *module->build_id && directory)
		build->code = find_debug_file_by_id(module->build_id, module->path, directory);
	if (!build->code && *module->build_id)
		build->code = fetch_debug_file(module->build_id, module->path);
}

static bool has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_info", &header) ||
	       elf_file_section(file, ".zdebug_info", &header);
}

bool module_build_open(struct module_build *build, const struct trace *trace, uint32_t id)
{
	const struct trace_module *module = &trace_modules(trace)->items[id];
	const char *directory = trace_storage(trace).symbol_directory;

	*build = (struct module_build){ BUILD_MISSING,
		                        .linked_at = module->modified ? module->modified
		                                                      : recording_end(trace),
		                        .placed_at = UINT64_MAX };
	if (module->path)
		find_code(build, trace, module);
	if (!build->code)
		return true;
	build->state = BUILD_FOUND;
	if (!has_dwarf(build->code))
		build->debug = find_debug_file(build->code, module->path, directory);
	build->info =
		debug_info_open_unindexed(build->debug ? build->debug : build->code, directory);
	return build->info && (build->lines = line_table_open(build->info)) &&
	       symbol_table_read(&build->symbols, build->code,
	                         elf_file_is_stripped(build->code) ? build->debug : NULL, NULL,
	                         file_name(module->path));
}

void module_build_close(struct module_build *build)
{
	line_table_close(build->lines);
	debug_info_close(build->info);
	symbol_table_free(&build->symbols);
	elf_file_close(build->debug);
	elf_file_close(build->code);
}
