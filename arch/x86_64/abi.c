#include "abi.h"

#include "instruction.h"

enum {
	INTEGER_REGISTERS = 6,
	VECTOR_REGISTERS = 8,
	DWARF_XMM0 = 17,
	WORD = 8
};

/* The class of each eight bytes of a value. Where fields share them, the larger class wins. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR_UPPER,
	CLASS_VECTOR,
	CLASS_INTEGER,
	CLASS_LONG_DOUBLE,
	CLASS_MEMORY,
};

static const struct {
	const char *name;
	unsigned dwarf_number;
} integer_registers[INTEGER_REGISTERS] = {
	{ "rdi", 5 }, { "rsi", 4 }, { "rdx", 1 }, { "rcx", 2 }, { "r8", 8 }, { "r9", 9 },
};

struct passing scalar_passing(uint64_t size, enum scalar_kind kind)
{
	struct passing passing = { size,
		                   .alignment = kind == SCALAR_EXTENDED ? 2 * WORD : MAX(size, 1) };

	for (size_t i = 0; i < MIN(size, MAX_IN_REGISTERS); i++)
		passing.byte_classes[i] = kind == SCALAR_INTEGER    ? CLASS_INTEGER
		                          : kind == SCALAR_EXTENDED ? CLASS_LONG_DOUBLE
		                          : i < WORD                ? CLASS_VECTOR
		                                                    : CLASS_VECTOR_UPPER;
	return passing;
}

uint8_t merged_class(uint8_t left, uint8_t right)
{
	bool is_mixed = left && right && left != right;

	return is_mixed && MAX(left, right) == CLASS_LONG_DOUBLE ? CLASS_MEMORY : MAX(left, right);
}

static void classes_of(const struct passing *passing, enum word_class classes[2])
{
	classes[0] = classes[1] = passing->size > MAX_IN_REGISTERS || passing->has_misaligned_field
	                                  ? CLASS_MEMORY
	                                  : CLASS_NONE;
	for (size_t i = 0; i < MAX_IN_REGISTERS; i++)
		classes[i / WORD] = merged_class(classes[i / WORD], passing->byte_classes[i]);
	if (classes[1] == CLASS_VECTOR_UPPER && classes[0] != CLASS_VECTOR)
		classes[1] = CLASS_VECTOR;
}

bool is_passed_as_integers(const struct passing *passing)
{
	enum word_class classes[2];

	classes_of(passing, classes);
	return classes[0] == CLASS_INTEGER && classes[1] != CLASS_VECTOR;
}

bool is_passed_by_address(const struct passing *passing)
{
	return passing->is_by_reference;
}

static unsigned place_in_registers(struct argument_cursor *cursor, const enum word_class classes[2],
                                   size_t size, struct place *places)
{
	unsigned count = (unsigned)(size + 7) / 8;

	for (unsigned i = 0; i < count; i++) {
		if (classes[i] == CLASS_NONE) /* padding takes no register, so any will do */
			places[i] = (struct place){ FROM_INTEGER_REGISTER, 0 };
		else if (classes[i] == CLASS_INTEGER)
			places[i] = (struct place){ FROM_INTEGER_REGISTER,
				                    (uint16_t)cursor->integers++ };
		else if (classes[i] == CLASS_VECTOR || i == 0)
			places[i] = (struct place){ FROM_VECTOR_REGISTER,
				                    (uint16_t)(2 * cursor->vectors++) };
		else
			places[i] = (struct place){ places[0].source, places[0].index + 1 };
	}
	return count;
}

unsigned place_argument(struct argument_cursor *cursor, const struct passing *passing,
                        struct place *places)
{
	size_t size = passing->size, alignment = passing->alignment;
	enum word_class classes[2];

	classes_of(passing, classes);
	if (MAX(classes[0], classes[1]) <= CLASS_INTEGER) {
		struct argument_cursor after = *cursor;
		unsigned count = place_in_registers(&after, classes, size, places);

		if (after.integers <= INTEGER_REGISTERS && after.vectors <= VECTOR_REGISTERS) {
			*cursor = after;
			return count;
		}
	}
	if (alignment > 8)
		cursor->stack_words += -cursor->stack_words % (unsigned)(alignment / 8);
	places[0] = (struct place){ FROM_STACK, (uint16_t)MIN(cursor->stack_words, UINT16_MAX) };
	cursor->stack_words += (unsigned)(size + 7) / 8;
	return 1;
}

/* They split it, or waste the last register, or do not align it on the stack. */
bool may_llvm_misplace_wide_integer(const struct argument_cursor *cursor)
{
	return cursor->integers == INTEGER_REGISTERS - 1 ||
	       (cursor->integers == INTEGER_REGISTERS && cursor->stack_words % 2);
}

bool place_of_microsoft_word(unsigned word, bool is_float, struct place *place)
{
	static const char *const names[] = { "rcx", "rdx", "r8", "r9" };

	return word < COUNT_OF(names) &&
	       (is_float ? place_of_dwarf_register(DWARF_XMM0 + word, place)
	                 : place_of_register(names[word], place));
}

/* A place on the stack means the x87's. */
unsigned place_result(const struct passing *passing, struct place *places)
{
	enum word_class classes[2];

	classes_of(passing, classes);
	if (MAX(classes[0], classes[1]) == CLASS_MEMORY)
		return 0;
	if (classes[0] != CLASS_LONG_DOUBLE)
		return place_in_registers(&(struct argument_cursor){ 0 }, classes, passing->size,
		                          places);
	places[0] = (struct place){ FROM_STACK, 0 };
	return 1;
}

struct place nth_argument(bool is_float, unsigned number)
{
	unsigned registers = is_float ? VECTOR_REGISTERS : INTEGER_REGISTERS;

	if (number >= registers)
		return (struct place){ FROM_STACK, (uint16_t)(number - registers) };
	return is_float ? (struct place){ FROM_VECTOR_REGISTER, (uint16_t)(2 * number) }
	                : (struct place){ FROM_INTEGER_REGISTER, (uint16_t)number };
}

bool place_of_register(const char *name, struct place *place)
{
	for (unsigned i = 0; i < INTEGER_REGISTERS; i++)
		if (strcasecmp(name, integer_registers[i].name) == 0)
			return place_of_dwarf_register(integer_registers[i].dwarf_number, place);
	return strncasecmp(name, "xmm", 3) == 0 && name[3] >= '0' && !name[4] &&
	       place_of_dwarf_register(DWARF_XMM0 + (unsigned)(name[3] - '0'), place);
}

bool place_of_dwarf_register(unsigned number, struct place *place)
{
	for (unsigned i = 0; i < INTEGER_REGISTERS; i++) {
		if (number == integer_registers[i].dwarf_number) {
			*place = nth_argument(false, i);
			return true;
		}
	}
	if (number - DWARF_XMM0 >= VECTOR_REGISTERS)
		return false;
	*place = nth_argument(true, number - DWARF_XMM0);
	return true;
}

unsigned place_in_named_registers(const char *const *names, unsigned count, size_t size,
                                  struct place *places)
{
	for (unsigned i = 0; i < MAX_PLACES; i++)
		place_of_register(names[MIN(i, count - 1)], &places[i]);
	if (count > 1 || size != MAX_IN_REGISTERS || places->source != FROM_VECTOR_REGISTER)
		return count;
	places[1].index++;
	return 2;
}

static size_t no_op_size(const uint8_t *code, size_t size)
{
	static const uint8_t displacement_sizes[] = { 0, 1, 4, 0 };
	size_t at = 0;

	while (at < size && (code[at] == 0x66 || code[at] == 0x2e))
		at++;
	if (at < size && code[at] == 0x90)
		return at + 1;
	if (size - at < 3 || code[at] != 0x0f || code[at + 1] != 0x1f)
		return 0;
	return MIN(at + 3 + ((code[at + 2] & 7) == 4) + displacement_sizes[code[at + 2] >> 6],
	           size);
}

/* No other call comes first, since the stack is not yet aligned for one. */
size_t hook_room_size(const uint8_t *code, size_t size)
{
	size_t at =
		skip_landing_mark(&(struct code){ code, 0, (uint32_t)MIN(size, UINT32_MAX) }, 0);

	if (at < size && code[at] == 0xe8)
		return at + 5;
	for (size_t step; (step = no_op_size(code + at, size - at));)
		at += step;
	return at;
}
