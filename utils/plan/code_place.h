/* Whose code an address in a traced process is: a function's, a module's, or the hooks'. */
#pragma once

#include "plan/image.h"
#include "protocol/arena.h"

/* All zero for code that is in no module. */
struct code_place {
	bool is_in_hooks;
	const struct module *module; /* also for its trampolines */
	uint32_t offset;             /* in the module; a moved instruction has its old one */
	uint32_t function; /* the id, or 0. In a trampoline: of the function that it comes from */
};

/* The image does not know where the runtime is, so that counts as no module. */
struct code_place code_place_at(const struct image *image, const struct planner *planner,
                                uint64_t address);

/* Takes what the runtime has told, unless it is nonsense. */
void place_trampoline_area(struct image *image, struct trampoline_place place);
