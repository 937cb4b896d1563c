#include "frames.h"

#include "modules.h"
#include "thread.h"

/* libgcc's struct dwarf_eh_bases. */
struct frame_bases {
	uintptr_t text, data, function;
};

/* As linkers write .eh_frame_hdr: every number is 32 bits, and counts from its start. */
struct frame_index {
	uint8_t encodings[4];
	int32_t frames;
	uint32_t count;
	struct {
		int32_t start, entry;
	} rows[];
};

extern const ElfW(Ehdr) __ehdr_start;
extern const char _etext[];

static const void *find_runtime_frame(uintptr_t pc, struct frame_bases *bases)
{
	const char *base = (const char *)&__ehdr_start;
	const ElfW(Phdr) *segment = (const void *)(base + __ehdr_start.e_phoff);
	uint32_t row = 0;

	while (segment->p_type != PT_GNU_EH_FRAME)
		segment++;

	const struct frame_index *index = (const void *)(base + segment->p_vaddr);
	while (row + 1 < index->count &&
	       (uintptr_t)index + (uintptr_t)index->rows[row + 1].start <= pc)
		row++;
	*bases = (struct frame_bases){ .function = (uintptr_t)index +
		                                   (uintptr_t)index->rows[row].start };
	return (const char *)index + index->rows[row].entry;
}

/*
 * Where the code at `pc` is in the trampoline area, or 0. An island between two functions has no
 * unwind table either, and stands for the place that it jumps to.
 */
static uintptr_t place_in_trampolines(const struct module *module, uintptr_t pc)
{
	if (pc >= (uintptr_t)module->trampoline_area && pc < module->trampoline_area_end)
		return pc;

	const struct plan_patch *patch =
		module->is_patched && !module_function_at(module, pc)
			? PLAN_FIND_LAST(module->plan, patches, struct plan_patch,
	                                 pc - module->start)
			: NULL;
	uint32_t distance;
	if (!patch || !patch->is_island || module->start + patch->offset != pc)
		return 0;
	memcpy(&distance, patch->bytes + patch->fixup_at, sizeof(distance));
	return (uintptr_t)module->trampoline_area +
	       (uint32_t)(patch->offset + patch->size + distance);
}

/* The frame "returns" to the very instruction that it stands for, as a signal's frame does. */
static const void *describe_trampoline_frame(uintptr_t pc, struct frame_bases *bases)
{
	const struct module *module = module_at(pc);
	uintptr_t offset = place_in_trampolines(module, pc) - (uintptr_t)module->trampoline_area;
	const struct plan_origin *origin =
		PLAN_FIND_LAST(module->plan, origins, struct plan_origin, offset);
	uintptr_t resumed = module->start + origin_offset(origin, (uint32_t)offset);

	*bases = (struct frame_bases){ .function = pc };
	return write_frame_entry(this_thread()->frame_entry, pc,
	                         origin->offset == ORIGIN_CALLED ? 0 : resumed, origin->pushed);
}

bool answer_for_our_frames(struct registers *regs)
{
	uintptr_t pc = *argument_register(regs, 0);
	const struct module *module = module_at(pc);

	if (module && place_in_trampolines(module, pc))
		divert_call(regs, (uintptr_t)describe_trampoline_frame);
	else if (session.is_injected && pc >= (uintptr_t)&__ehdr_start && pc < (uintptr_t)_etext)
		divert_call(regs, (uintptr_t)find_runtime_frame);
	else
		return false;
	return true;
}
