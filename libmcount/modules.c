#include "modules.h"

#include <linux/mman.h>

#include "callers.h"
#include "data_sites.h"
#include "entry_filter.h"
#include "frame_cache.h"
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

/* Copies what the recorder has from `offset` on, of which the first `done` bytes are there. */
static bool fetch_rest(struct conversation *talk, const struct module *module, size_t offset,
                       char *to, size_t done, size_t size)
{
	for (; done < size; done += MAILBOX_SIZE) {
		if (ask(talk, REQUEST_PLAN, module->handle, offset + done, NULL) != size - done)
			return false;
		memcpy(to + done, talk->mailbox->data, lesser(size - done, MAILBOX_SIZE));
	}
	return true;
}

static void unmap_plan(const struct module *module)
{
	if (module->trampoline_area)
		unmap_memory((void *)module->sites_start,
		             module->trampoline_area_end - module->sites_start);
	unmap_memory(module->plan, module->plan_size);
}

static struct plan *fetch_plan(struct conversation *talk, struct module *module)
{
	size_t size = ask(talk, REQUEST_PLAN, module->handle, 0, NULL);
	char *plan = size >= sizeof(struct plan) ? map_memory(size) : NULL;

	if (!plan)
		return NULL;
	memcpy(plan, talk->mailbox->data, lesser(size, MAILBOX_SIZE));
	module->plan_size = size;
	if (fetch_rest(talk, module, 0, plan, MAILBOX_SIZE, size))
		return (struct plan *)plan;
	unmap_memory(plan, size);
	return NULL;
}

static void fetch_plan_and_area(struct conversation *talk, struct module *module)
{
	if (!(module->plan = map_shared_plan(talk, module)) &&
	    !(module->plan = fetch_plan(talk, module)))
		return;
	module->start = module->bias + module->plan->lowest_address;
	if (!map_trampoline_area(module) || module->has_shared_area ||
	    fetch_rest(talk, module, module->plan_size, (char *)module->trampoline_area, 0,
	               module->plan->trampoline_area.count))
		return;
	unmap_plan(module);
	module->plan = NULL;
	module->trampoline_area = NULL;
}

static void hook_module(struct module *module)
{
	STORE(module->end, module->start + module->plan->module_size);
	if (module->plan->patches.count && !module->trampoline_area) {
		count_loss(LOSS_NO_ROOM);
		return;
	}
	if (!prepare_module(module) || (!may_be_running && !patch_module(module))) {
		count_loss(LOSS_PATCH_REFUSED);
		return;
	}

	STORE(module->is_patched, true);

	/* The last tables were only for building the trampoline area. */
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
	frame_cache_forget(module->start, module->end);
	STORE(module->end, 0);
	INCREMENT(resident.header.revision);
	if (module->plan && may_unmap && !module->plan->is_permanent)
		unmap_plan(module);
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
		if (modules[i].is_new && modules[i].handle)
			fetch_plan_and_area(talk, &modules[i]);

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

/* From glibc 2.35, each namespace that dlmopen() makes has a list of its own. */
static const struct r_debug *next_namespace(const struct r_debug *space)
{
	struct extended_state {
		struct r_debug base;
		const struct r_debug *next;
	};

	return space->r_version >= 2 ? ((const struct extended_state *)space)->next : NULL;
}

#define FOR_EACH_NAMESPACE(space)                                                                  \
	for (const struct r_debug *space = loader_state; space; space = next_namespace(space))

static void mark_listed_modules(void)
{
	uint32_t hint = 0;

	resident.header.list_digest = 0;
	FOR_EACH_NAMESPACE(space) {
		for (const struct link_map *entry = space->r_map; entry; entry = entry->l_next) {
			struct module *module = find_loaded(entry, &hint);

			if (space == loader_state)
				resident.header.list_digest = add_to_digest(
					resident.header.list_digest, (uintptr_t)entry->l_ld);
			if (module)
				module->is_listed = true;
		}
	}
}

void modules_update(void)
{
	struct conversation talk;
	uint32_t hint = 0;

	if (!loader_state) {
		static bool has_told;

		if (!has_told)
			count_loss(LOSS_STATIC_LOAD);
		has_told = true;
		return;
	}
	FOR_EACH_NAMESPACE(space)
		if (space->r_state != RT_CONSISTENT)
			return;
	conversation_begin(&talk);
	mark_listed_modules();
	for (uint32_t i = 0; i < modules_used; i++) {
		if (modules[i].is_loaded && !modules[i].is_listed)
			forget_module(&modules[i], true);
		modules[i].is_listed = false;
	}
	/* The loader is in every namespace, and only the first has its dynamic section. */
	FOR_EACH_NAMESPACE(space)
		for (const struct link_map *entry = space->r_map; entry; entry = entry->l_next)
			if (entry->l_ld && entry->l_ld != _DYNAMIC && !find_loaded(entry, &hint))
				announce(&talk, entry->l_addr, (uintptr_t)entry->l_ld,
				         entry == loader_state->r_map ? program_path
				                                      : entry->l_name);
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
	for (uint32_t i = 0; i < modules_used; i++) {
		const struct module left = modules[i];

		if (!left.is_loaded)
			continue;
		forget_module(&modules[i], may_unmap);
		/* A thread that is still in a trampoline may get a ring of the next generation. */
		if (!may_unmap && left.plan && left.plan->has_permits && left.trampoline_area)
			memset(module_permits(&left), 0,
			       (left.plan->functions.count + 1) * sizeof(uint64_t));
	}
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
