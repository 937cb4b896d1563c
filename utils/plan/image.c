#include "plan/image.h"

#include <fcntl.h>
#include <inttypes.h>

#include "plan/selection.h"
#include "symbols/demangle.h"

void image_free(struct image *image)
{
	free(image->path);
	free(image->loads.items);
	free(image->search_order.items);
	free(image);
}

void put_path_as_seen_by(struct buffer *out, pid_t pid, int directory, const char *path)
{
	static const char own[] = "/proc/self/", descriptors[] = "/dev/fd/";
	size_t start = out->size;

	buffer_printf(out, "/proc/%d/", pid);
	if (starts_with(path, own))
		buffer_put_text(out, path + strlen(own));
	else if (starts_with(path, descriptors))
		buffer_put_text(out, path + strlen("/dev/"));
	else if (*path == '/')
		buffer_printf(out, "root%s", path);
	else if (directory == AT_FDCWD)
		buffer_printf(out, "cwd/%s", path);
	else
		buffer_printf(out, "fd/%d%s%s", directory, *path ? "/" : "", path);
	/* A process that has changed its user, or is in another PID namespace, has no such view. */
	if (*path == '/' && access(buffer_text(out) + start, F_OK) < 0) {
		out->size = start;
		buffer_put_text(out, path);
	}
}

static uint64_t add_load(struct image *image, struct module *module, uint64_t bias)
{
	bool is_known = false;

	FOR_EACH(known, &image->search_order)
		is_known |= *known == module;
	if (!is_known && !ARRAY_PUSH(&image->search_order, module))
		return 0;
	FOR_EACH(load, &image->loads) {
		if (load->module == module && load->bias == bias) {
			load->serial = ++image->load_count;
			return (uint64_t)(load - image->loads.items) + 1;
		}
	}
	return ARRAY_PUSH(&image->loads,
	                  (struct loaded_module){ module, bias, .serial = ++image->load_count })
	               ? image->loads.count
	               : 0;
}

uint64_t image_add_module(struct image *image, struct planner *planner, pid_t pid, const char *name,
                          uint64_t bias, uint64_t dynamic, struct error *error)
{
	AUTO_BUFFER struct buffer reachable = { 0 };
	bool is_executable = !image->loads.count;

	put_path_as_seen_by(&reachable, pid, AT_FDCWD, *name ? name : "/proc/self/exe");

	/* A library keeps the name that it was asked for, as libc.so.6. */
	AUTO_FREE char *real =
		*name == '/' && !is_executable ? NULL : realpath(buffer_text(&reachable), NULL);
	const char *path = real ? real : *name ? name : buffer_text(&reachable);
	return image_add_file(image, planner, path, buffer_text(&reachable), bias, dynamic, error);
}

uint64_t image_add_file(struct image *image, struct planner *planner, const char *path,
                        const char *reachable_path, uint64_t bias, uint64_t dynamic,
                        struct error *error)
{
	bool is_executable = !image->loads.count;
	struct module *module =
		planner_open_module(planner, path, reachable_path, is_executable, error);

	if (!module)
		return 0;
	if ((dynamic && module->file->elf->dynamic_address != dynamic - bias) ||
	    !file_image_restore(&module->file->elf->image, reachable_path)) {
		fail(error, "%s has changed since it was loaded", path);
		return 0;
	}
	if (is_executable && !image->path)
		image->path = strdup(path);
	if (is_executable)
		image->record.path = image->path ? image->path : module->file->path;

	uint64_t handle = add_load(image, module, bias);
	if (!handle)
		fail_memory(error);
	return handle;
}

static bool decide_on_patching(const struct image *image, struct planner *planner)
{
	struct plan_settings *settings = &planner->settings;
	struct neighbours modules = { image->search_order.items, image->search_order.count, false };

	/* Whoever attaches to a shell means that shell. */
	if (settings->is_attached)
		return settings->patched_programs != PATCH_NO_PROGRAM;
	/* An interpreter stands for its script, which is the user's wherever Python is installed.
	 */
	if (modules.modules[0]->file->is_python_itself &&
	    settings->patched_programs == PATCH_BUILT_PROGRAMS)
		return true;
	return is_program_patched(&settings->patched_programs, image->record.path,
	                          planner_has_hooks(&modules));
}

struct neighbours image_neighbours(struct image *image, struct planner *planner)
{
	if (!image->is_decided && image->search_order.count) {
		image->is_patched_unasked = decide_on_patching(image, planner);
		image->is_decided = true;
	}
	FOR_EACH(module, &image->search_order)
		if (image->is_patched_unasked && !select_all_functions(planner, *module))
			planner->is_out_of_memory = true;
	return (struct neighbours){ image->search_order.items, image->search_order.count,
		                    image->is_patched_unasked };
}

struct bytes image_plan(struct image *image, struct planner *planner, struct module *module)
{
	struct neighbours neighbours = image_neighbours(image, planner);
	size_t first = image->planned_count;

	image->planned_count = neighbours.count;
	planner_plan_ahead(planner, neighbours.modules + first, neighbours.count - first,
	                   &neighbours);
	return planner_plan(planner, module, &neighbours);
}

const struct loaded_module *image_module_at(const struct image *image, uint64_t address)
{
	const struct loaded_module *latest = NULL;

	FOR_EACH(load, &image->loads) {
		const struct elf_file *elf = load->module->file->elf;

		if (address - load->bias >= elf->lowest_address &&
		    address - load->bias < elf->highest_address &&
		    (!latest || load->serial > latest->serial))
			latest = load;
	}
	return latest;
}

const char *image_symbol_at(const struct image *image, uint64_t address)
{
	const struct loaded_module *load = image_module_at(image, address);
	const struct symbol_table *symbols = load ? module_symbols(load->module->file, true) : NULL;

	if (!symbols)
		return NULL;
	address -= load->bias;

	const struct symbol *symbol = symbol_at(&symbols->functions, address);
	if (!symbol)
		symbol = symbol_at(&symbols->variables, address);
	return symbol && symbol->address == address && !(symbol->flags & SYMBOL_UNNAMED)
	               ? symbol->name
	               : NULL;
}

const char *member_name_at(const struct image *image, uint64_t address)
{
	const struct loaded_module *load = image_module_at(image, address);

	if (!load)
		return NULL;

	/* The texts of call sites are kept by addresses of code, which no variable has. */
	struct module_file *file = load->module->file;
	const char *text = (const char *)map_get(&file->call_sites, address -= load->bias);
	const struct symbol_table *symbols = text ? NULL : module_symbols(file, true);
	const struct symbol *variable = symbols ? symbol_at(&symbols->variables, address) : NULL;
	AUTO_BUFFER struct buffer name = { 0 };

	if (!variable)
		return text;
	put_demangled(&name, variable->name, DEMANGLE_SIMPLE);
	text = pool_printf(&file->pool, "%s+0x%" PRIx64, buffer_text(&name),
	                   address - variable->address);
	return text && map_set(&file->call_sites, address, (uintptr_t)text) ? text : NULL;
}
