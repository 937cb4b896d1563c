/* The changes to one module: patches in its code, and the annex that they lead to. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "protocol/plan.h"

/* Each CPU's edit.h starts and fills it. */
struct edit {
	struct buffer annex;
	ARRAY(uint32_t) fixups;
	ARRAY(struct plan_patch) patches;
	ARRAY(struct plan_site) sites;
	ARRAY(struct plan_origin) origins;
	bool failed; /* memory ran out */

	/* The plan function for a call through this GOT slot, plus 1; 0 if it is not traced. */
	uint32_t (*library_call_at)(void *context, uint32_t slot);

	/* The same for the SDT probe whose no-op is here, which is hereby hooked. May be NULL. */
	uint32_t (*take_probe_at)(void *context, uint32_t address);
	void *context;
};

/* A call of HOOK_MCOUNT or HOOK_ENTRY that the compiler has put in. */
struct compiled_call {
	const uint8_t *bytes;
	uint32_t address;
	enum hook hook;
	uint32_t function;
	bool wants_trampoline;
};

void edit_free(struct edit *edit);

static inline uint32_t annex_size(const struct edit *edit)
{
	return (uint32_t)edit->annex.size;
}

/* What follows stands for the module's code at `offset`, with so many more bytes on the stack. */
void note_origin(struct edit *edit, uint32_t offset, uint32_t pushed);

/* The runtime adds the distance between the annex and the module to what is there. */
void add_fixup(struct edit *edit, uint32_t annex_offset);

void add_site(struct edit *edit, uint32_t return_offset, uint32_t function);
void add_patch(struct edit *edit, const uint8_t *original, uint32_t at, const uint8_t *bytes,
               uint8_t size, uint8_t fixup_at);

/* The last patch stands at a compiled call of a hook, which a suspended function can do without. */
void silence_when_idle(struct edit *edit, const void *no_op);
