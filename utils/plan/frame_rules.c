#include "plan/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "plan/registration.h"
#include "scan.h"

static uint64_t frame_at(struct planner *planner, struct module *module, uint64_t address)
{
	const struct symbol_table *symbols = module_symbols(module->file, true);
	const struct symbol *symbol = symbols ? symbol_at(&symbols->functions, address - 1) : NULL;

	if (!symbol || !module->trace_id)
		return 0;

	uint64_t id = module->first_function ? module->first_function +
	                                               (uint64_t)(symbol - symbols->functions.items)
	                                     : map_get(&module->stray_functions, symbol->address);
	if (!id && (id = register_stray_function(planner, module, symbol)))
		planner->is_out_of_memory |=
			!map_set(&module->stray_functions, symbol->address, id);
	return id ? frame_word((uint32_t)id, (uint32_t)(address - symbol->address)) : 0;
}

/* Where a register is saved, from the frame's base. 0 unless it is saved in that way. */
static int32_t saved_at(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(frame, number, room, &ops, &count) == 0 && count == 2 &&
	                       ops[0].atom == DW_OP_call_frame_cfa &&
	                       ops[1].atom == DW_OP_plus_uconst
	               ? (int32_t)ops[1].number
	               : 0;
}

/* A stack ends at a signal's frame, as it does at any rule that no compiler makes. */
static struct frame_rule rule_of(Dwarf_Frame *frame)
{
	struct frame_rule rule = { 0 };
	bool is_signal = false;
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (return_register < 0 || is_signal || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
	    !(rule.return_offset = saved_at(frame, return_register)))
		return rule;
	rule.frame_pointer_offset = saved_at(frame, DWARF_FRAME_POINTER);
	if (count == 1 && ops->atom == DW_OP_bregx) {
		rule.base_offset = (int32_t)ops->number2;
		rule.base = ops->number == DWARF_STACK_POINTER   ? FRAME_BY_STACK_POINTER
		            : ops->number == DWARF_FRAME_POINTER ? FRAME_BY_FRAME_POINTER
		                                                 : FRAME_IS_OUTERMOST;
	} else if (count == 2 && ops[0].atom == DW_OP_breg0 + DWARF_FRAME_POINTER &&
	           ops[1].atom == DW_OP_deref) {
		/* gcc saves the old frame pointer where the new one points. */
		rule.base_offset = rule.frame_pointer_offset = (int32_t)ops->number;
		rule.base = FRAME_REALIGNED;
	}
	return rule;
}

struct frame_rule frame_rule_at(struct planner *planner, struct module *module, uint64_t address)
{
	struct module_file *file = module->file;
	AUTO_FREE Dwarf_Frame *frame = NULL;

	if (!file->unwind_rules)
		file->unwind_rules = dwarf_getcfi_elf(file->elf->elf);

	/* A call that never returns may be its function's last instruction. */
	struct frame_rule rule = file->unwind_rules && dwarf_cfi_addrframe(file->unwind_rules,
	                                                                   address - 1, &frame) == 0
	                                 ? rule_of(frame)
	                                 : RULE_OF_FRAME_RECORD;
	rule.frame = frame_at(planner, module, address);
	return rule;
}
