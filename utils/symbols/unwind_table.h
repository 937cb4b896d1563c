/* What .eh_frame says of a module's code. Even a stripped file has it. */
#pragma once

#include "symbols/elf_file.h"

/* The unwind entry of the signal return code starts this many bytes before its symbol. */
#define SIGNAL_FRAME_LEAD 1

struct code_range {
	uint64_t start, size;
	uint64_t landing_pads; /* address of the language-specific data, or 0 */
	struct bytes rules;    /* its call frame instructions */
	uint8_t code_alignment;
	bool is_signal_frame;
	/* Its first instruction runs with more than a return address pushed. */
	bool starts_inside_frame;
};

typedef ARRAY(struct code_range) code_range_list;

/* Calls visit() for each entry, until it returns false. */
bool visit_unwind_table(const struct elf_file *file,
                        bool (*visit)(void *context, const struct code_range *range),
                        void *context);

/* Calls visit() for each address where an exception that passes through the range can land. */
void visit_landing_pads(const struct elf_file *file, const struct code_range *range,
                        void (*visit)(void *context, uint64_t address), void *context);

/* From `start` to `end`, the frame's base (the CFA) is one register plus a constant. */
struct frame_row {
	uint64_t start, end;
	uint32_t base_register; /* in DWARF's numbering */
	uint32_t offset;
};

/* `row` holds the state at a function's entry. Returns true as soon as visit() does. */
bool any_frame_row(const struct code_range *range, struct frame_row row,
                   bool (*visit)(void *context, const struct frame_row *row), void *context);
