/* The loaded modules and their plans. */
#pragma once

#include <link.h>

#include "protocol/plan.h"
#include "system.h"

struct module {
	uintptr_t start, end; /* end is 0 while the entry is unused */
	struct plan *plan;
	size_t plan_size;
	uint64_t shared_area; /* as in struct shared_plan, or 0 */
	bool has_shared_area; /* that copy is mapped as its trampoline area */
	uint8_t *trampoline_area;
	uintptr_t sites_start, trampoline_area_end; /* of one mapping */
	uintptr_t bias, dynamic;                    /* identify it in the loader's list */
	uint64_t handle;                            /* the recorder's */
	bool is_loaded, is_new, is_listed;
	bool is_patched; /* or the recorder will see to that */
};

/* `loader` is NULL in a static program. `program` is "" unless it is not what the kernel executed.
 */
void modules_start(const struct r_debug *loader, const char *program, uintptr_t program_bias);

/* Fetches the plans in a running process, whose code the recorder patches. May be called again. */
void modules_start_running(const struct r_debug *loader, uintptr_t program_bias);

/* Forgets the modules of a recording that has ended, and whose patches are gone. */
void modules_leave(bool may_unmap);

/* Catches up with the loader, which holds its lock meanwhile. */
void modules_update(void);

/* The module whose memory, trampoline area or sites hold the address. */
const struct module *module_at(uintptr_t address);

/* The function around an address in the module. */
struct plan_function *module_function_at(const struct module *module, uintptr_t address);

/* Has every site choose its hook anew. */
void modules_unsettle(void);
