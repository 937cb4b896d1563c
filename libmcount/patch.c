#include "patch.h"

#include <linux/mman.h>
#include <linux/rseq.h>

#include "sharing.h"
#include "sites.h"
#include "thread.h"

enum {
	PLACEMENT_STEP = 1 << 20,
	LOWEST_MAPPABLE = 1 << 16,
	HUGE_PAGE = 2 << 20,
	PREDICTABLE_PLACES = 128,
};

static bool reaches(const struct module *module, uintptr_t trampoline_area, size_t size)
{
	uintptr_t low = trampoline_area < module->start ? trampoline_area : module->start;

	return trampoline_area + size - low < TRAMPOLINE_AREA_REACH &&
	       module->start + module->plan->code_end - low < TRAMPOLINE_AREA_REACH &&
	       module->start + module->plan->data_end - low < TRAMPOLINE_AREA_DATA_REACH;
}

static uint8_t *try_to_map(const struct module *module, uintptr_t hint, size_t size)
{
	long address = SYSCALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
	                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (is_error(address))
		return NULL;
	/* In a hole between the module's segments, it would be taken for a part of the module. */
	if (reaches(module, (uintptr_t)address, size) &&
	    (uintptr_t)address - module->start >= module->plan->module_size)
		return (uint8_t *)address;
	unmap_memory((void *)address, size);
	return NULL;
}

/*
 * The kernel's own choice would depend on all that a process has mapped. Far below the module,
 * the children of one parent find the same free place.
 */
static uint8_t *map_predictably(const struct module *module, size_t size)
{
	uintptr_t start = module->start & -page_size;

	for (uintptr_t gap = size + TRAMPOLINE_AREA_REACH / 4;
	     gap + LOWEST_MAPPABLE <= start && reaches(module, start - gap, size);
	     gap += TRAMPOLINE_AREA_REACH / PREDICTABLE_PLACES) {
		uintptr_t hint = (start - gap) & -page_size;
		uint8_t *trampoline_area = try_to_map(module, hint, size);

		if ((uintptr_t)trampoline_area == hint)
			return trampoline_area;
		unmap_memory(trampoline_area, size);
	}
	return NULL;
}

/* Below the module if possible: above an executable is the heap, which needs room to grow. */
static uint8_t *map_near(const struct module *module, size_t size)
{
	uintptr_t start = module->start & -page_size;
	uint8_t *trampoline_area = module->shared_area ? map_predictably(module, size) : NULL;

	for (uintptr_t gap = size; !trampoline_area && gap + LOWEST_MAPPABLE <= start &&
	                           reaches(module, start - gap, size);
	     gap += PLACEMENT_STEP)
		trampoline_area = try_to_map(module, start - gap, size);
	for (uintptr_t at = (start + TRAMPOLINE_AREA_REACH - size) & -page_size;
	     !trampoline_area && at > module->start + module->plan->module_size;
	     at -= PLACEMENT_STEP)
		trampoline_area = try_to_map(module, at, size);
	return trampoline_area;
}

static void place_sequences(const struct plan *plan, uint8_t *trampoline_area)
{
	const uint32_t *offsets = PLAN_TABLE(plan, sequences, uint32_t);

	for (uint32_t i = 0; i < plan->sequences.count; i++) {
		struct rseq_cs *sequence = (struct rseq_cs *)(trampoline_area + offsets[i]);

		sequence->start_ip += (uintptr_t)trampoline_area;
		sequence->abort_ip += (uintptr_t)trampoline_area;
	}
}

/* Where the kernel wipes nothing, the runtime closes the quick paths around each fork. */
static void prepare_permits(const struct module *module)
{
	const struct plan *plan = module->plan;
	struct plan_function *functions = PLAN_TABLE(plan, functions, struct plan_function);
	uint64_t *permits = module_permits(module);

	SYSCALL(SYS_madvise, permits, round_to_page((plan->functions.count + 1) * sizeof(*permits)),
	        MADV_WIPEONFORK);
	for (uint32_t i = 0; i < plan->functions.count; i++)
		if (functions[i].may_be_ordered)
			functions[i].permit = &permits[i];
}

bool map_trampoline_area(struct module *module)
{
	const struct plan *plan = module->plan;
	size_t size = round_to_page(plan->trampoline_area.count);
	size_t sites_size =
		plan->has_permits
			? (size_t)-permits_offset(plan->sites.count, plan->functions.count)
			: round_to_page(plan->sites.count * sizeof(struct site));
	uint8_t *sites = plan->patches.count ? map_near(module, sites_size + size) : NULL;

	if (!sites)
		return false;
	module->has_shared_area = take_shared_area(module, sites + sites_size, size);
	/* Hot trampolines lie far apart, and would each take an entry of the TLB. */
	if (size >= HUGE_PAGE && !module->has_shared_area)
		SYSCALL(SYS_madvise, sites, sites_size + size, MADV_HUGEPAGE);
	module->sites_start = (uintptr_t)sites;
	module->trampoline_area = sites + sites_size;
	module->trampoline_area_end = (uintptr_t)module->trampoline_area + size;
	return true;
}

static void fit_trampoline_area(const struct module *module)
{
	const struct plan *plan = module->plan;
	const uint32_t *fixups = PLAN_TABLE(plan, fixups, uint32_t);
	uint8_t *trampoline_area = module->trampoline_area;

	for (uint32_t i = 0; i < plan->fixups.count; i++)
		apply_fixup(trampoline_area + fixups[i],
		            (intptr_t)(module->start - (uintptr_t)trampoline_area));
	for (uint32_t i = 0; i < plan->thread_fixups.count; i++)
		apply_fixup(trampoline_area + PLAN_TABLE(plan, thread_fixups, uint32_t)[i],
		            thread_offset);
	place_sequences(plan, trampoline_area);
	synchronize_code(trampoline_area, plan->trampoline_area.count);
}

static bool build_trampoline_area(struct module *module)
{
	const struct plan *plan = module->plan;
	uint8_t *trampoline_area = module->trampoline_area;

	if (!module->has_shared_area) {
		fit_trampoline_area(module);
		offer_area(module, trampoline_area, round_to_page(plan->trampoline_area.count));
	}
	sites_prepare(module);
	if (plan->has_permits)
		prepare_permits(module);
	return SYSCALL(SYS_mprotect, trampoline_area, round_to_page(plan->trampoline_area.count),
	               PROT_READ | PROT_EXEC) == 0;
}

/* The file on disk may have been replaced since it was loaded, or another tool may have been here.
 */
static bool code_is_as_planned(const struct module *module)
{
	const struct plan_patch *patches = PLAN_TABLE(module->plan, patches, struct plan_patch);

	for (uint32_t i = 0; i < module->plan->patches.count; i++)
		if (memcmp((void *)(module->start + patches[i].offset), patches[i].original,
		           patches[i].size) != 0)
			return false;
	return true;
}

static bool patch_segment(const struct module *module, const struct plan_patch *patches,
                          uint32_t count)
{
	uintptr_t first = (module->start + patches[0].offset) & -page_size;
	size_t size = module->start + patches[count - 1].offset + patches[count - 1].size - first;

	/* The code stays executable, so a policy against that refuses before any harm.
	 */
	if (SYSCALL(SYS_mprotect, first, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return false;
	for (const struct plan_patch *patch = patches; patch < patches + count; patch++) {
		uint8_t *place = (uint8_t *)(module->start + patch->offset);

		if (!patch->fixup_at && memcmp(place, patch->bytes, patch->size) == 0)
			continue;
		memcpy(place, patch->bytes, patch->size);
		if (patch->fixup_at)
			apply_fixup(place + patch->fixup_at,
			            (intptr_t)((uintptr_t)module->trampoline_area - module->start));
		synchronize_code(place, patch->size);
	}
	/* A CPU may lack the guard that the module asks for. */
	if (SYSCALL(SYS_mprotect, first, size, patches[0].protection) != 0)
		SYSCALL(SYS_mprotect, first, size,
		        patches[0].protection & (PROT_READ | PROT_WRITE | PROT_EXEC));
	return true;
}

bool prepare_module(struct module *module)
{
	return !module->plan->patches.count ||
	       (code_is_as_planned(module) && build_trampoline_area(module));
}

bool patch_module(const struct module *module)
{
	const struct plan_patch *patches = PLAN_TABLE(module->plan, patches, struct plan_patch);
	uint32_t count = module->plan->patches.count;

	for (uint32_t first = 0, next = 0; first < count; first = next) {
		while (next < count && patches[next].segment == patches[first].segment)
			next++;
		if (!patch_segment(module, patches + first, next - first))
			return false;
	}
	return true;
}
