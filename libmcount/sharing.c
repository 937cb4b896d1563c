#include "sharing.h"

#include <linux/mman.h>

#include "protocol/shared_plan.h"
#include "thread.h"

static int file = -1;

void sharing_use_file(int descriptor)
{
	file = are_new_mappings_locked ? -1 : descriptor;
}

static bool map_over(void *place, size_t size, int protection, uint64_t offset)
{
	return !is_error(
		SYSCALL(SYS_mmap, place, size, protection, MAP_PRIVATE | MAP_FIXED, file, offset));
}

struct plan *map_shared_plan(struct conversation *talk, struct module *module)
{
	size_t size = file >= 0 ? ask(talk, REQUEST_SHARED_PLAN, module->handle, 0, NULL) : 0;
	struct plan *plan = size >= sizeof(*plan) ? map_memory(size) : NULL;
	struct shared_plan shared;

	if (!plan)
		return NULL;
	memcpy(&shared, talk->mailbox->data, sizeof(shared));
	if (!map_over(plan, size, PROT_READ | PROT_WRITE, shared.plan)) {
		unmap_memory(plan, size);
		return NULL;
	}
	module->plan_size = size;
	module->shared_area = shared.area;
	return plan;
}

/* With the copy behind it. NULL if there is none. */
static struct shared_area *map_header(const struct module *module, size_t size)
{
	long address = module->shared_area ? SYSCALL(SYS_mmap, 0, SHARED_ALIGNMENT + size,
	                                             PROT_READ | PROT_WRITE, MAP_SHARED, file,
	                                             module->shared_area)
	                                   : -EINVAL;

	return is_error(address) ? NULL : (struct shared_area *)address;
}

bool take_shared_area(const struct module *module, uint8_t *area, size_t size)
{
	struct shared_area *shared = map_header(module, 0);
	bool fits = shared && __atomic_load_n(&shared->is_ready, __ATOMIC_ACQUIRE) &&
	            shared->address == (uintptr_t)area && shared->module_start == module->start &&
	            shared->thread_offset == thread_offset;

	unmap_memory(shared, SHARED_ALIGNMENT);
	return fits &&
	       map_over(area, size, PROT_READ | PROT_EXEC, module->shared_area + SHARED_ALIGNMENT);
}

void offer_area(const struct module *module, const uint8_t *area, size_t size)
{
	struct shared_area *shared = map_header(module, size);

	if (shared && SWAP_IF(shared->is_claimed, false, true)) {
		memcpy((char *)shared + SHARED_ALIGNMENT, area, size);
		shared->address = (uintptr_t)area;
		shared->module_start = module->start;
		shared->thread_offset = thread_offset;
		__atomic_store_n(&shared->is_ready, true, __ATOMIC_RELEASE);
	}
	unmap_memory(shared, SHARED_ALIGNMENT + size);
}
