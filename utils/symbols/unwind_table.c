/* The layout is in the Linux Standard Base, "Exception Frames"; libdw splits it into entries. */
#include "symbols/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct table {
	const struct elf_file *file;
	Elf_Data *data;
	uint64_t address;
};

struct common_entry {
	Dwarf_Off offset;
	uint8_t address_encoding, landing_pads_encoding;
	uint8_t code_alignment;
	bool has_augmentation, starts_inside_frame, is_signal_frame;
};

static uint64_t read_number(struct bytes *bytes, uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
		                          [DW_EH_PE_udata2] = 2,
		                          [DW_EH_PE_udata4] = 4,
		                          [DW_EH_PE_udata8] = 8 };
	size_t size = sizes[encoding & 7];

	if (!size)
		return bytes_varint(bytes);

	uint64_t value = bytes_fixed(bytes, size);
	return encoding & DW_EH_PE_signed ? (uint64_t)sign_extend(value, size) : value;
}

static uint64_t read_address(const struct table *table, struct bytes *bytes, uint8_t encoding)
{
	uint64_t here =
		table->address + (uint64_t)(bytes->next - (const uint8_t *)table->data->d_buf);
	uint64_t value = read_number(bytes, encoding);

	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static int next_entry(const struct table *table, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(table->file->header.e_ident, table->data, true, offset, next, entry);
}

/* Returns how far the instruction advances, in units of the code alignment. */
static uint64_t apply_rule(struct bytes *rules, uint8_t rule, struct frame_row *row)
{
	switch (rule & 0xc0 ? rule & 0xc0 : rule) {
	case DW_CFA_advance_loc:
		return rule & 0x3f;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return bytes_fixed(rules, 1U << (rule - DW_CFA_advance_loc1));
	case DW_CFA_def_cfa:
		row->base_register = (uint32_t)bytes_varint(rules);
		/* fall through */
	case DW_CFA_def_cfa_offset:
		row->offset = (uint32_t)bytes_varint(rules);
		return 0;
	case DW_CFA_def_cfa_register:
		row->base_register = (uint32_t)bytes_varint(rules);
		return 0;
	case DW_CFA_def_cfa_expression:
		row->base_register = UINT32_MAX;
		bytes_take(rules, bytes_varint(rules));
		return 0;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		bytes_varint(rules);
		bytes_take(rules, bytes_varint(rules));
		return 0;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
		bytes_varint(rules);
		/* fall through */
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		bytes_varint(rules);
		return 0;
	case DW_CFA_nop:
	case DW_CFA_restore:
	case DW_CFA_GNU_window_save: /* on AArch64: the return address is signed */
		return 0;
	default:
		row->base_register = UINT32_MAX;
		bytes_fail(rules);
		return 0;
	}
}

/*
 * An assembler may move the rules for a function's first instruction into a CIE (common entry) of
 * its own.
 */
static bool describes_a_frame(const Dwarf_CIE *common)
{
	struct bytes rules =
		bytes_of(common->initial_instructions,
	                 (size_t)(common->initial_instructions_end - common->initial_instructions));
	struct frame_row row = { 0 };

	while (bytes_left(&rules))
		apply_rule(&rules, bytes_byte(&rules), &row);
	return row.offset > sizeof(uint64_t) || row.base_register == UINT32_MAX;
}

static bool read_common_entry(const struct table *table, Dwarf_Off offset,
                              struct common_entry *common)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (next_entry(table, offset, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
		return false;
	*common = (struct common_entry){ .offset = offset,
		                         .landing_pads_encoding = DW_EH_PE_omit,
		                         .code_alignment = (uint8_t)entry.cie.code_alignment_factor,
		                         .starts_inside_frame = describes_a_frame(&entry.cie) };

	struct bytes data = bytes_of(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'z')
			common->has_augmentation = true;
		else if (*letter == 'S')
			common->starts_inside_frame = common->is_signal_frame = true;
		else if (*letter == 'R')
			common->address_encoding = bytes_byte(&data);
		else if (*letter == 'L')
			common->landing_pads_encoding = bytes_byte(&data);
		else if (*letter == 'P')
			read_number(&data, bytes_byte(&data));
	}
	return !data.failed;
}

/*
 * An ordinary function begins in the state that its CIE describes, so its own rules start at a
 * later address.
 */
static bool has_rules_at_start(struct bytes rules)
{
	uint8_t first = bytes_byte(&rules);

	return first != DW_CFA_nop && (first & 0xc0) != DW_CFA_advance_loc &&
	       first != DW_CFA_advance_loc1 && first != DW_CFA_advance_loc2 &&
	       first != DW_CFA_advance_loc4 && first != DW_CFA_remember_state;
}

static struct code_range read_range(const struct table *table, const struct common_entry *common,
                                    const Dwarf_FDE *entry)
{
	struct bytes body = bytes_of(entry->start, (size_t)(entry->end - entry->start));
	struct code_range range = { .start = read_address(table, &body, common->address_encoding) };

	range.size = read_number(&body, common->address_encoding);
	if (common->has_augmentation) {
		struct bytes data = bytes_take(&body, bytes_varint(&body));

		if (common->landing_pads_encoding != DW_EH_PE_omit)
			range.landing_pads =
				read_address(table, &data, common->landing_pads_encoding);
	}
	range.rules = body;
	range.code_alignment = common->code_alignment;
	range.is_signal_frame = common->is_signal_frame;
	range.starts_inside_frame = common->starts_inside_frame || has_rules_at_start(body);
	return body.failed ? (struct code_range){ 0 } : range;
}

bool visit_unwind_table(const struct elf_file *file,
                        bool (*visit)(void *context, const struct code_range *range), void *context)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	struct table table = { file, section ? elf_rawdata(section, NULL) : NULL,
		               section ? header.sh_addr : 0 };
	struct common_entry common = { .offset = (Dwarf_Off)-1 };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;
	     table.data && next_entry(&table, offset, &next, &entry) == 0; offset = next) {
		if (dwarf_cfi_cie_p(&entry) ||
		    (entry.fde.CIE_pointer != common.offset &&
		     !read_common_entry(&table, entry.fde.CIE_pointer, &common)))
			continue;

		struct code_range range = read_range(&table, &common, &entry.fde);
		if (range.start && range.size && !visit(context, &range))
			return false;
	}
	return true;
}

/* The table is the one that gcc's and LLVM's personality routines read. */
void visit_landing_pads(const struct elf_file *file, const struct code_range *range,
                        void (*visit)(void *context, uint64_t address), void *context)
{
	if (!range->landing_pads)
		return;

	struct bytes data = elf_file_bytes_at(file, range->landing_pads);
	uint8_t encoding = bytes_byte(&data);
	uint64_t base = range->start;
	/* The landing pads of a function that was split may be in another of its parts. */
	if (encoding != DW_EH_PE_omit)
		base = read_number(&data, encoding) +
		       ((encoding & 0x70) == DW_EH_PE_pcrel ? range->landing_pads + 1 : 0);
	if (bytes_byte(&data) != DW_EH_PE_omit)
		bytes_varint(&data);
	encoding = bytes_byte(&data);

	struct bytes call_sites = bytes_take(&data, bytes_varint(&data));
	while (bytes_left(&call_sites)) {
		read_number(&call_sites, encoding);
		read_number(&call_sites, encoding);

		uint64_t pad = read_number(&call_sites, encoding);
		bytes_varint(&call_sites);
		if (pad)
			visit(context, base + pad);
	}
}

bool any_frame_row(const struct code_range *range, struct frame_row row,
                   bool (*visit)(void *context, const struct frame_row *row), void *context)
{
	struct frame_row remembered[8];
	struct bytes rules = range->rules;
	size_t depth = 0;

	row.start = range->start;
	while (bytes_left(&rules)) {
		uint8_t rule = bytes_byte(&rules);

		if (rule == DW_CFA_remember_state) {
			remembered[depth++ % COUNT_OF(remembered)] = row;
		} else if (rule == DW_CFA_restore_state && depth) {
			depth--;
			row.base_register = remembered[depth % COUNT_OF(remembered)].base_register;
			row.offset = remembered[depth % COUNT_OF(remembered)].offset;
		} else if ((row.end = row.start +
		                      range->code_alignment * apply_rule(&rules, rule, &row)) >
		           row.start) {
			if (visit(context, &row))
				return true;
			row.start = row.end;
		}
	}
	row.end = range->start + range->size;
	return row.start < row.end && visit(context, &row);
}
