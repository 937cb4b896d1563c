#include "modules.h"

#include <linux/mman.h>

#include "callers.h"
#include "data_sites.h"
#include "entry_filter.h"
#include "mailbox.h"
#include "observe.h"
#include "patch.h"
#include "sharing.h"
#include "sites.h"

static const struct r_debug *loader_state;
static const char *program_path;
static struct module modules[MAX_LOADED_MODULES];
static uint32_t modules_used;
static bool may_be_running; /* the code of the new modules */

static struct plan *fetch_plan(struct conversation *talk, struct module *module)
{
	size_t size = ask(talk, REQUEST_PLAN, module->handle, 0, NULL);
	char *plan = size >= sizeof(struct plan) ? map_memory(size) : NULL;

	for (size_t done = 0; plan && done < size; done += MAILBOX_SIZE) {
		if (done && ask(talk, REQUEST_PLAN, module->handle, done, NULL) != size) {
			unmap_memory(plan, size);
			return NULL;
		}
		memcpy(plan + done, talk->mailbox->data,
		       size - done < MAILBOX_SIZE ? size - done : MAILBOX_SIZE);
	}
	module->plan_size = size;
	return (struct plan *)plan;
}

static void hook_module(struct module *module)
{
	module->start = module->bias + module->plan->lowest_address;
	STORE(module->end, module->start + module->plan->module_size);
	if (!prepare_module(module) || (!may_be_running && !patch_module(module))) {
		count_loss(LOSS_PATCH_REFUSED);
		return;
	}

	STORE(module->is_patched, true);

	/* The last tables were only for building the trampoline area, and are half of the plan. */
	size_t kept_size = round_to_page(module->plan->fixups.offset);
	if (kept_size < module->plan_size)
		SYSCALL(SYS_madvise, (char *)module->plan + kept_size,
		        module->plan_size - kept_size, MADV_DONTNEED);

	struct resident_module *told = &resident.modules[module - modules];
	*told = (struct resident_module){ module->start, (uintptr_t)module->trampoline_area,
		                          module->trampoline_area_end, 0,
		                          lesser(kept_size, module->plan_size) };
	STORE(told->plan, (uintptr_t)module->plan);
	resident.header.module_count = modules_used;
	data_sites_connect(module);
}

static void forget_module(struct module *module, bool may_unmap)
{
	STORE(resident.modules[module - modules].plan, 0);
	unwatch_variables(module->start, module->end);
	STORE(module->end, 0);
	INCREMENT(resident.header.revision);
	if (module->plan && may_unmap && !module->plan->is_permanent) {
		unmap_memory((void *)module->sites_start,
		             module->trampoline_area_end - module->sites_start);
		unmap_memory(module->plan, module->plan_size);
	}
	*module = (struct module){ 0 };
}

/* The list keeps its order, so the search starts where the last one ended. */
static struct module *find_loaded(const struct link_map *entry, uint32_t *hint)
{
	for (uint32_t tried = 0; tried < modules_used; tried++) {
		struct module *module = &modules[(*hint)++ % modules_used];

		if (module->is_loaded && module->bias == entry->l_addr &&
		    module->dynamic == (uintptr_t)entry->l_ld)
			return module;
	}
	return NULL;
}

static void announce(struct conversation *talk, uintptr_t bias, uintptr_t dynamic, const char *name)
{
	uint32_t index = 0;

	while (index < modules_used && modules[index].is_loaded)
		index++;
	if (index == MAX_LOADED_MODULES)
		return;
	modules[index] = (struct module){
		.bias = bias, .dynamic = dynamic, .is_loaded = true, .is_new = true
	};
	modules[index].handle = ask(talk, REQUEST_MODULE, bias, dynamic, name);
	if (index == modules_used)
		STORE(modules_used, index + 1);
}

/* The recorder needs this to understand its samples. ask() uses the start of the data. */
static void tell_of_trampolines(struct conversation *talk)
{
	uint32_t count = 0;
	bool has_new = false;

	for (uint32_t i = 0; i < modules_used && talk->mailbox; i++) {
		has_new |= modules[i].is_new;
		if (modules[i].is_new && modules[i].trampoline_area &&
		    count < MAX_TRAMPOLINE_PLACES)
			((struct trampoline_place *)talk->mailbox->data)[++count] =
				(struct trampoline_place){ modules[i].handle,
				                           (uintptr_t)modules[i].trampoline_area };
	}
	if (has_new)
		ask(talk, REQUEST_TRAMPOLINES, count, 0, NULL);
}

/* All are announced before any is planned, since a plan depends on what the others define. */
static void hook_new_modules(struct conversation *talk)
{
	for (uint32_t i = 0; i < modules_used; i++)
		if (modules[i].is_new && modules[i].handle &&
		    !(modules[i].plan = map_shared_plan(talk, &modules[i])))
			modules[i].plan = fetch_plan(talk, &modules[i]);

	/* All or none: a program's hooks rely on those in its libc and its unwinder. */
	bool has_all_plans = recorder_is_alive();
	for (uint32_t i = 0; i < modules_used; i++)
		if (modules[i].is_new && modules[i].plan && has_all_plans)
			hook_module(&modules[i]);
	tell_of_trampolines(talk);
	for (uint32_t i = 0; i < modules_used; i++)
		modules[i].is_new = false;
	entry_filter_refresh();
	callers_review();
}

void modules_update(void)
{
	struct conversation talk;
	uint32_t hint = 0;

	if (!loader_state || loader_state->r_state != RT_CONSISTENT)
		return;
	conversation_begin(&talk);
	resident.header.list_digest = 0;
	for (const struct link_map *entry = loader_state->r_map; entry; entry = entry->l_next) {
		struct module *module = find_loaded(entry, &hint);

		resident.header.list_digest =
			add_to_digest(resident.header.list_digest, (uintptr_t)entry->l_ld);
		if (module)
			module->is_listed = true;
	}
	for (uint32_t i = 0; i < modules_used; i++) {
		if (modules[i].is_loaded && !modules[i].is_listed)
			forget_module(&modules[i], true);
		modules[i].is_listed = false;
	}
	for (const struct link_map *entry = loader_state->r_map; entry; entry = entry->l_next)
		if (entry->l_ld != _DYNAMIC && !find_loaded(entry, &hint))
			announce(&talk, entry->l_addr, (uintptr_t)entry->l_ld,
			         entry->l_prev ? entry->l_name : program_path);
	hook_new_modules(&talk);
	conversation_end(&talk);
}

void modules_start(const struct r_debug *loader, const char *program, uintptr_t program_bias)
{
	struct conversation talk;

	loader_state = loader;
	program_path = program;
	if (loader) {
		modules_update();
		return;
	}
	conversation_begin(&talk);
	announce(&talk, program_bias, 0, "");
	hook_new_modules(&talk);
	conversation_end(&talk);
}

void modules_start_running(const struct r_debug *loader, uintptr_t program_bias)
{
	may_be_running = true;
	if (loader || !modules[0].is_loaded)
		modules_start(loader, "", program_bias);
	may_be_running = false;
}

void modules_leave(bool may_unmap)
{
	/* Until the list has been read again, the recorder must not take it for current. */
	resident.header.list_digest = 0;
	for (uint32_t i = 0; i < modules_used; i++)
		if (modules[i].is_loaded)
			forget_module(&modules[i], may_unmap);
}

const struct module *module_at(uintptr_t address)
{
	for (uint32_t i = 0; i < LOAD(modules_used); i++) {
		const struct module *module = &modules[i];
		uintptr_t end = LOAD(module->end);

		if (end && ((address >= module->start && address < end) ||
		            (address < LOAD(module->trampoline_area_end) &&
		             address >= module->sites_start)))
			return module;
	}
	return NULL;
}

struct plan_function *module_function_at(const struct module *module, uintptr_t address)
{
	return plan_function_at(module->plan, address - module->start);
}

void modules_unsettle(void)
{
	INCREMENT(resident.header.revision);
	for (uint32_t i = 0; i < modules_used; i++)
		if (modules[i].is_patched)
			sites_unsettle(&modules[i]);
}
