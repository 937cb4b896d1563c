#include "plan/values/entry_location.h"

enum {
	WORD = 8
};

struct expression {
	Dwarf_Op *steps;
	size_t count;
};

static bool is_register(const Dwarf_Op *step, struct place *place)
{
	if (step->atom == DW_OP_regx)
		return place_of_dwarf_register((unsigned)step->number, place);
	return step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31 &&
	       place_of_dwarf_register(step->atom - DW_OP_reg0, place);
}

static bool is_based_on_register(const Dwarf_Op *step)
{
	return step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31;
}

static bool frame_base_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	struct expression base;

	return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &base.steps,
	                         &base.count) == 0 &&
	       base.count == 1 && base.steps->atom == DW_OP_call_frame_cfa;
}

static bool is_on_stack(Dwarf_Die *function, const Dwarf_Op *step, struct place *place)
{
	if (step->atom != DW_OP_fbreg || step->number % WORD || step->number / WORD > UINT16_MAX ||
	    !frame_base_is_cfa(function))
		return false;
	*place = (struct place){ FROM_STACK, (uint16_t)(step->number / WORD) };
	return true;
}

/* Each piece must be one word of the value, in a register. */
static bool read_pieces(struct expression where, uint64_t size, struct placed_value *value)
{
	size_t words = (size + WORD - 1) / WORD;

	if (where.count != 2 * words || words > MAX_PLACES)
		return false;
	for (size_t i = 0; i < words; i++) {
		const Dwarf_Op *piece = &where.steps[2 * i + 1];

		if (!is_register(piece - 1, &value->places[i]) || piece->atom != DW_OP_piece ||
		    piece->number != MIN(WORD, size - i * WORD))
			return false;
	}
	value->place_count = (uint8_t)words;
	return true;
}

static bool read_places(Dwarf_Die *function, struct expression where, uint64_t size,
                        struct placed_value *value)
{
	const Dwarf_Op *step = where.steps;

	value->place_count = 1;
	value->is_by_reference = false;
	if (where.count != 1)
		return where.count && read_pieces(where, size, value);
	if (is_register(step, value->places))
		return size <= WORD;
	if (is_on_stack(function, step, value->places))
		return true;
	value->is_by_reference = true;
	return is_based_on_register(step) && step->number == 0 &&
	       place_of_dwarf_register(step->atom - DW_OP_breg0, value->places);
}

enum location_kind locate_at_entry(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t entry,
                                   uint64_t size, struct placed_value *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	struct expression where;

	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return LOCATION_NONE;
	/* The first match is the value on arrival, even if its range is empty. */
	for (ptrdiff_t next = 0; (next = dwarf_getlocations(&attribute, next, &base, &start, &end,
	                                                    &where.steps, &where.count)) > 0;) {
		bool is_fixed = end == (Dwarf_Addr)-1;

		if (start != entry && (entry < start || entry >= end))
			continue;
		if (read_places(function, where, size, value))
			return is_fixed ? LOCATION_FIXED : LOCATION_LISTED;
		return is_fixed && where.count == 1 &&
		                       (where.steps->atom == DW_OP_fbreg ||
		                        is_based_on_register(where.steps))
		               ? LOCATION_COPY
		               : LOCATION_NONE;
	}
	return LOCATION_NONE;
}

/* False unless the expression is an address that is reached by adding and loading. */
static bool count_pointers(struct expression where, unsigned *pointers)
{
	struct place place;

	if (!where.count ||
	    (where.steps->atom != DW_OP_fbreg && !is_based_on_register(where.steps)))
		return false;
	*pointers = is_based_on_register(where.steps) &&
	            place_of_dwarf_register(where.steps->atom - DW_OP_breg0, &place);
	for (size_t i = 1; i < where.count; i++) {
		if (where.steps[i].atom == DW_OP_deref)
			++*pointers;
		else if (where.steps[i].atom != DW_OP_plus_uconst)
			return false;
	}
	return true;
}

enum storage storage_of(Dwarf_Die *variable, unsigned own_pointers)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	struct expression where;
	unsigned pointers;

	if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &where.steps, &where.count) <=
	            0 ||
	    !count_pointers(where, &pointers))
		return STORAGE_UNKNOWN;
	if (pointers > own_pointers)
		return STORAGE_BEHIND_POINTER;
	return pointers == own_pointers && where.steps->atom == DW_OP_fbreg && end == (Dwarf_Addr)-1
	               ? STORAGE_IN_FRAME
	               : STORAGE_UNKNOWN;
}
